/* The choice of a method, and of the way round in which it sees the problem. */
#ifndef OM_MATMUL_PLAN_H
#define OM_MATMUL_PLAN_H

#include "matmul/kernels.h"
#include "matmul/problem.h"

typedef enum matmul_method {
    MATMUL_FEW_DOTS,
    MATMUL_DIRECT,
    MATMUL_DOTS,
    MATMUL_SWEEPS,
    MATMUL_TILES
} matmul_method;

enum {
    MATMUL_MAX_STREAMED_ROWS = 96,          /* of `dots` and `sweeps` */
    MATMUL_DIRECT_BLOCK = MATMUL_CHAIN / 2, /* so that a block of `b` stays in the L1 cache */
    MATMUL_TILE_PIECE = 16 * MATMUL_CHAIN,  /* the least depth of a piece of a split sum */
};

typedef struct matmul_plan {
    matmul_method method;
    const char *name;
    const matmul_copy_kernels *copies;
    const matmul_direct_kernels *direct;
    const matmul_tile_kernels *tiles;
    const matmul_stream_kernels *dots, *sweeps;
    int64_t block; /* its depth, for `tiles` and `direct` */
    int64_t piece; /* the depth of each of the parts into which a sum is split, or 0 */
    int64_t rest;  /* columns that `tiles` does as dot products, after those left in the problem */
} matmul_plan;

/* May transpose the problem, and take the rest off it. Nothing here depends on the tuning or on the
 * thread count. */
matmul_plan om_matmul_plan(matmul_problem *problem, om_isa isa);

#endif
