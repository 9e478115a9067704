/* Scans float64 along the axis, strictly in order. This is the kernel for float64, and the
 * fallback for narrower floats that fail the test of exactness.h. */
#ifndef OM_SCAN_KERNELS_IN_ORDER_H
#define OM_SCAN_KERNELS_IN_ORDER_H

#include "scan/kernels/common.h"

/* Each addition waits for the one before, so this many lines are scanned side by side. */
enum { LINES_IN_ORDER = 4 };

INLINE void add_in_order(const scan_block *block, int64_t first, int lines, bool exclusive) {
    const scan_dim axis = block->axis, apart = block->lines;
    const char *in = block->in + first * apart.in;
    char *out = block->out + first * apart.out;
    double sums[LINES_IN_ORDER] = {block->sums ? block->sums->real : 0};
    for (int64_t at = 0; at < axis.length; at++) {
        UNROLL
        for (int k = 0; k < lines; k++) {
            const double before = sums[k];
            sums[k] += *(const double *)(in + k * apart.in + at * axis.in);
            *(double *)(out + k * apart.out + at * axis.out) = exclusive ? before : sums[k];
        }
    }
    if (block->sums)
        block->sums->real = sums[0];
}

static void scan_in_order(const scan_block *block) {
    OM_ASSERT(block->out && block->channels.length == 1);
    assert_block(block);
    int64_t line = 0;
    for (; line + LINES_IN_ORDER <= block->lines.length; line += LINES_IN_ORDER)
        add_in_order(block, line, LINES_IN_ORDER, block->exclusive);
    for (; line < block->lines.length; line++)
        add_in_order(block, line, 1, block->exclusive);
}

/* Scans a contiguous tile in place, one channel after another. It holds `lines` lines of
 * `line_size` elements, and has the channels, direction and `exclusive` of the block `like`. */
static void scan_tile_in_order(scan_sum *tile, int64_t lines, int64_t line_size, scan_sum *sums,
                               const scan_block *like) {
    const bool backward = like->axis.in < 0;
    const int64_t channels = like->channels.length;
    const int64_t step = (backward ? -1 : 1) * (int64_t)sizeof *tile;
    for (int64_t channel = 0; channel < channels; channel++) {
        char *first = (char *)(tile + (backward ? lines * line_size - 1 - channel : channel));
        scan_in_order(&(scan_block){.in = first,
                                    .out = first,
                                    .lines = {lines, line_size * step, line_size * step},
                                    /* The shift divides by `channels`, which is a power of two. */
                                    .axis = {line_size >> __builtin_ctzll((uint64_t)channels),
                                             channels * step, channels * step},
                                    .channels = {.length = 1},
                                    .sums = sums ? sums + channel : NULL,
                                    .exclusive = like->exclusive});
    }
}

#endif
