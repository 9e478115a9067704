/* Which rows were timed in the same rounds. Holds only their numbers, as a long run's rows take far
 * more memory than the run itself. */
#ifndef TOOL_GROUPING_H
#define TOOL_GROUPING_H

#include "results/results.h"

typedef struct grouped_row {
    size_t case_number, group, row;
} grouped_row;

/* Starts as zeros. */
typedef struct grouping {
    grouped_row *rows;
    size_t row_count;
    size_t *ends, count;      /* of the groups, in `rows` */
    json_t *cases, *variants; /* text -> its number, until grouping_finish */
} grouping;

/* Rows of one case and one variant make a group. */
void grouping_add(grouping *self, size_t row, const char *id, const char *variant);
/* Puts the cases in their order of arrival, and within each its variants in theirs. */
void grouping_finish(grouping *self);
/* A new array. */
json_t *grouping_rows(const grouping *self, size_t group, const result_set *from);
void grouping_free(grouping *self);

#endif
