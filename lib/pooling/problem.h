/* A checked call of max pooling, in the terms of README.md. */
#ifndef OM_POOLING_PROBLEM_H
#define OM_POOLING_PROBLEM_H

#include "core/arith.h"
#include "core/layout.h"

enum { X, OUT, INDICES, OPERANDS };

/* The height or the width. Tap t of output o is at input o * stride - padding + t * dilation. */
typedef struct pool_axis {
    int64_t inputs, outputs;
    int64_t taps, stride, padding, dilation;
    int64_t step[OPERANDS]; /* in bytes */
} pool_axis;

typedef struct pool_problem {
    om_dtype dtype;
    bool has_indices;
    pool_axis down, across;
    uintptr_t data[OPERANDS];
    om_layout planes; /* the loops over the other axes, in the order of x's memory; at least two */
} pool_problem;

/* The address of one plane in each operand. */
typedef struct pool_plane {
    uintptr_t start[OPERANDS];
} pool_plane;

/* The distance from the first tap of the first window to just after the last tap of the last. */
static inline int64_t reach_of(const pool_axis *axis) {
    return (axis->outputs - 1) * axis->stride + (axis->taps - 1) * axis->dilation + 1;
}

/* The taps of one output that are not in the padding: the first one's input, and their number. */
typedef struct pool_window {
    int64_t first, taps;
} pool_window;

static inline pool_window window_of(const pool_axis *axis, int64_t output) {
    pool_window window = {output * axis->stride - axis->padding, axis->taps};
    const int64_t beyond = window.first + (axis->taps - 1) * axis->dilation + 1 - axis->inputs;
    if (beyond > 0)
        window.taps -= om_ceil_div(beyond, axis->dilation);
    if (window.first < 0) {
        const int64_t skipped = om_ceil_div(-window.first, axis->dilation);
        window.first += skipped * axis->dilation;
        window.taps -= skipped;
    }
    return window;
}

static inline char *element_at(const pool_problem *problem, const pool_plane *plane, int operand,
                               int64_t row, int64_t column) {
    return (char *)(plane->start[operand] + (uintptr_t)(row * problem->down.step[operand] +
                                                        column * problem->across.step[operand]));
}

/* The plane that is `count` steps further along an axis of `planes`. */
static inline pool_plane plane_after(pool_plane plane, const om_axis *axis, int64_t count) {
    for (int k = 0; k < OPERANDS; k++)
        plane.start[k] += (uintptr_t)(count * axis->stride[k]);
    return plane;
}

#endif
