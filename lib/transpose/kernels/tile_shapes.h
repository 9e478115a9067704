/* The register tiles. Width is measured along the input's rows (x), and height along the output's
 * (y):
 *
 *     tile     width      height
 *     full     vector     a vector, or a cache line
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
 *     ... rows f, g, h           ...                        ...
 *
 * A tall tile loads each segment from a row of its own, and so needs only the first step. */
#ifndef OM_TRANSPOSE_TILE_SHAPES_H
#define OM_TRANSPOSE_TILE_SHAPES_H

#include "lookahead.h"
#include "scalar.h"
#include "weave.h"

/* A band is as many input rows as a segment has elements. */
enum { BANDS = OM_CACHE_LINE / SEGMENT_BYTES, LINE_VECTORS = OM_CACHE_LINE / VEC_BYTES };

/* Tiles have a copy of their code for each combination of these flags. */
typedef enum manner {
    /* Rows are evenly spaced, and the block's pointers are those of its first rows. Doing without
     * tables saves instructions, so the core can look further ahead for cache misses. */
    EVEN = 0,
    LISTED = 1,      /* rows are looked up */
    STREAMED = 2,    /* with streaming stores */
    PREFETCHING = 4, /* with the prefetching that the block asks for */
    THIN = 8,        /* for an edge, which prefetches the next block once per strip */
} manner;

/* A range of a block's rows or columns. */
typedef struct span {
    int64_t begin, end;
} span;

/* Makes the compiler load these objects afresh after each store. It would otherwise work out many
 * addresses before a loop, and spill them. Loads are cheap, but each spill takes a place in the
 * store queue, whose length limits how many cache misses of the output can be in flight. */
INLINE void keep_in_memory(const void *a, const void *b, const void *c) {
    __asm__ volatile("" : : "r"(a), "r"(b), "r"(c) : "memory");
}

/* Steps from row to row. Even rows are reached four at a time from one address, by scaled indices.
 * `taken` counts them, and is a constant once the loops are unrolled. */
typedef struct rows {
    char *base;
    const int64_t *table;
    int64_t pitch, three_pitches;
    int taken;
} rows;

/* The barriers keep the optimiser from hoisting and spilling an address for each row. */
INLINE rows rows_from(const char *base, const int64_t *table, int64_t pitch, int64_t first,
                      manner how) {
    rows of = {(char *)base, how & LISTED ? table + first : NULL, pitch, 3 * pitch, 0};
    if (how & LISTED) {
        __asm__ volatile("" : "+r"(of.base), "+r"(of.table));
    } else {
        of.base += first * pitch;
        __asm__ volatile("" : "+r"(of.base), "+r"(of.three_pitches));
    }
    return of;
}

INLINE char *take_row(rows *of, manner how) {
    if (how & LISTED)
        return of->base + *of->table++;
    if (of->taken == 4) {
        of->base += 4 * of->pitch;
        of->taken = 0;
        __asm__("" : "+r"(of->base));
    }
    const int row = of->taken++;
    return of->base + (row == 3 ? of->three_pitches : row * of->pitch);
}

INLINE rows rows_after(rows of, int64_t count, manner how) {
    if (how & LISTED) {
        of.table += count;
    } else {
        of.base += count * of.pitch;
        __asm__("" : "+r"(of.base));
    }
    return of;
}

INLINE rows further(rows of, int64_t bytes) {
    of.base += bytes;
    return of;
}

/* Where one of a block's matrices starts, and how many are left. */
typedef struct matrix {
    const char *in;
    char *out;
    int64_t left;
} matrix;

INLINE matrix first_matrix(const om_block *block, manner how) {
    return (matrix){block->in + (how & LISTED ? 0 : block->in_rows[0]),
                    block->out + (how & LISTED ? 0 : block->out_rows[0]), block->copies};
}

INLINE void next_matrix(matrix *one, const om_block *block) {
    one->in += block->in_copy;
    __asm__("" : "+r"(one->in)); /* or the two are added as a vector, and loaded one by one */
    one->out += block->out_copy;
    one->left--;
}

INLINE rows input_at(const om_block *block, const matrix *of, int64_t x, int64_t y, int size,
                     manner how) {
    return rows_from(of->in + x * size, block->in_rows, block->in_pitch, y, how);
}

INLINE rows output_at(const om_block *block, const matrix *of, int64_t x, int64_t y, int size,
                      manner how) {
    return rows_from(of->out + y * size, block->out_rows, block->out_pitch, x, how);
}

/* The rows that the segments of a full tile's vectors go to. */
INLINE void spread_segments(rows *out, rows first, int size, manner how) {
    out[0] = first;
    UNROLL
    for (int part = 1; part < SEGMENTS; part++)
        out[part] = rows_after(out[0], part * SEGMENT_BYTES / size, how);
}

/* Prefetches a cache line of each of `count` rows, `lead` bytes further on. */
INLINE void prefetch_rows(rows of, int64_t lead, int count, manner how) {
    of.base += lead;
    __asm__("" : "+r"(of.base));
    UNROLL
    for (int row = 0; row < count; row++)
        __builtin_prefetch(take_row(&of, how), 0, 2);
}

/* Loads a vector from each of `count` rows, and interleaves them within segments. For a band, that
 * is a transpose. */
INLINE void load_rows(vu8 *v, rows *in, int count, int size, manner how) {
    UNROLL
    for (int row = 0; row < count; row++) {
        v[row] = vec_load(take_row(in, how));
        weave_in(v, row, count, size);
    }
    finish_interleave(v, count, size);
}

/* The same with one segment from each row. Segment k of the vectors holds band k * spacing. */
INLINE void gather_bands(vu8 *v, rows in, int spacing, int size, manner how) {
    const int length = SEGMENT_BYTES / size;
    rows bands[SEGMENTS];
    UNROLL
    for (int part = 0; part < SEGMENTS; part++)
        bands[part] = rows_after(in, part * spacing * length, how);
    UNROLL
    for (int row = 0; row < length; row++) {
        const char *parts[SEGMENTS];
        UNROLL
        for (int part = 0; part < SEGMENTS; part++)
            parts[part] = take_row(&bands[part], how);
        v[row] = spacing ? seg_load_strided(parts) : seg_broadcast(parts[0]);
        weave_in(v, row, length, size);
    }
    finish_interleave(v, length, size);
}

/* The second step of a full tile. `bands` has one vector of each band that `vectors` vectors of
 * output span. Segment k of them all goes to the next row of out[k]. */
INLINE void store_bands(rows *out, vu8 *bands, int vectors, manner how) {
    UNROLL
    for (int k = 0; k < vectors; k++)
        seg_transpose(bands + k * SEGMENTS);
    UNROLL
    for (int part = 0; part < SEGMENTS; part++) {
        char *to = take_row(&out[part], how);
        OM_ASSERT(!(how & STREAMED) || (uintptr_t)to % OM_CACHE_LINE == 0);
        UNROLL
        for (int k = 0; k < vectors; k++) {
            if (how & STREAMED)
                vec_stream(to + k * VEC_BYTES, bands[k * SEGMENTS + part]);
            else
                vec_store(to + k * VEC_BYTES, bands[k * SEGMENTS + part]);
        }
    }
}

/* The tile is `vectors` vectors high. Unless `prefetching` is null, it does its share of that
 * block's prefetching of input. The tiles that share a line of input take turns with its lead. */
INLINE void full_tile(rows in, rows first_out, int vectors, const om_block *prefetching, int size,
                      manner how) {
    const int length = SEGMENT_BYTES / size, count = vectors * SEGMENTS;
    /* Tiles of small elements have many rows, and would stall if they prefetched all at once. */
    const int together = size < BANDS ? size : BANDS;
    const uintptr_t turn = (uintptr_t)in.base / VEC_BYTES;
    vu8 bands[BANDS][SEGMENT_BYTES];
    UNROLL
    for (int band = 0; band < count; band++) {
        if (prefetching && band % together == 0) {
            look_ahead(prefetching->ahead, together * length * VEC_BYTES);
            if (prefetching->lead && (turn + band / together) % LINE_VECTORS == 0)
                prefetch_rows(in, prefetching->lead, together * length, how);
        }
        load_rows(bands[band], &in, length, size, how);
    }
    rows out[SEGMENTS];
    spread_segments(out, first_out, size, how);
    UNROLL
    for (int row = 0; row < length; row++) {
        vu8 across[BANDS];
        UNROLL
        for (int band = 0; band < count; band++)
            across[band] = bands[band][row];
        store_bands(out, across, vectors, how);
    }
}

/* Full tiles side by side, which are `bytes` wide together. */
INLINE void full_tiles(rows in, rows out, int bytes, int vectors, const om_block *prefetching,
                       int size, manner how) {
    UNROLL
    for (int done = 0; done < bytes; done += VEC_BYTES)
        full_tile(further(in, done), rows_after(out, done / size, how), vectors, prefetching, size,
                  how);
}

/* The tile is `vectors` vectors high. */
INLINE void tall_tile(rows in, rows out, int vectors, int size, manner how) {
    vu8 v[LINE_VECTORS][SEGMENT_BYTES];
    UNROLL
    for (int k = 0; k < vectors; k++)
        gather_bands(v[k], rows_after(in, k * VEC_BYTES / size, how), 1, size, how);
    UNROLL
    for (int row = 0; row < SEGMENT_BYTES / size; row++) {
        char *to = take_row(&out, how);
        UNROLL
        for (int k = 0; k < vectors; k++)
            vec_store(to + k * VEC_BYTES, v[k][row]);
    }
}

/* A wide or small tile: one band, `segments` wide. */
INLINE void flat_tile(rows in, rows first_out, int segments, int size, manner how) {
    const int length = SEGMENT_BYTES / size;
    vu8 v[SEGMENT_BYTES];
    if (segments == SEGMENTS)
        load_rows(v, &in, length, size, how);
    else
        gather_bands(v, in, 0, size, how);
    rows out[SEGMENTS];
    spread_segments(out, first_out, size, how);
    UNROLL
    for (int row = 0; row < length; row++) {
        segment parts[SEGMENTS];
        seg_split(parts, v[row]);
        UNROLL
        for (int part = 0; part < segments; part++)
            seg_store(take_row(&out[part], how), parts[part]);
    }
}

#endif
