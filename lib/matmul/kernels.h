/* What the kernels offer. The README explains the terms. Strides of float32 scratch count floats.
 */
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

/* to = (a b + totals) + bias, for one block. All are float32, and `a`, `to`, `totals` and `bias`
 * have dense rows. The last two may be absent. */
typedef struct matmul_strip {
    int64_t rows, columns, depth;
    matmul_matrix a, to, totals, bias;
    const float *panels;
    int64_t panel_stride;
    matmul_ahead ahead;
} matmul_strip;

typedef struct matmul_tile_kernels {
    int rows, short_rows; /* a strip takes as long as if it had one of these two heights */
    int columns;          /* of a panel */
    void (*multiply)(matmul_strip *strip);
} matmul_tile_kernels;

/* sums = a b, or sums += a b, for an `a` of few rows, which has been loaded into scratch. */
typedef struct matmul_stream {
    int64_t rows, columns, depth;
    float *a, *sums, *partial; /* have room for MATMUL_SPARE_COLUMNS more in each row */
    int64_t a_stride, sums_stride;
    matmul_matrix b;
    om_dtype dtype;
    bool adds;
} matmul_stream;

enum { MATMUL_SPARE_COLUMNS = 32 };

typedef struct matmul_stream_kernels {
    int64_t block; /* the depth may be cut at multiples of this without changing the result */
    void (*multiply)(const matmul_stream *stream);
} matmul_stream_kernels;

#endif
