/* A case in the making: its parameters, with the layout kept apart so that it survives a change of
 * shape. Any operator's case can be varied through the kinds of its parameters. */
#ifndef TOOL_CLIFFS_MUTATE
#define TOOL_CLIFFS_MUTATE

#include "model/case.h"

typedef struct dice {
    uint64_t seed, position;
} dice;

double dice_uniform(dice *from);
int64_t dice_below(dice *from, int64_t count);

typedef struct mutant {
    const op_def *op;
    json_t *params;                            /* without strides */
    int order[OM_MAX_RANK], step[OM_MAX_RANK]; /* axes from outermost to innermost; by axis */
    bool strided;
} mutant;

mutant mutant_copy(const mutant *of);
void mutant_free(mutant *self);

/* End with case_free either way. */
bool mutant_to_case(const mutant *self, bench_case *c);

/* Other shapes, layouts, axes and choices for a case's parameters. It may not be valid. */
mutant mutant_draw(const op_def *op, const json_t *params, dice *from);

/* Changes one thing that should matter little, and says what. False if it found nothing to change.
 */
bool mutant_nudge(mutant *self, dice *from, const char **what);

/* Simplification number `move` of a mutant, made alike on its neighbour, which may be null.
 * Returns false after the last; `*changed` says whether this one did anything. */
bool mutant_simplify(mutant *self, mutant *neighbour, int move, bool *changed);

#endif
