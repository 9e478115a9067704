#include "quant/matrix.h"

#include <string.h>

#include "core/arith.h"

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
    return (quant_matrix){matrix.data, matrix.column_stride, matrix.row_stride, 0, 0};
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

bool om_quant_can_transpose(const quant_move_kernels *moves, int64_t size, int64_t stride,
                            int64_t side) {
    if (size != 1 && size != 4)
        return false;
    if (om_abs(stride) == size)
        return side >= QUANT_MIN_TRANSPOSED_SIDE;
    const int64_t step = om_abs(stride) / size, lanes = moves->vector_bytes / size;
    bool coprime = step > 1 && step <= QUANT_MAX_STEP && side >= lanes;
    for (int64_t factor = 3; coprime && factor <= step; factor += 2)
        coprime = step % factor || (lanes - 1) % factor;
    return coprime;
}

/* `to` has contiguous rows. If `from` runs backwards, both are taken from their last row. */
static void transpose(const quant_move_kernels *moves, const quant_matrix *to,
                      const quant_matrix *from, int64_t rows, int64_t columns, int64_t size) {
    const bool backwards = from->row_stride < 0;
    const int64_t first = backwards ? rows - 1 : 0, stride = om_abs(from->row_stride);
    (size == 1 ? moves->transpose_bytes : moves->transpose_words)(
        &(quant_transpose_job){.to = to->data + first * to->row_stride,
                               .from = from->data + first * from->row_stride,
                               .to_pitch = backwards ? -to->row_stride : to->row_stride,
                               .from_pitch = from->column_stride,
                               .rows = columns,
                               .columns = rows,
                               .step = size == 1 ? stride : stride / 4,
                               .lead = from->lead,
                               .ahead = from->ahead});
}

void om_quant_copy_matrix(const quant_move_kernels *moves, const quant_matrix *to,
                          const quant_matrix *from, int64_t rows, int64_t columns, int64_t size) {
    const int64_t side = om_min(rows, columns);
    const quant_matrix turned_to = swap_axes(*to), turned_from = swap_axes(*from);
    if (to->column_stride == size && om_quant_can_transpose(moves, size, from->row_stride, side))
        transpose(moves, to, from, rows, columns, size);
    else if (to->row_stride == size &&
             om_quant_can_transpose(moves, size, from->column_stride, side))
        transpose(moves, &turned_to, &turned_from, columns, rows, size);
    else if (columns < SHORT_ROW && columns < rows)
        copy_elements(turned_to, turned_from, columns, rows, size);
    else
        copy_elements(*to, *from, rows, columns, size);
}
