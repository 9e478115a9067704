#ifndef TOOL_REPORT_RERUN_H
#define TOOL_REPORT_RERUN_H

#include "model/row.h"

/* The shell command that measures a row's cell again. The caller frees it. */
char *rerun_command(const json_t *runs, const result_row *row);

#endif
