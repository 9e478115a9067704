/* A case in the making: its parameters, with the layout kept apart so that it survives a change of
 * shape. Any operator's case can be varied through the kinds of its parameters. */
#ifndef TOOL_SKETCH_H
#define TOOL_SKETCH_H

#include "case/case.h"

typedef struct dice {
    uint64_t seed, position;
} dice;

double dice_uniform(dice *from);
int64_t dice_below(dice *from, int64_t count);

typedef struct sketch {
    const op_def *op;
    json_t *params;                            /* without strides */
    int order[OM_MAX_RANK], step[OM_MAX_RANK]; /* axes from outermost to innermost; by axis */
    bool strided;
} sketch;

sketch sketch_copy(const sketch *of);
void sketch_free(sketch *self);

/* End with case_free either way. */
bool sketch_to_case(const sketch *self, bench_case *c);

/* Other shapes, layouts, axes and choices for a case's parameters. It may not be valid. */
sketch sketch_draw(const op_def *op, const json_t *params, dice *from);

/* Changes one thing that should matter little, and says what. False if it found nothing to change.
 */
bool sketch_nudge(sketch *self, dice *from, const char **what);

/* Simplification number `move` of a sketch, made alike on its neighbour, which may be null.
 * Returns false after the last; `*changed` says whether this one did anything. */
bool sketch_simplify(sketch *self, sketch *neighbour, int move, bool *changed);

#endif
