/* A live comparison keeps its verdicts in the run line of its results file, so that they can be
 * shown again. */
#ifndef TOOL_CLI_STORED_COMPARISON_H
#define TOOL_CLI_STORED_COMPARISON_H

#include "cli/formats.h"
#include "compare/write.h"

#define RUN_COMPARISON "comparison"

/* Takes the comparison out of the results, with the cases that are selected. Null unless they are
 * those of a single comparison. */
json_t *stored_comparison_take(result_set *stored, const row_selection *selection);

/* Writes it in a format that comparison_format_named knows. JSON also has all that a report of the
 * rows has. */
void stored_comparison_write(const json_t *comparison, const report *rows,
                             const report_format *format, FILE *to);

#endif
