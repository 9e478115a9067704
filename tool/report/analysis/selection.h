/* The flags that choose which stored rows a report or a comparison takes. */
#ifndef TOOL_REPORT_SELECTION_H
#define TOOL_REPORT_SELECTION_H

#include "results/results.h"
#include "sources/filter.h"

/* Zeros select every row. */
typedef struct row_selection {
    filter wanted;
    const json_t *dtypes; /* names; empty for all */
    int64_t min_bytes, min_elements;
} row_selection;

bool selection_accepts(const row_selection *self, const result_row *row);
/* Removes the other rows. */
void selection_apply(const row_selection *self, result_set *stored);

#endif
