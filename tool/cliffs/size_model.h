/* Finds out which numbers set the size of a case of a user's operator, and how its cost grows with
 * them. The operator makes a case's tensors in order to describe it, so a case that is far too
 * large must be recognised beforehand. */
#ifndef TOOL_CLIFFS_SIZE_MODEL_H
#define TOOL_CLIFFS_SIZE_MODEL_H

#include "cliffs/resize.h"

/* The bytes of one tensor, or the cost of the flops: base * the product over all sizes of
 * (value / original) ^ power. */
typedef struct cost_term {
    double base, powers[MAX_SIZES];
} cost_term;

typedef struct size_model {
    size_list sizes; /* empty if nothing but shape parameters sets the size */
    /* A tensor grows in proportion to it, or to its square or cube. Not so with a padding or a
     * stride, whose effect is known only near its original value. */
    bool is_length[MAX_SIZES];
    cost_term *terms; /* the flops, the inputs, and the outputs */
    int term_count;
} size_model;

/* Halves or doubles each candidate in turn, and keeps those that change a tensor. A PyTorch
 * operator's sizes that cannot change alone are tied to the numbers that must change with them. */
size_model size_model_learn(const op_def *op, const json_t *params);
void size_model_free(size_model *self);

/* Roughly the case_cost with these values of the sizes, if whole tensors are touched. */
double size_model_cost(const size_model *self, const int64_t *values);

#endif
