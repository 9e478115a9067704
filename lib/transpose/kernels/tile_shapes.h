/* The register tiles. Width is measured along the input's rows (x), and height along the output's
 * (y). Full tiles do most of the work, and thinner ones cover the edges:
 *
 *     tile     width      height
 *     full     vector     cache line
 *     tall     segment    vector
 *     wide     vector     segment
 *     small    segment    segment
 *
 * A full tile is transposed in two steps. First each band of rows is transposed within its
 * segments, and then whole segments change places. For 4-byte elements on AVX2, with input rows a
 * to h:
 *
 *     loaded                     within segments            whole segments
 *     [a0 a1 a2 a3|a4 a5 a6 a7]  [a0 b0 c0 d0|a4 b4 c4 d4]  [a0 b0 c0 d0|e0 f0 g0 h0]  output row 0
 *     ... rows b, c, d           ...                        ...
 *     [e0 e1 e2 e3|e4 e5 e6 e7]  [e0 f0 g0 h0|e4 f4 g4 h4]  [a4 b4 c4 d4|e4 f4 g4 h4]  output row 4
 *     ... rows f, g, h           ...                        ... */
#ifndef OM_TRANSPOSE_TILE_SHAPES_H
#define OM_TRANSPOSE_TILE_SHAPES_H

#include "lookahead.h"
#include "scalar.h"
#include "weave.h"

/* A band is as many input rows as a segment has elements. */
enum { BANDS = OM_CACHE_LINE / SEGMENT_BYTES, LINE_VECTORS = OM_CACHE_LINE / VEC_BYTES };

/* Full tiles have a copy of their code for each of these. */
typedef enum manner {
    /* Rows are evenly spaced. Doing without their tables halves the loads of a tile, so the core
     * can have more cache misses in flight. The block's pointers must then be those of its first
     * rows. */
    EVEN,
    LISTED,   /* rows are looked up */
    STREAMED, /* the same, with streaming stores */
} manner;

/* Steps from row to row. */
typedef struct rows {
    char *base;
    const int64_t *table;
    int64_t pitch;
} rows;

/* The barriers keep the optimiser from hoisting and spilling an address for each row. */
INLINE rows rows_from(const char *base, const int64_t *table, int64_t pitch, int64_t first,
                      manner how) {
    rows of = {(char *)base, table + first, pitch};
    if (how == EVEN)
        of.base += first * pitch;
    else
        __asm__ volatile("" : "+r"(of.base), "+r"(of.table));
    return of;
}

INLINE char *take_row(rows *of, manner how) {
    char *row = of->base;
    if (how != EVEN)
        return row + *of->table++;
    of->base += of->pitch;
    __asm__("" : "+r"(of->base));
    return row;
}

INLINE rows input_at(const om_block *block, int64_t x, int64_t y, int size, manner how) {
    return rows_from(block->in + x * size, block->in_rows, block->in_pitch, y, how);
}

INLINE rows output_at(const om_block *block, int64_t x, int64_t y, int size, manner how) {
    return rows_from(block->out + y * size, block->out_rows, block->out_pitch, x, how);
}

/* Loads a vector from each row of a band, and transposes within segments. */
INLINE void load_band(vu8 *v, rows *in, int size, manner how) {
    const int length = SEGMENT_BYTES / size;
    UNROLL
    for (int row = 0; row < length; row++) {
        v[row] = vec_load(take_row(in, how));
        weave_in(v, row, length, size);
    }
    finish_interleave(v, length, size);
}

/* The same with one segment from each row. Segment k of the vectors holds band k * spacing. */
INLINE void gather_bands(vu8 *v, rows in, int spacing, int size) {
    const int length = SEGMENT_BYTES / size;
    UNROLL
    for (int row = 0; row < length; row++) {
        const char *parts[SEGMENTS];
        UNROLL
        for (int part = 0; part < SEGMENTS; part++)
            parts[part] = in.base + in.table[part * spacing * length + row];
        v[row] = spacing ? seg_load_strided(parts) : seg_broadcast(parts[0]);
        weave_in(v, row, length, size);
    }
    finish_interleave(v, length, size);
}

/* Prefetches for `count` bands. The tiles that share a line of input take turns with its lead. */
INLINE void prefetch_bands(const om_block *block, rows in, int turn, int count, int size,
                           manner how) {
    const int length = count * SEGMENT_BYTES / size;
    const uintptr_t ahead = how == EVEN ? 0 : (uintptr_t)block->ahead;
    if (__builtin_expect((ahead | (uintptr_t)block->lead) == 0, how != STREAMED))
        return;
    if (ahead) {
        look_ahead(block->ahead, length * VEC_BYTES);
    } else if (turn % LINE_VECTORS == 0) {
        in = rows_from(in.base + block->lead, in.table, in.pitch, 0, how);
        UNROLL
        for (int row = 0; row < length; row++)
            __builtin_prefetch(take_row(&in, how), 0, 1);
    }
}

INLINE void store_line(char *to, vu8 (*line)[SEGMENTS], int part, manner how) {
    OM_ASSERT(how != STREAMED || (uintptr_t)to % OM_CACHE_LINE == 0);
    UNROLL
    for (int k = 0; k < LINE_VECTORS; k++) {
        if (how == STREAMED)
            vec_stream(to + k * VEC_BYTES, line[k][part]);
        else
            vec_store(to + k * VEC_BYTES, line[k][part]);
    }
}

INLINE void full_tile(const om_block *block, int64_t x, int64_t y, int size, manner how) {
    const int length = SEGMENT_BYTES / size;
    /* Tiles of small elements have many rows, and would stall if they prefetched all at once. */
    const int together = size < BANDS ? size : BANDS;
    const int place = (int)((uintptr_t)(block->in + x * size) / VEC_BYTES % LINE_VECTORS);
    vu8 bands[BANDS][SEGMENT_BYTES];
    rows in = input_at(block, x, y, size, how), out[SEGMENTS];
    UNROLL
    for (int band = 0; band < BANDS; band++) {
        if (band % together == 0)
            prefetch_bands(block, in, place + band / together, together, size, how);
        load_band(bands[band], &in, size, how);
    }
    UNROLL
    for (int part = 0; part < SEGMENTS; part++)
        out[part] = output_at(block, x + part * length, y, size, how);
    UNROLL
    for (int row = 0; row < length; row++) {
        vu8 line[LINE_VECTORS][SEGMENTS];
        UNROLL
        for (int k = 0; k < LINE_VECTORS; k++) {
            UNROLL
            for (int part = 0; part < SEGMENTS; part++)
                line[k][part] = bands[k * SEGMENTS + part][row];
            seg_transpose(line[k]);
        }
        UNROLL
        for (int part = 0; part < SEGMENTS; part++)
            store_line(take_row(&out[part], how), line, part, how);
    }
}

/* Leaves out the columns before `first`, and with them the shuffles that only they need. */
INLINE void tall_tile(const om_block *block, int64_t x, int64_t y, int size, int first) {
    vu8 v[SEGMENT_BYTES];
    gather_bands(v, input_at(block, x, y, size, LISTED), 1, size);
    const rows out = output_at(block, x, y, size, LISTED);
    UNROLL
    for (int row = first; row < SEGMENT_BYTES / size; row++)
        vec_store(out.base + out.table[row], v[row]);
}

/* A wide or small tile: one band, `segments` wide. */
INLINE void flat_tile(const om_block *block, int64_t x, int64_t y, int size, int segments) {
    const int length = SEGMENT_BYTES / size;
    vu8 v[SEGMENT_BYTES];
    rows in = input_at(block, x, y, size, LISTED);
    if (segments == SEGMENTS)
        load_band(v, &in, size, LISTED);
    else
        gather_bands(v, in, 0, size);
    const rows out = output_at(block, x, y, size, LISTED);
    UNROLL
    for (int row = 0; row < length; row++) {
        segment parts[SEGMENTS];
        seg_split(parts, v[row]);
        UNROLL
        for (int part = 0; part < segments; part++)
            seg_store(out.base + out.table[part * length + row], parts[part]);
    }
}

#endif
