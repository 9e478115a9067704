/* How the method `tiles` cuts a problem into passes. Nothing here affects the result. */
#ifndef OM_MATMUL_TILING_H
#define OM_MATMUL_TILING_H

#include "matmul/plan.h"

enum {
    MATMUL_GROUP = 48, /* rows that are prefetched and stored together: whole tiles and vectors */
    MATMUL_UNIT = 4,   /* rows in an item of the parallel loop */
};

/* Items go down a band of columns, then from band to band, then through the batch. */
typedef struct matmul_tiling {
    int64_t height, width, span; /* the most rows, columns and depth in a pass */
    int64_t units, bands;        /* a product has units * bands items */
    int64_t step;                /* bands start at multiples of this */
} matmul_tiling;

matmul_tiling om_matmul_tiling(const matmul_problem *problem, const matmul_plan *plan, int threads);

/* The part of a product that is done with one packing of `b`. */
typedef struct matmul_pass {
    matmul_product part; /* starts at the pass's first row and column, and has the whole depth */
    int64_t rows, columns, start, depth;
    int64_t next_item;
    bool is_last_band;
} matmul_pass;

/* Changes a pass into the one after it, or returns false if that would start at the item `end`.
 * To begin, set only `next_item`. */
bool om_matmul_next_pass(matmul_pass *pass, const matmul_problem *problem,
                         const matmul_tiling *tiling, int64_t end);

#endif
