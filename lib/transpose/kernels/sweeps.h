/* Crosses a part of a block from left to right in sweeps. A sweep is a row of strips, and a strip
 * is a column of tiles:
 *
 *     +---+---+---+-+        In a long sweep, every load and store moves by the same distance each
 *     | 1 | 3 | 5 |7|        time, which the hardware's prefetchers can follow.
 *     | 2 | 4 | 6 |8|
 *     +---+---+---+-+        A tile that would stick out moves back, and overlaps its neighbour.
 *     | 9 |11 |13 | |
 *     |10 |12 |14 | |        Beyond L1, speed depends on how many cache misses fit in the core's
 *     +---+---+---+-+        window of instructions, so these loops do as little as they can. */
#ifndef OM_TRANSPOSE_SWEEPS_H
#define OM_TRANSPOSE_SWEEPS_H

#include "core/arith.h"
#include "tile_shapes.h"

/* What one iteration moves, in bytes along each side. It may be several register tiles. */
typedef struct shape {
    int width, height;
} shape;

/* The tiles that share a cache line each prefetch a part of their rows. */
INLINE void prefetch_lead(const om_block *block, rows in, shape tile, int size, manner how) {
    const int height = tile.height / size,
              count = (int)om_max(height * tile.width / OM_CACHE_LINE, 1);
    if (block->lead)
        prefetch_rows(
            rows_after(in, (int64_t)((uintptr_t)in.base / tile.width * count % height), how),
            block->lead, count, how);
}

/* The output is prefetched a line's worth of columns ahead, of which `columns` remain. */
INLINE void prefetch_for_tile(const om_block *block, rows in, rows out, int64_t columns, shape tile,
                              int size, manner how) {
    const int width = tile.width / size, height = tile.height / size, line = OM_CACHE_LINE / size;
    look_ahead(block->ahead, tile.width * height);
    prefetch_lead(block, in, tile, size, how);
    if (block->prefetches_output && (!(how & LISTED) || columns >= line + width)) {
        const int count = om_max(width * tile.height / OM_CACHE_LINE, 1);
        const int first = (uintptr_t)out.base / tile.height * count % width;
        prefetch_rows(rows_after(out, line + first, how), tile.height - 1, count, how);
    }
}

INLINE void move_tile(rows in, rows out, shape tile, const om_block *prefetching, int size,
                      manner how) {
    if (tile.width >= VEC_BYTES && tile.height >= VEC_BYTES) {
        full_tiles(in, out, tile.width, tile.height / VEC_BYTES, prefetching, size, how);
    } else if (tile.height >= VEC_BYTES) {
        tall_tile(in, out, tile.height / VEC_BYTES, size, how);
    } else {
        flat_tile(in, out, tile.width / SEGMENT_BYTES, size, how);
    }
}

/* The last tile has half the height if that is enough. */
INLINE void move_strip(const om_block *block, rows in, rows out, int64_t left, int64_t columns,
                       shape tile, int size, manner how) {
    const int height = tile.height / size;
    do {
        if (!(how & STREAMED) && __builtin_expect(left < height, 0)) {
            const bool is_half = tile.height > VEC_BYTES && left <= height / 2;
            left -= is_half ? height / 2 : height;
            in = rows_after(in, left, how);
            out = further(out, left * size);
            if (is_half) {
                move_tile(in, out, (shape){tile.width, tile.height / 2}, NULL, size, how);
                return;
            }
            left = height;
        }
        if (how & PREFETCHING && !(how & STREAMED))
            prefetch_for_tile(block, in, out, columns, tile, size, how);
        move_tile(in, out, tile, how & STREAMED ? block : NULL, size, how);
        in = rows_after(in, height, how);
        out = further(out, tile.height);
    } while ((left -= height) > 0);
}

/* Each span must end at least a tile from the start of the block. */
INLINE void move_sweeps(const om_block *block, const matrix *of, span xs, span ys, shape tile,
                        int size, manner how) {
    const int width = tile.width / size, height = tile.height / size;
    keep_in_memory(&xs, &ys, of);
    for (int64_t top = ys.begin, count; top < ys.end; top += count) {
        count = om_min((block->sweep + height - 1) & -height, ys.end - top);
        rows in = input_at(block, of, xs.begin, top, size, how),
             out = output_at(block, of, xs.begin, top, size, how);
        int64_t columns = xs.end - xs.begin;
        do {
            if (__builtin_expect(columns < width, 0)) {
                in = further(in, (columns - width) * size);
                out = rows_after(out, columns - width, how);
                columns = width;
            }
            if (how & THIN)
                look_ahead(block->ahead, count * tile.width);
            move_strip(block, in, out, count, columns, tile, size, how);
            in = further(in, width * size);
            out = rows_after(out, width, how);
        } while ((columns -= width) > 0);
    }
}

#endif
