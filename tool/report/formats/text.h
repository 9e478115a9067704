/* The words and figures that the formats for people share. Each `char *` is the caller's to free.
 */
#ifndef TOOL_FORMATS_TEXT
#define TOOL_FORMATS_TEXT

#include "report/analysis/report.h"

enum { ROW_COLUMNS = 5, SUMMARY_COLUMNS = 6 };

extern const char *const row_headings[ROW_COLUMNS];

short_text text_of_share(double share);
/* Adds `more` to a text, after `separator` unless that is still empty. */
void extend(char **text, const char *separator, const char *more);
/* Adds `text` to an array of strings, and frees it. */
void add_line(json_t *lines, char *text);

/* Blank unless the row is ok. */
void row_figures(const json_t *row, short_text *columns);
/* The status, then the reason, or the error and whatever qualifies the figures. */
char *row_outcome(const json_t *row);

/* The limit of a group as a row of its own, or null. */
json_t *group_limit(const json_t *group);
/* Its size and setting, and its part in a trace. */
char *group_setting(const report *from, const json_t *group);

const char *const *summary_headings(const report *from);
void summary_figures(const report *from, const json_t *entry, short_text *columns);
/* Such as "2 wrong, 1 skipped". */
char *summary_failures(const json_t *entry);

/* Lines about the runs, and lines that explain the columns, as arrays of strings. */
json_t *report_preamble(const report *from);
json_t *report_legend(const report *from);

/* What a report says about traced models, as an array of sheets. A sheet has a "title", "tables"
 * and "notes". A table has "rows", arrays of strings of which the first holds the headings, and
 * "align", with an l or an r for each column. */
json_t *report_sheets(const report *from);

#endif
