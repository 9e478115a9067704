/* Copies lines from the caller's memory into a tile (gather) and back (scatter). In the tile, each
 * vector holds the same real of every line of a group. With lines a to d in four lanes:
 *
 *     rows: each line is contiguous, so squares are transposed
 *         a0 a1 a2 a3 ...               a0 b0 c0 d0    the vector slots[0]
 *         b0 b1 b2 b3 ...       <->     a1 b1 c1 d1    slots[1]
 *         c0 c1 c2 c3 ...               a2 b2 c2 d2    slots[2]
 *         d0 d1 d2 d3 ...               a3 b3 c3 d3    slots[3]
 *
 *     columns: the lines lie side by side, so complex numbers are only deinterleaved
 *         a0 a1 b0 b1 c0 c1 d0 d1   <->   the vectors slots[0] and slots[1]
 *
 * Any other layout is copied one number at a time. The lanes are really in the order of
 * LINE_IN_LANE. The table of slots lets the copy also pack real lines and undo the digit
 * reversal. */
#ifndef OM_FFT_KERNELS_GATHER_SCATTER_H
#define OM_FFT_KERNELS_GATHER_SCATTER_H

#include "fft/kernels/vcomplex.h"

typedef enum transfer { GATHER, SCATTER } transfer;

/* How the same element of the lines of a group lies in memory: side by side or not, and with its
 * two reals adjacent (COMPLEX) or not (REALS). */
typedef enum spacing {
    ADJACENT_COMPLEX,
    ADJACENT_REALS,
    SCATTERED_COMPLEX,
    SCATTERED_REALS,
} spacing;

/* When lines are columns, a row is one element of each line. */
enum {
    ROWS_AT_ONCE = 32, /* that one group copies before the next group takes its turn */
    /* Fewer, so that each row of main memory is read in one burst. Rows that are a multiple of
     * CROWDED_ROW_BYTES apart need that too, as they have room in only a few sets of the L1 cache.
     */
    FEW_ROWS_AT_ONCE = 8,
    CROWDED_ROW_BYTES = 1024,
    ROWS_AHEAD = 16, /* the prefetch distance */
};

INLINE vreal *group_of(const fft_tile *tile, int group) {
    return (vreal *)tile->data + 2 * group * tile->pitch;
}

INLINE vcomplex scales_of(const fft_line_map *map) {
    return (vcomplex){splat((real)map->scales[0]), splat((real)map->scales[1])};
}

INLINE bool has_rows(const fft_line_map *map) {
    return map->step == 2 && map->imag == 1 && map->reals >= LANES;
}

INLINE spacing spacing_of(const fft_line_map *map, int group) {
    const int64_t *starts = map->starts + group * LANES;
    const int64_t gap = *map->evenly_spaced >> group & 1 ? starts[1] - starts[0] : 0;
    if (map->imag == 1)
        return gap == 2 ? ADJACENT_COMPLEX : SCATTERED_COMPLEX;
    return gap == 1 ? ADJACENT_REALS : SCATTERED_REALS;
}

/* Copies one real of each line. */
INLINE void move_scattered_real(transfer direction, vreal *slot, real *at, const int64_t *starts,
                                vreal scale) {
    if (direction == GATHER) {
#define SCATTERED(lane) at[starts[LINE_IN_LANE(lane)]]
        *slot = (vreal){EACH_LANE(SCATTERED)};
        return;
    }
    const vreal value = *slot * scale;
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        SCATTERED(lane) = value[lane];
}

/* One complex number from each of LANES / 2 lines, interleaved. */
INLINE vreal load_scattered(const real *at, const int64_t *starts) {
    vreal128 pieces[SEGMENTS];
    UNROLL
    for (int piece = 0; piece < SEGMENTS; piece++)
        pieces[piece] = load_pairs(at, starts + piece * (SEGMENT_LANES / 2));
    return join_pieces(pieces);
}

INLINE void store_scattered(real *at, const int64_t *starts, vreal value) {
#if REAL_BYTES == 4
    const vf64 pairs = (vf64)value;
#endif
    UNROLL
    for (int line = 0; line < LANES / 2; line++) {
#if REAL_BYTES == 4
        const double pair = pairs[line];
#else
        const vreal128 pair = {value[2 * line], value[2 * line + 1]};
#endif
        memcpy(at + starts[line], &pair, sizeof pair);
    }
}

/* Copies two reals of each line: a complex number, or two neighbours of a real line. */
INLINE void move_element(transfer direction, spacing kind, vreal *re, vreal *im, real *at,
                         int64_t imag, const int64_t *starts, vcomplex scales) {
    if (kind == SCATTERED_REALS) {
        move_scattered_real(direction, re, at, starts, scales.re);
        move_scattered_real(direction, im, at + imag, starts, scales.im);
    } else if (direction == GATHER) {
        const real *first = at + starts[0];
        const vcomplex value =
            kind == ADJACENT_COMPLEX ? load_complex(first)
            : kind == SCATTERED_COMPLEX
                ? deinterleave(load_scattered(at, starts), load_scattered(at, starts + LANES / 2))
                : (vcomplex){to_lane_order(load(first)), to_lane_order(load(first + imag))};
        /* Only a complex transform scales its input. */
        *re = kind == ADJACENT_REALS ? value.re : value.re * scales.re;
        *im = kind == ADJACENT_REALS ? value.im : value.im * scales.im;
    } else {
        const vcomplex value = {*re * scales.re, *im * scales.im};
        if (kind == ADJACENT_COMPLEX) {
            store_complex(at + starts[0], value);
        } else if (kind == SCATTERED_COMPLEX) {
            store_scattered(at, starts, SHUFFLE(value.re, value.im, ZIP_SEGMENT_LOW));
            store_scattered(at, starts + LANES / 2, SHUFFLE(value.re, value.im, ZIP_SEGMENT_HIGH));
        } else {
            store(at + starts[0], to_line_order(value.re));
            store(at + starts[0] + imag, to_line_order(value.im));
        }
    }
}

INLINE void prefetch_element(spacing kind, const real *at, int64_t ahead, int64_t imag,
                             const int64_t *starts) {
    if (kind == ADJACENT_COMPLEX) {
        UNROLL
        for (int i = 0; i < 2 * LANES; i += CACHE_LINE_REALS)
            prefetch(at, ahead + starts[0] + i);
        prefetch(at, ahead + starts[0] + 2 * LANES - 1);
        return;
    }
    UNROLL
    for (int line = 0; line < LANES; line += kind == ADJACENT_REALS ? LANES - 1 : 1) {
        prefetch(at, ahead + starts[line]);
        if (kind != SCATTERED_COMPLEX)
            prefetch(at, ahead + starts[line] + imag);
    }
}

INLINE void move_elements(transfer direction, spacing kind, vreal *slots_at,
                          const fft_line_map *map, const int64_t *line_starts, int64_t begin,
                          int64_t end, vcomplex scales) {
    const int64_t step = map->step, imag = map->imag;
    int64_t ahead = map->uncached ? ROWS_AHEAD * step : 0;
    const uint32_t *slots = map->slots;
    real *data = map->data;
    int64_t starts[LANES]; /* a copy that no store can alias */
    UNROLL
    for (int line = 0; line < LANES; line++)
        starts[line] = line_starts[line];
    for (int64_t j = begin; j < end; j++) {
        __asm__ volatile("" : "+r"(ahead)); /* or the compiler makes two copies of the loop */
        if (ahead)
            prefetch_element(kind, data + j * step, ahead, imag, starts);
        move_element(direction, kind, slots_at + slots[2 * j], slots_at + slots[2 * j + 1],
                     data + j * step, imag, starts, scales);
    }
}

/* Copies a tile of any layout, a few rows at a time across all its groups. */
INLINE void move_columns(transfer direction, const fft_tile *tile, const fft_line_map *map,
                         vcomplex scales) {
    const int groups = tile->groups;
    const bool is_crowded =
        (map->imag == 1 ? map->step : map->imag) * REAL_BYTES % CROWDED_ROW_BYTES == 0;
    const int64_t count = map->reals / 2,
                  rows = map->uncached || is_crowded ? FEW_ROWS_AT_ONCE : ROWS_AT_ONCE;
    for (int64_t begin = 0; begin < count; begin += rows) {
        const int64_t end = om_min(begin + rows, count);
        for (int group = 0; group < groups; group++) {
            vreal *x = group_of(tile, group);
            const int64_t *starts = map->starts + group * LANES;
            const spacing kind = spacing_of(map, group);
            om_fft_count_work(&tile->context->prefetcher, end - begin);
            if (kind == ADJACENT_COMPLEX)
                move_elements(direction, ADJACENT_COMPLEX, x, map, starts, begin, end, scales);
            else if (kind == ADJACENT_REALS)
                move_elements(direction, ADJACENT_REALS, x, map, starts, begin, end, scales);
            else if (kind == SCATTERED_COMPLEX)
                move_elements(direction, SCATTERED_COMPLEX, x, map, starts, begin, end, scales);
            else
                move_elements(direction, SCATTERED_REALS, x, map, starts, begin, end, scales);
        }
    }
    for (int group = 0; map->reals % 2 && group < groups; group++)
        move_scattered_real(direction, group_of(tile, group) + map->slots[2 * count],
                            (real *)map->data + count * map->step, map->starts + group * LANES,
                            scales.re);
}

/* Copies contiguous lines, a square at a time. The last square overlaps the one before it so as to
 * be full. It can start at an odd real only in a real line, whose two scales are equal. */
INLINE void move_squares(transfer direction, vreal *x, const uint32_t *slots,
                         real *const lines[LANES], int64_t reals, vcomplex scales,
                         fft_prefetcher *prefetcher) {
    for (int64_t next = 0; next < reals; next += LANES) {
        const int64_t i = om_min(next, reals - LANES);
        vreal square[LANES];
        om_fft_count_work(prefetcher, LANES / 2);
        UNROLL
        for (int k = 0; k < LANES; k++)
            square[k] = direction == GATHER ? load(lines[k] + i) * scales.re
                                            : x[slots[i + k]] * (k % 2 ? scales.im : scales.re);
        transpose(square);
        UNROLL
        for (int k = 0; k < LANES; k++) {
            if (direction == GATHER)
                x[slots[i + k]] = square[k];
            else
                store(lines[k] + i, square[k]);
        }
    }
}

INLINE void move_tile(transfer direction, const fft_tile *tile, const fft_line_map *map) {
    OM_ASSERT(tile->groups >= 1 && tile->groups <= FFT_MAX_GROUPS);
    OM_ASSERT_ALIGNED(tile->data, VEC_BYTES);
    if (!has_rows(map)) {
        move_columns(direction, tile, map, scales_of(map));
        return;
    }
    for (int group = 0; group < tile->groups; group++) {
        real *lines[LANES];
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            lines[lane] = (real *)map->data + map->starts[group * LANES + LINE_IN_LANE(lane)];
        move_squares(direction, group_of(tile, group), map->slots, lines, map->reals,
                     scales_of(map), &tile->context->prefetcher);
    }
}

static void gather(const fft_tile *tile, const fft_line_map *map) {
    move_tile(GATHER, tile, map);
}

#endif
