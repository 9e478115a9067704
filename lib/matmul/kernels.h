/* What the kernels offer. The README explains the terms. Strides of scratch count floats. */
#ifndef OM_MATMUL_KERNELS_H
#define OM_MATMUL_KERNELS_H

#include <opmark/core.h>

#include "matmul/ahead.h"
#include "matmul/matrix.h"

/* The most products that are added one after another. Longer sums are cut into blocks, which are
 * summed apart, so that rounding errors stay small. Changing this changes results. */
enum { MATMUL_CHAIN = 192 };

/* Copies between tensors, in any layout, and row-major float32 scratch. Rows of scratch have room
 * for whole vectors. */
typedef struct matmul_copy_kernels {
    int lanes;
    /* Fills the rest of each row's last vector with zeros. */
    void (*load)(float *to, int64_t stride, const matmul_matrix *from, int64_t rows,
                 int64_t columns, om_dtype dtype);
    /* As `load`, but each panel's columns go into a dense matrix of their own. */
    void (*pack)(float *to, int64_t panel_stride, const matmul_matrix *from, int64_t rows,
                 int64_t columns, om_dtype dtype);
    /* out = sums + bias, rounded. */
    void (*store)(const matmul_matrix *out, const matmul_matrix *bias, const float *sums,
                  int64_t stride, int64_t rows, int64_t columns, om_dtype dtype);
} matmul_copy_kernels;

enum { MATMUL_SMALL_SIDE = 32 };

/* Does a whole product. */
typedef void matmul_small_fn(const matmul_product *product, int64_t rows, int64_t columns,
                             om_dtype dtype);

typedef struct matmul_small_kernels {
    matmul_small_fn *multiply; /* for lengths of at most MATMUL_SMALL_SIDE */
    matmul_small_fn *dots;     /* for dense rows of `a` and dense columns of `b` */
} matmul_small_kernels;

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

/* sums = a b, or sums += a b, for an `a` of few rows, which has been loaded into scratch. */
typedef struct matmul_stream {
    int64_t rows, columns, depth;
    int64_t block; /* a call may be cut at multiples of this depth without changing the result */
    float *a, *sums, *partial;     /* have room for MATMUL_SPARE_COLUMNS more in each row */
    int64_t a_stride, sums_stride; /* `partial` is like `sums`, and is for the kernel's own use */
    matmul_matrix b;
    om_dtype dtype;
    bool adds;
} matmul_stream;

enum { MATMUL_MAX_STREAMED_ROWS = 28, MATMUL_SPARE_COLUMNS = 32 };

typedef struct matmul_stream_kernels {
    void (*multiply)(const matmul_stream *stream);
} matmul_stream_kernels;

#endif
