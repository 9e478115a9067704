/* The choice of a method, and of the way round in which it sees the problem. */
#ifndef OM_MATMUL_PLAN_H
#define OM_MATMUL_PLAN_H

#include "matmul/kernels.h"
#include "matmul/problem.h"

typedef enum matmul_method { MATMUL_SMALL, MATMUL_TILES, MATMUL_DOTS, MATMUL_SWEEPS } matmul_method;

typedef struct matmul_plan {
    matmul_method method;
    const char *name;
    const matmul_copy_kernels *copies;
    matmul_small_fn *small;
    const matmul_tile_kernels *tiles;
    const matmul_stream_kernels *streams;
    int64_t block; /* its depth, for `tiles` and `sweeps` */
    int64_t piece; /* the depth of each of the parts into which a sum is split, or 0 */
    int64_t rest;  /* columns that `tiles` does as dot products, after those left in the problem */
} matmul_plan;

/* The size of equal parts of `length`, as multiples of `step`, that are at most about `most`. */
static inline int64_t om_even_part(int64_t length, int64_t most, int64_t step) {
    const int64_t part = length <= most ? length : om_ceil_div(length, om_ceil_div(length, most));
    return om_round_up(part, step);
}

/* May transpose the problem, and take the rest off it. Nothing here depends on the tuning or on the
 * thread count. */
matmul_plan om_matmul_plan(matmul_problem *problem, om_isa isa);

#endif
