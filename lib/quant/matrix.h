/* Copies a block of one operand between its own layout and contiguous rows, transposing it in
 * registers where it can. */
#ifndef OM_QUANT_MATRIX_H
#define OM_QUANT_MATRIX_H

#include "quant/kernels.h"

typedef struct quant_matrix {
    char *data;
    int64_t row_stride, column_stride; /* bytes */
    int64_t ahead;                     /* as in quant_transpose_job */
} quant_matrix;

void om_quant_copy_matrix(const quant_move_kernels *moves, const quant_matrix *to,
                          const quant_matrix *from, int64_t rows, int64_t columns, int64_t size);

#endif
