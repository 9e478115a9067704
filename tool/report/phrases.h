/* The words and figures that the formats for people share. Each `char *` is the caller's to free.
 */
#ifndef TOOL_PHRASES_H
#define TOOL_PHRASES_H

#include "report/report.h"

enum { ROW_COLUMNS = 5, SUMMARY_COLUMNS = 6 };

extern const char *const row_headings[ROW_COLUMNS];

short_text text_of_threads(double threads);

/* Blank unless the row is ok. */
void row_figures(const json_t *row, short_text *columns);
/* The status, then the reason, or the error and whatever qualifies the figures. */
char *row_outcome(const json_t *row);

/* The limit of a group as a row of its own, or null. */
json_t *group_limit(const json_t *group);
/* Its size and threads. */
char *group_setting(const report *from, const json_t *group);

const char *const *summary_headings(const report *from);
void summary_figures(const report *from, const json_t *entry, short_text *columns);
/* Such as "2 wrong, 1 skipped". */
char *summary_failures(const json_t *entry);

/* Lines about the runs, and lines that explain the columns, as arrays of strings. */
json_t *report_preamble(const report *from);
json_t *report_legend(const report *from);

#endif
