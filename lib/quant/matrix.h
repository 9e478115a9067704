/* Copies a block of one operand between its own layout and contiguous rows, transposing it in
 * registers where it can. */
#ifndef OM_QUANT_MATRIX_H
#define OM_QUANT_MATRIX_H

#include "quant/kernels.h"

typedef struct quant_matrix {
    char *data;
    int64_t row_stride, column_stride; /* bytes */
    int64_t lead, ahead;               /* as in quant_transpose_job */
} quant_matrix;

/* Whether a matrix with this `side` or more can be transposed in registers, if its elements are
 * `stride` bytes apart along its densest axis. */
bool om_quant_can_transpose(const quant_move_kernels *moves, int64_t size, int64_t stride,
                            int64_t side);

void om_quant_copy_matrix(const quant_move_kernels *moves, const quant_matrix *to,
                          const quant_matrix *from, int64_t rows, int64_t columns, int64_t size);

#endif
