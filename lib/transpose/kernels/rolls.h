/* Streams output rows that do not start on cache lines. Tiles write a line's worth of each row to a
 * buffer, behind the one from the step before. Somewhere in those two is a whole cache line of the
 * output, which is streamed while the next tile is shuffled:
 *
 *     buffer   | step 0 | step 1 | step 2 | step 3 |
 *     output      |  line  |  line  |  line  |
 *
 * The buffer's rows are only three lines apart. Each moves on into lines that the next row has
 * finished with, so nothing is copied back, and the buffer stays in L1 however high the block is.
 */
#ifndef OM_TRANSPOSE_ROLLS_H
#define OM_TRANSPOSE_ROLLS_H

#include "sweeps.h"

/* The compiler turns these into the offsets of a tile's stores. */
#define FOUR_ROWS(k)                                                           \
    (k) * OM_ROLL_PITCH, ((k) + 1) * OM_ROLL_PITCH, ((k) + 2) * OM_ROLL_PITCH, \
        ((k) + 3) * OM_ROLL_PITCH
static const int64_t BUFFER_ROWS[] = {FOUR_ROWS(0),  FOUR_ROWS(4),  FOUR_ROWS(8),  FOUR_ROWS(12),
                                      FOUR_ROWS(16), FOUR_ROWS(20), FOUR_ROWS(24), FOUR_ROWS(28)};

/* The lines that are ready to be streamed. `out.base` is null if there are none. */
typedef struct waiting {
    rows out;
    const char *buffer;
} waiting;

INLINE void stream_lines(waiting lines, int begin, int end) {
    if (!lines.out.base)
        return;
    UNROLL
    for (int row = begin; row < end; row++) {
        char *start = lines.out.base + lines.out.table[row];
        const uintptr_t skipped = -(uintptr_t)start % OM_CACHE_LINE;
        const char *from = lines.buffer + row * OM_ROLL_PITCH + skipped;
        UNROLL
        for (int done = 0; done < OM_CACHE_LINE; done += VEC_BYTES)
            vec_stream(start + skipped + done, vec_load(from + done));
    }
}

INLINE void roll(const om_block *block, char *buffer, int size) {
    const shape tile = {size == 1 ? SEGMENT_BYTES : VEC_BYTES, VEC_BYTES};
    const int width = tile.width / size, line = OM_CACHE_LINE / size;
    const matrix whole = first_matrix(block, LISTED);
    waiting lines = {0};
    for (int64_t y = line; y < block->height; y += line) {
        for (int64_t next = 0; next < block->width; next += width) {
            const int64_t x = om_min(next, block->width - width);
            const rows in = input_at(block, &whole, x, y, size, LISTED);
            char *to = buffer + x * OM_ROLL_PITCH + y * size;
            look_ahead(block->ahead, 2 * width * OM_CACHE_LINE); /* the data is moved twice */
            prefetch_lead(block, in, (shape){tile.width, OM_CACHE_LINE}, size, LISTED);
            UNROLL
            for (int k = 0; k < LINE_VECTORS; k++) {
                const rows out = {.base = to + k * VEC_BYTES, .table = BUFFER_ROWS};
                move_tile(rows_after(in, k * VEC_BYTES / size, LISTED), out, tile, NULL, size,
                          LISTED);
                stream_lines(lines, k * width / LINE_VECTORS, (k + 1) * width / LINE_VECTORS);
            }
            lines =
                (waiting){output_at(block, &whole, x, y - line, size, LISTED), to - OM_CACHE_LINE};
        }
    }
    stream_lines(lines, 0, width);
}

#endif
