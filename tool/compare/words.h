/* The wording that the formats of a comparison share. The caller frees each `char *`, and releases
 * each `json_t *`. */
#ifndef TOOL_COMPARE_WORDS_H
#define TOOL_COMPARE_WORDS_H

#include "compare/comparison.h"

/* The verdict, the two times, the change and its interval. */
enum { COMPARISON_COLUMNS = 5 };
void comparison_figures(const json_t *entry, short_text *columns);

char *comparison_case_name(const json_t *entry);
/* Names both sides with their versions, and counts the verdicts. */
char *comparison_headline(const json_t *comparison);
/* The verdict on the whole. Null if there is none, or if it would only repeat a single case's. */
char *comparison_overall_line(const json_t *comparison);

/* The cases as an array, those that need attention first. */
json_t *comparison_cases_in_order(const json_t *comparison);
/* Adds a sheet with a model's operators, if there are any. Returns `sheets`. */
json_t *comparison_add_operator_sheet(json_t *sheets, const json_t *comparison);

#endif
