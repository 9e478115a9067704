#include "quant/matrix.h"

#include <string.h>

enum { SHORT_ROW = 16 }; /* a tall matrix with shorter rows is copied column by column */

static inline void copy_rows(quant_matrix to, quant_matrix from, int64_t rows, int64_t columns,
                             int64_t size) {
    for (int64_t row = 0; row < rows; row++) {
        char *restrict target = to.data + row * to.row_stride;
        const char *restrict source = from.data + row * from.row_stride;
        /* With these strides as constants, the compiler vectorises the broadcast. */
        if (to.column_stride == size && from.column_stride == 0) {
            for (int64_t column = 0; column < columns; column++)
                memcpy(target + column * size, source, size);
        } else {
            for (int64_t column = 0; column < columns; column++)
                memcpy(target + column * to.column_stride, source + column * from.column_stride,
                       size);
        }
    }
}

static quant_matrix swap_axes(quant_matrix matrix) {
    return (quant_matrix){matrix.data, matrix.column_stride, matrix.row_stride, 0};
}

__attribute__((noinline)) static void copy_elements(quant_matrix to, quant_matrix from,
                                                    int64_t rows, int64_t columns, int64_t size) {
    switch (size) {
    case 1:
        copy_rows(to, from, rows, columns, 1);
        break;
    case 2:
        copy_rows(to, from, rows, columns, 2);
        break;
    case 4:
        copy_rows(to, from, rows, columns, 4);
        break;
    default:
        copy_rows(to, from, rows, columns, 8);
    }
}

void om_quant_copy_matrix(const quant_move_kernels *moves, const quant_matrix *to,
                          const quant_matrix *from, int64_t rows, int64_t columns, int64_t size) {
    quant_transpose_kernel *transpose = size == 1   ? moves->transpose_bytes
                                        : size == 4 ? moves->transpose_words
                                                    : NULL;
    const bool in_registers =
        transpose && rows >= QUANT_MIN_TRANSPOSED_SIDE && columns >= QUANT_MIN_TRANSPOSED_SIDE;
    if (in_registers && from->row_stride == size && to->column_stride == size)
        transpose(&(quant_transpose_job){to->data, from->data, to->row_stride, from->column_stride,
                                         columns, rows, from->ahead});
    else if (in_registers && from->column_stride == size && to->row_stride == size)
        transpose(&(quant_transpose_job){to->data, from->data, to->column_stride, from->row_stride,
                                         rows, columns, 0});
    else if (columns < SHORT_ROW && columns < rows)
        copy_elements(swap_axes(*to), swap_axes(*from), columns, rows, size);
    else
        copy_elements(*to, *from, rows, columns, size);
}
