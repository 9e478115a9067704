/* Turns the evidence on one case of a live comparison into its entry and its rows. */
#ifndef TOOL_COMPARE_MATCH_VERDICT_H
#define TOOL_COMPARE_MATCH_VERDICT_H

#include "compare/match.h"

/* Adds the case to the comparison. `cut_short` is the reason to give if it is still open. */
void match_judge(const match *self, json_t *comparison, const char *cut_short);

/* Adds a row for the base and one for the new side, each with one sample per pass. */
void match_add_rows(const match *self, row_list *rows);

#endif
