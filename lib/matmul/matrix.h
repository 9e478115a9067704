/* Views of one matrix, and of the matrices of one product. */
#ifndef OM_MATMUL_MATRIX_H
#define OM_MATMUL_MATRIX_H

#include <opmark/core.h>

#include "core/arith.h"
#include "cpu/caches.h"

/* Strides are in bytes. An absent matrix has null data. */
typedef struct matmul_matrix {
    char *data;
    int64_t row_stride, column_stride;
} matmul_matrix;

/* The part of a matrix that starts at one of its elements. */
static inline matmul_matrix om_matrix_from(matmul_matrix matrix, int64_t row, int64_t column) {
    if (matrix.data)
        matrix.data += row * matrix.row_stride + column * matrix.column_stride;
    return matrix;
}

static inline matmul_matrix om_matrix_transposed(matmul_matrix matrix) {
    return (matmul_matrix){matrix.data, matrix.column_stride, matrix.row_stride};
}

/* Whether a kernel can read a matrix, or write it, where it lies. */
static inline bool om_has_float_rows(matmul_matrix matrix, om_dtype dtype) {
    return dtype == OM_FLOAT32 && matrix.column_stride == sizeof(float);
}

/* A stride of an odd number of cache lines, so that rows fall into different sets of the cache. */
static inline int64_t om_scratch_stride(int64_t floats) {
    const int64_t line = OM_CACHE_LINE / sizeof(float);
    return om_round_up(floats, line) | line;
}

/* Row-major scratch, whose stride counts floats. */
static inline matmul_matrix om_scratch_matrix(const float *data, int64_t stride) {
    return (matmul_matrix){(char *)data, stride * (int64_t)sizeof *data, sizeof *data};
}

/* out = a b + bias, where `a` is rows by depth and `b` is depth by columns. */
typedef struct matmul_product {
    matmul_matrix out, a, b, bias;
    int64_t depth;
} matmul_product;

/* The part of a product that starts at one element of its output. */
static inline matmul_product om_product_from(matmul_product product, int64_t row, int64_t column) {
    return (matmul_product){.out = om_matrix_from(product.out, row, column),
                            .a = om_matrix_from(product.a, row, 0),
                            .b = om_matrix_from(product.b, 0, column),
                            .bias = om_matrix_from(product.bias, row, column),
                            .depth = product.depth};
}

/* out' = b' a' + bias' */
static inline matmul_product om_product_transposed(matmul_product product) {
    return (matmul_product){.out = om_matrix_transposed(product.out),
                            .a = om_matrix_transposed(product.b),
                            .b = om_matrix_transposed(product.a),
                            .bias = om_matrix_transposed(product.bias),
                            .depth = product.depth};
}

static inline bool om_writes_in_place(const matmul_product *product, om_dtype out_dtype) {
    return om_has_float_rows(product->out, out_dtype) &&
           (!product->bias.data || om_has_float_rows(product->bias, out_dtype));
}

#endif
