#include "quant/stage.h"

#include <string.h>

static inline void copy_rows(quant_matrix to, quant_matrix from, int64_t rows, int64_t columns,
                             int64_t size) {
    for (int64_t row = 0; row < rows; row++) {
        char *restrict target = to.data + row * to.row_step;
        const char *restrict source = from.data + row * from.row_step;
        /* Given constant steps, the compiler vectorises a broadcast. */
        if (to.column_step == size && from.column_step == 0) {
            for (int64_t column = 0; column < columns; column++)
                memcpy(target + column * size, source, size);
        } else {
            for (int64_t column = 0; column < columns; column++)
                memcpy(target + column * to.column_step, source + column * from.column_step, size);
        }
    }
}

static quant_matrix transposed(quant_matrix matrix) {
    return (quant_matrix){matrix.data, matrix.column_step, matrix.row_step, 0};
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
    quant_turn *turn = size == 1 ? moves->turn_bytes : size == 4 ? moves->turn_words : NULL;
    const bool turnable = turn && rows >= QUANT_LEAST_TURN && columns >= QUANT_LEAST_TURN;
    if (turnable && from->row_step == size && to->column_step == size)
        turn(&(quant_turning){to->data, from->data, to->row_step, from->column_step, columns, rows,
                              from->ahead});
    else if (turnable && from->column_step == size && to->row_step == size)
        turn(&(quant_turning){to->data, from->data, to->column_step, from->row_step, rows, columns,
                              0});
    else if (columns < 16 && columns < rows)
        copy_elements(transposed(*to), transposed(*from), columns, rows, size);
    else
        copy_elements(*to, *from, rows, columns, size);
}
