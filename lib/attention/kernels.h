/* What the kernels of attention offer. README.md explains the terms. */
#ifndef OM_ATTENTION_KERNELS_H
#define OM_ATTENTION_KERNELS_H

#include "attention/problem.h"
#include "core/arith.h"

enum { PANEL_VECTORS = 3 };

/* Some panels of one group, on one piece of its keys. */
typedef struct attention_task {
    const attention_problem *problem;
    uintptr_t start[OPERANDS]; /* the address of the group in each operand */
    int64_t first_panel, end_panel;
    int64_t first_key, end_key;
    float *partial; /* the group's partial results for this piece, or null if there is one piece */
    const struct attention_task *next; /* the one that this thread runs next, if that is known */
} attention_task;

static inline int64_t count_panels(int64_t rows, int64_t lanes) {
    return om_ceil_div(rows, PANEL_VECTORS * lanes);
}

/* The first row of a panel. A last panel of one vector could not keep the multipliers busy, so it
 * takes a vector from the panel before it. */
static inline int64_t panel_start(int64_t panel, int64_t rows, int64_t lanes) {
    const int64_t start = panel * PANEL_VECTORS * lanes;
    return start >= rows ? rows : start > 0 && rows - start <= lanes ? start - lanes : start;
}

/* The floats in the partial result of one row: its weighted sum in whole vectors, then its peak and
 * its total. */
static inline int64_t partial_floats(int64_t width, int64_t lanes) {
    return om_round_up(width, lanes) + 2;
}

typedef struct attention_method {
    const char *name;
    int64_t lanes;
    /* The scratch that a task of this many panels needs. */
    int64_t (*scratch_bytes)(const attention_problem *problem, int64_t panels);
    void (*run)(const attention_task *task, char *scratch);
} attention_method;

typedef struct attention_merger {
    /* Writes the results of the task's panels from their partial results, which it overwrites.
     * `task->partial` is that of the first piece. */
    void (*run)(const attention_task *task, int64_t pieces);
} attention_merger;

#endif
