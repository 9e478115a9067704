/* The choice of a method, and of the way round in which it sees the problem. */
#ifndef OM_MATMUL_PLAN_H
#define OM_MATMUL_PLAN_H

#include "matmul/kernels.h"
#include "matmul/problem.h"

typedef enum matmul_method { MATMUL_TILES, MATMUL_DOTS, MATMUL_SWEEPS } matmul_method;

typedef struct matmul_plan {
    matmul_method method;
    const char *name;
    const matmul_copy_kernels *copies;
    const matmul_tile_kernels *tiles;
    const matmul_stream_kernels *streams;
    int64_t piece; /* the depth of each of the parts into which a sum is split, or 0 */
} matmul_plan;

/* May transpose the problem. Nothing here depends on the tuning or on the thread count. */
matmul_plan om_matmul_plan(matmul_problem *problem, om_isa isa);

/* Whether the tile kernel can read a matrix, or write it, where it lies. */
static inline bool om_has_float_rows(matmul_matrix matrix, om_dtype dtype) {
    return dtype == OM_FLOAT32 && matrix.column_stride == sizeof(float);
}

#endif
