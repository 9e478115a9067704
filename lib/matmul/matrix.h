/* A view of one matrix. */
#ifndef OM_MATMUL_MATRIX_H
#define OM_MATMUL_MATRIX_H

#include <stdint.h>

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

#endif
