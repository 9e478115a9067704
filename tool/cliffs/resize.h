/* Gives the numbers in a case's parameters new values, and keeps those that belong together equal.
 */
#ifndef TOOL_CLIFFS_RESIZE_H
#define TOOL_CLIFFS_RESIZE_H

#include "model/operator.h"

enum { MAX_SIZES = 16, MAX_TIES = MAX_SIZES };

/* A number that may set the size of a case. */
typedef struct case_size {
    int64_t original;
    /* The parameter that holds it, and its place if that is a list. Null for a length of the
     * tensors in the id, which stands for every length and whole-number parameter of the same
     * value. */
    const param_def *param;
    size_t entry;
} case_size;

/* How a number must change when a size does. */
typedef enum tie_kind {
    TIE_RATIO,      /* by the same factor, as the channels per group of a convolution */
    TIE_DIFFERENCE, /* by the same amount, as the width of its result without padding */
    TIE_SQUARE,     /* by the square of the factor, as the area of a square image */
    TIE_KINDS
} tie_kind;

typedef struct size_tie {
    case_size follower;
    int leader; /* its place among the sizes */
    tie_kind kind;
} size_tie;

typedef struct size_list {
    int count;
    case_size at[MAX_SIZES];
    int tie_count;
    size_tie ties[MAX_TIES];
} size_list;

/* The first MAX_SIZES candidates. A tensor's lengths of 0 and 1 are none: they have a meaning of
 * their own. */
size_list resize_candidates(const op_def *op, const json_t *params);

static inline bool resize_is_same(const case_size *a, const case_size *b) {
    return a->original == b->original && a->param == b->param && a->entry == b->entry;
}

/* Replaces each size in `params` by its entry in `drawn`, or by the nearest value that keeps the
 * tied numbers whole. Those numbers, the strides and the index ranges of tensors follow. */
void resize_params(const op_def *op, json_t *params, const size_list *leaders,
                   const int64_t *drawn);

#endif
