#ifndef TOOL_REPORT_RERUN_H
#define TOOL_REPORT_RERUN_H

#include "model/row.h"

/* The shell command that measures a row's case again, on the backends with these labels. It is ""
 * for the functions of opmark.bench, which no command can name. The caller frees it. */
char *rerun_command(const json_t *runs, const result_row *row, const json_t *labels);

#endif
