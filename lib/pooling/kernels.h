/* What the kernels of max pooling offer. README.md explains the terms. */
#ifndef OM_POOLING_KERNELS_H
#define OM_POOLING_KERNELS_H

#include "pooling/problem.h"

/* Some rows of the output, in neighbouring planes along the first axis of `planes`. */
typedef struct pool_band {
    pool_plane first_plane;
    int64_t planes, first_row, rows;
} pool_band;

enum { MAX_BAND_LINES = 64 }; /* planes times rows, for the method `rows` */

typedef struct pool_row_kernels {
    /* The scratch that each line of a band needs. */
    int64_t (*line_bytes)(const pool_problem *problem);
    /* Sets scratch up for any number of bands of at most so many lines. */
    void (*prepare)(const pool_problem *problem, int64_t lines, char *scratch);
    void (*run)(const pool_problem *problem, const pool_band *band, char *scratch);
} pool_row_kernels;

/* The distance of a tap from the first of its window, in bytes and in places. */
typedef struct pool_tap {
    int64_t offset;
    int32_t place;
} pool_tap;

typedef struct pool_channel_kernels {
    /* The band has one row. `taps` is scratch, with room for those of a window. */
    void (*run)(const pool_problem *problem, const pool_band *band, pool_tap *taps);
} pool_channel_kernels;

#endif
