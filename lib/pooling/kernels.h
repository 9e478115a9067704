/* What the kernels of max pooling offer. README.md explains the terms. */
#ifndef OM_POOLING_KERNELS_H
#define OM_POOLING_KERNELS_H

#include "pooling/problem.h"

/* The output rows or vectors of channels that a kernel works on together. */
enum { TILE = 4 };

/* How the method `rows` stages a band of the input as float32. Input column c of a row goes to
 * float (c % stride) * pitch + margin + c / stride of it, and all other floats are minus infinity.
 */
typedef struct pool_band {
    int64_t outputs, inputs; /* rows, at most */
    int64_t margin, pitch, row_floats;
} pool_band;

typedef struct pool_kernels {
    int64_t lanes;
    int64_t (*scratch_bytes)(const pool_problem *problem, const pool_band *band);
    /* Must come before the first call of `rows` with this scratch. */
    void (*prepare_rows)(const pool_problem *problem, const pool_band *band, char *scratch);
    /* Computes `count` rows of a plane, from `row` on. They fit in the band. */
    void (*rows)(const pool_problem *problem, const pool_band *band, const pool_plane *plane,
                 int64_t row, int64_t count, char *scratch);
} pool_kernels;

typedef struct pool_channel_kernels {
    /* Computes one row of all the planes along the first axis of `planes`, from `plane` on. */
    void (*row)(const pool_problem *problem, const pool_plane *plane, int64_t row);
} pool_channel_kernels;

#endif
