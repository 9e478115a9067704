/* Gives the numbers in a case's parameters new values, and keeps those that belong together equal.
 */
#ifndef TOOL_CLIFFS_RESIZE_H
#define TOOL_CLIFFS_RESIZE_H

#include "model/operator.h"

enum { MAX_SIZES = 16 };

/* A number that may set the size of a case. */
typedef struct case_size {
    int64_t original;
    /* The parameter that holds it, and its place if that is a list. Null for a length of the
     * tensors in the id, which stands for every length and whole-number parameter of the same
     * value. */
    const param_def *param;
    size_t entry;
} case_size;

typedef struct size_list {
    int count;
    case_size at[MAX_SIZES];
} size_list;

/* The first MAX_SIZES candidates. A tensor's lengths of 0 and 1 are none: they have a meaning of
 * their own. */
size_list resize_candidates(const op_def *op, const json_t *params);

/* Replaces each size in `params` by its entry in `values`. The strides and the index ranges of
 * tensors follow. */
void resize_params(const op_def *op, json_t *params, const size_list *sizes, const int64_t *values);

#endif
