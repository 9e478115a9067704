/* Copies a block of an operand between its own layout and contiguous rows. */
#ifndef OM_QUANT_STAGE_H
#define OM_QUANT_STAGE_H

#include "quant/kernels.h"

typedef struct quant_matrix {
    char *data;
    int64_t row_step, column_step; /* bytes */
    int64_t ahead;                 /* as in quant_turning */
} quant_matrix;

void om_quant_copy_matrix(const quant_move_kernels *moves, const quant_matrix *to,
                          const quant_matrix *from, int64_t rows, int64_t columns, int64_t size);

#endif
