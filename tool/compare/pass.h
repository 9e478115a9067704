/* Runs one pass of one case of a live comparison, of the kind that its stage calls for. */
#ifndef TOOL_COMPARE_PASS_H
#define TOOL_COMPARE_PASS_H

#include "compare/match.h"
#include "process/worker_set.h"

typedef struct pass {
    worker_set *sides;
    occasion when;
    double starting_s; /* the time that this pass's workers took to start, per open case */
} pass;

/* The side that starts, loads and runs in this place. The passes go through all orders. */
int pass_side_at(const pass *now, int place);

/* Fails only if the case's id is not valid. */
bool pass_play(const pass *now, match *self, fault *why);

/* The wall time that the case's next long pass is expected to take. */
double pass_long_s(const match *self);

#endif
