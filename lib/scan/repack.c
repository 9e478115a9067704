/* Copies between a strided tile and its contiguous form. A tile is 16 KiB at most and differs
 * from call to call, so planning a transpose for it would cost more than the copy. */
#include "scan/repack.h"

#include <string.h>

#include "core/arith.h"

enum { ROW_BYTES = 16, MIN_RUN = 8 };

typedef uint8_t row __attribute__((vector_size(ROW_BYTES)));
typedef uint16_t row16 __attribute__((vector_size(ROW_BYTES)));
typedef uint32_t row32 __attribute__((vector_size(ROW_BYTES)));
typedef uint64_t row64 __attribute__((vector_size(ROW_BYTES)));

static inline void copy_elements(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                                 int64_t count, size_t size) {
#pragma GCC unroll 4
    for (int64_t k = 0; k < count; k++)
        memcpy(to + k * to_stride, from + k * from_stride, size);
}

static void copy_run(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                     int64_t count, int64_t size) {
    if (size == 1)
        copy_elements(to, to_stride, from, from_stride, count, 1);
    else if (size == 2)
        copy_elements(to, to_stride, from, from_stride, count, 2);
    else if (size == 4)
        copy_elements(to, to_stride, from, from_stride, count, 4);
    else
        copy_elements(to, to_stride, from, from_stride, count, 8);
}

/* Interleaves the elements of the low halves, or the high halves, of two rows. */
#define ZIP(type, ...) (row) __builtin_shufflevector((type)a, (type)b, __VA_ARGS__)
static inline row zip(row a, row b, int size, bool high) {
    if (size == 1)
        return high ? ZIP(row, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31)
                    : ZIP(row, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    if (size == 2)
        return high ? ZIP(row16, 4, 12, 5, 13, 6, 14, 7, 15) : ZIP(row16, 0, 8, 1, 9, 2, 10, 3, 11);
    if (size == 4)
        return high ? ZIP(row32, 2, 6, 3, 7) : ZIP(row32, 0, 4, 1, 5);
    return high ? ZIP(row64, 1, 3) : ZIP(row64, 0, 2);
}

/* Rows of contiguous elements, `pitch` bytes apart. */
typedef struct rows {
    char *first;
    int64_t count, pitch;
} rows;

/* Transposes in squares that are ROW_BYTES wide. The last squares overlap their neighbours, so
 * both counts must be at least one square's side. */
__attribute__((always_inline)) static inline void transpose_squares(rows to, rows from, int size) {
    const int side = ROW_BYTES / size;
    for (int64_t i = 0; i < to.count; i += side) {
        for (int64_t j = 0; j < from.count; j += side) {
            const int64_t x = om_min(i, to.count - side), y = om_min(j, from.count - side);
            row square[ROW_BYTES], zipped[ROW_BYTES];
#pragma GCC unroll 16
            for (int k = 0; k < side; k++)
                memcpy(&square[k], from.first + (y + k) * from.pitch + x * size, ROW_BYTES);
#pragma GCC unroll 4
            for (int round = 1; round < side; round *= 2) {
#pragma GCC unroll 16
                for (int k = 0; k < side; k++)
                    zipped[k] = zip(square[k / 2], square[k / 2 + side / 2], size, k % 2);
#pragma GCC unroll 16
                for (int k = 0; k < side; k++)
                    square[k] = zipped[k];
            }
#pragma GCC unroll 16
            for (int k = 0; k < side; k++)
                memcpy(to.first + (x + k) * to.pitch + y * size, &square[k], ROW_BYTES);
        }
    }
}

/* Moves one line of a tensor that is contiguous along the axis. Its dense form is contiguous
 * across the axis. */
static void transpose_line(const scan_tile *t, char *to, const char *from, bool to_dense) {
    rows tensor = {to_dense ? (char *)from : to, t->length[2], t->stride[2]};
    rows dense = {to_dense ? to : (char *)from, t->length[1], t->length[2] * t->size};
    if (t->stride[1] < 0) {
        tensor.first += (dense.count - 1) * t->stride[1];
        dense.first += (dense.count - 1) * dense.pitch;
        dense.pitch = -dense.pitch;
    }
    const rows target = to_dense ? dense : tensor, source = to_dense ? tensor : dense;
    if (t->size == 1)
        transpose_squares(target, source, 1);
    else if (t->size == 2)
        transpose_squares(target, source, 2);
    else if (t->size == 4)
        transpose_squares(target, source, 4);
    else
        transpose_squares(target, source, 8);
}

/* Transposes in registers if it can. Otherwise it copies elements, with the inner loop on
 * whichever of the last two dims is long enough and has the smaller stride. */
void om_scan_repack(const scan_tile *t, char *to, const char *from, bool to_dense) {
    const int64_t dense[3] = {t->length[1] * t->length[2] * t->size, t->length[2] * t->size,
                              t->size};
    const int64_t *to_stride = to_dense ? dense : t->stride;
    const int64_t *from_stride = to_dense ? t->stride : dense;
    const bool transposes = om_abs(t->stride[1]) == t->size &&
                            om_min(t->length[1], t->length[2]) * t->size >= ROW_BYTES;
    const bool down = t->length[2] < MIN_RUN
                          ? t->length[1] > t->length[2]
                          : t->length[1] > 1 && om_abs(t->stride[1]) < om_abs(t->stride[2]);
    const int inner = down ? 1 : 2, middle = 3 - inner;
    for (int64_t i = 0; i < t->length[0]; i++) {
        if (transposes)
            transpose_line(t, to + i * to_stride[0], from + i * from_stride[0], to_dense);
        for (int64_t j = 0; !transposes && j < t->length[middle]; j++)
            copy_run(to + i * to_stride[0] + j * to_stride[middle], to_stride[inner],
                     from + i * from_stride[0] + j * from_stride[middle], from_stride[inner],
                     t->length[inner], t->size);
    }
}
