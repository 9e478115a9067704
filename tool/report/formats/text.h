/* The wording of rows and summary entries, shared by the table, Markdown and HTML formats. The
 * caller frees each `char *`. */
#ifndef TOOL_FORMATS_TEXT_H
#define TOOL_FORMATS_TEXT_H

#include "report/analysis/report.h"

enum { COLUMN_TIME, COLUMN_SPREAD, COLUMN_RANK, COLUMN_RATE, COLUMN_SHARE, ROW_COLUMNS };
enum { SUMMARY_COLUMNS = 6 };

extern const char *const row_headings[ROW_COLUMNS];

/* The columns are blank unless the row is ok. */
void row_figures(const result_row *row, short_text *columns);
/* The status, followed by the reason or else by the error and the marks. */
char *row_outcome(const result_row *row);
/* The method that the backend reported, and the time of planning if that was long. May be "". */
char *row_method(const result_row *row);
/* Both of those in one text. */
char *row_outcome_and_method(const result_row *row);

/* A flag that qualifies a row's figures. */
typedef struct row_mark {
    row_field flag;
    const char *words;
    const char *meaning; /* for the legend; null if the words need none */
} row_mark;

/* Ends with an empty entry. */
extern const row_mark row_marks[];

/* A row that has the group's limit, or null. */
const result_row *group_limit(const row_list *group);
/* The columns of a line that shows that row's limit. */
void limit_figures(const result_row *row, short_text *columns);
/* The case's size and setting, and its calls in a trace. */
char *group_description(const report *from, const row_list *group);

const char *const *summary_headings(const report *from);
void summary_figures(const report *from, const summary_entry *entry, short_text *columns);
/* Such as "2 wrong, 1 skipped". */
char *summary_failures(const summary_entry *entry);

#endif
