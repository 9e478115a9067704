/* Sorts rows into groups. A group is the rows that were timed in the same rounds: those of one
 * case, run and setting. Only the rows' indices are kept. */
#ifndef TOOL_GROUPING_H
#define TOOL_GROUPING_H

#include "results/results.h"

typedef struct grouped_row {
    size_t case_number, group;
    size_t row; /* its index in the result set */
} grouped_row;

/* Starts as zeros. */
typedef struct grouping {
    grouped_row *rows;
    size_t row_count;
    size_t *ends, count;      /* where each group ends in `rows`, and the number of groups */
    json_t *cases, *settings; /* text -> its number; used until grouping_finish */
} grouping;

/* Identifies a row's run and setting. The caller frees it. */
char *grouping_setting_key(const result_row *row);

void grouping_add(grouping *self, size_t index, const result_row *row);
/* Orders the cases as they first appeared, and likewise the groups of each case. */
void grouping_finish(grouping *self);
void grouping_free(grouping *self);

static inline size_t grouping_start(const grouping *self, size_t group) {
    return group ? self->ends[group - 1] : 0;
}

/* End with row_list_free. */
row_list grouping_rows(const grouping *self, size_t group, const result_set *from);

#endif
