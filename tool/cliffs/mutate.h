/* Draws and changes cases for `opmark cliffs`. It knows no operator: it goes by the kinds and roles
 * of the parameters. */
#ifndef TOOL_CLIFFS_MUTATE_H
#define TOOL_CLIFFS_MUTATE_H

#include "cliffs/size_model.h"
#include "model/case.h"

/* A stream of random numbers. */
typedef struct dice {
    uint64_t seed, position;
} dice;

/* A whole number from 0 to `count` - 1. */
int64_t dice_below(dice *from, int64_t count);

/* The parameters of a case, which may not be valid. The layout is kept as an order of axes and
 * their steps, not as strides, so that it survives a change of shape. */
typedef struct mutant {
    const op_def *op;
    json_t *params;          /* all but the strides */
    int order[OM_MAX_RANK];  /* the axes in memory, from outermost to innermost */
    int step[OM_MAX_RANK];   /* per axis, as in x[::step] */
    bool strided;            /* false for a dense row-major layout */
    const param_def *tensor; /* whose layout that is, for a PyTorch operator; else null */
    const size_model *model; /* its sizes keep their original values in `params` */
    int64_t sizes[MAX_SIZES];
} mutant;

mutant mutant_copy(const mutant *of);
void mutant_free(mutant *self);

/* Returns whether the case is valid. Call case_free either way. */
bool mutant_to_case(const mutant *self, bench_case *c, fault *why);
/* Whether it has a shape, or a size of its model. */
bool mutant_has_sizes(const mutant *self);

/* Starts from `params`, and draws new shapes, sizes, layouts, axes and choices. */
mutant mutant_draw(const op_def *op, const json_t *params, const size_model *model, dice *from);

/* Changes one thing that should hardly affect the speed. Returns its name ("layout", "dtype" or
 * "length"), or null if there is nothing to change. */
const char *mutant_nudge(mutant *self, dice *from);

/* Applies simplification number `move` to a mutant and to its neighbour, which may be null. Returns
 * false if there is no such move. `*changed` says whether the move had any effect. */
bool mutant_simplify(mutant *self, mutant *neighbour, int move, bool *changed);

#endif
