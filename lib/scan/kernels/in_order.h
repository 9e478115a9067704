/* Scans floats along contiguous memory, one addition after another. */
#ifndef OM_SCAN_KERNELS_IN_ORDER_H
#define OM_SCAN_KERNELS_IN_ORDER_H

#include "scan/kernels/common.h"

enum { LINES_IN_ORDER = 4 }; /* side by side, as each addition waits for the one before */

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

/* The kernel for float64, which takes one lane. */
static void scan_in_order(const scan_block *block) {
    int64_t line = 0;
    for (; line + LINES_IN_ORDER <= block->lines.length; line += LINES_IN_ORDER)
        add_in_order(block, line, LINES_IN_ORDER, block->exclusive);
    for (; line < block->lines.length; line++)
        add_in_order(block, line, 1, block->exclusive);
}

/* Scans a dense tile of `lines` lines of `period` elements in place, in the lanes, direction and
 * manner of `like`. */
static void scan_tile_in_order(scan_sum *tile, int64_t lines, int64_t period, scan_sum *sums,
                               const scan_block *like) {
    const bool backward = like->axis.in < 0;
    const int64_t lanes = like->lanes.length;
    const int64_t step = (backward ? -1 : 1) * (int64_t)sizeof *tile;
    for (int64_t lane = 0; lane < lanes; lane++) {
        char *first = (char *)(tile + (backward ? lines * period - 1 - lane : lane));
        scan_in_order(&(scan_block){
            .in = first,
            .out = first,
            .lines = {lines, period * step, period * step},
            .axis = {period >> __builtin_ctzll((uint64_t)lanes), lanes * step, lanes * step},
            .sums = sums ? sums + lane : NULL,
            .exclusive = like->exclusive});
    }
}

#endif
