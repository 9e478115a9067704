/* What the kernels offer. The README explains the terms. Strides of scratch count floats. */
#ifndef OM_MATMUL_KERNELS_H
#define OM_MATMUL_KERNELS_H

#include <opmark/core.h>

#include "core/arith.h"
#include "matmul/ahead.h"
#include "matmul/problem.h"

/* The most products that are added one after another. Longer sums are cut into blocks, which are
 * summed apart, so that rounding errors stay small. Changing this changes results. */
enum { MATMUL_CHAIN = 192 };

/* Copies between tensors, in any layout, and row-major float32 scratch. Rows of scratch have room
 * for whole vectors. */
typedef struct matmul_copy_kernels {
    int lanes;
    /* Writes whole vectors. If the rows are dense, it fills up the last of each with zeros. */
    void (*load)(float *to, int64_t stride, const matmul_matrix *from, int64_t rows,
                 int64_t columns, om_dtype dtype);
    /* As `load`, but each panel's columns go into a dense matrix of their own. */
    void (*pack)(float *to, int64_t panel_stride, const matmul_matrix *from, int64_t rows,
                 int64_t columns, om_dtype dtype);
    /* out = sums + bias, rounded. */
    void (*store)(const matmul_matrix *out, const matmul_matrix *bias, const float *sums,
                  int64_t stride, int64_t rows, int64_t columns, om_dtype dtype);
} matmul_copy_kernels;

/* A run of one or more products of one shape. */
typedef struct matmul_run {
    matmul_product first;
    int64_t rows, columns, count;
    const om_axis *axis; /* leads from one product to the next */
} matmul_run;

typedef struct matmul_direct_kernels {
    /* For float32. All the matrices but `a` have dense rows. */
    void (*multiply)(const matmul_run *run);
    /* For dense rows of `a` and dense columns of `b`. `out_dtype` is `dtype` or float32. */
    void (*dots)(const matmul_run *run, om_dtype dtype, om_dtype out_dtype);
} matmul_direct_kernels;

/* to = (a b + totals) + bias, for one block. All are float32, and `a`, `to`, `totals` and `bias`
 * have dense rows. The last two may be absent. The kernel works on whole tiles, so `to`, `totals`
 * and `bias` reach to the end of a vector, and to om_tiled_rows. */
typedef struct matmul_block {
    int64_t rows, columns, depth;
    matmul_matrix a, to, totals, bias;
    const float *panels;
    int64_t panel_stride;
} matmul_block;

typedef struct matmul_tile_kernels {
    int rows, short_rows; /* the two heights of a tile */
    int columns;          /* of a panel */
    void (*multiply)(const matmul_block *block, matmul_ahead *ahead);
} matmul_tile_kernels;

/* The least number of rows, from `rows` up, that tiles of the two heights add up to. */
static inline int64_t om_tiled_rows(int64_t rows, int tall, int short_rows) {
    const int step = tall - short_rows; /* a power of two */
    return rows < short_rows ? short_rows : (rows + step - 1) & -step;
}

/* The size of equal parts of `length`, as multiples of `step`, that are at most about `most`. */
static inline int64_t om_even_part(int64_t length, int64_t most, int64_t step) {
    const int64_t part = length <= most ? length : om_ceil_div(length, om_ceil_div(length, most));
    return om_round_up(part, step);
}

/* The first of the parts into which a positive length is cut, if all the others are `whole`. */
static inline int64_t om_first_part(int64_t length, int64_t whole) {
    return (length - 1) % whole + 1;
}

enum {
    MATMUL_QUAD = 4,           /* rows whose dot products are stored together */
    MATMUL_SPARE_COLUMNS = 32, /* of sums, which a kernel may write after the last */
};

/* sums = a b, or sums += a b, for an `a` of few rows that has been arranged. Each kernel has its
 * own layout of `a` and of the sums. */
typedef struct matmul_stream {
    int64_t rows, columns, depth;
    const float *a;
    matmul_matrix b; /* dots may read a whole vector of each column, even if the depth is less */
    om_dtype dtype;
    float *sums; /* has room for whole quads of rows, and for the spare columns */
    bool adds;
    float *partial, *zeros; /* for sweeps' own use: room like that of `sums`, and for one row */
} matmul_stream;

typedef struct matmul_stream_kernels {
    int block;      /* a depth may be cut at multiples of this from its end, with the same result */
    int step, slot; /* an arranged row takes `slot` floats for each `step` elements */
    int columns;    /* the fewest that a call may have */
    /* `a` has dense float32 rows. This may write rows up to a whole quad. */
    void (*arrange)(float *to, const matmul_matrix *a, int64_t rows, int64_t depth);
    void (*multiply)(const matmul_stream *stream);
    /* out = sums + bias, rounded. */
    void (*store)(const matmul_stream *stream, const matmul_product *product, om_dtype dtype);
} matmul_stream_kernels;

#endif
