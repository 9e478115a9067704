/* Moves lines between the caller's memory and a tile. */
#ifndef OM_FFT_PORTS_H
#define OM_FFT_PORTS_H

#include "fft/kernels/bundle.h"

typedef enum traffic { GATHER, SCATTER } traffic;

/* How one element of each line of a group lies in memory. */
typedef enum spacing {
    ADJACENT_COMPLEX,
    ADJACENT_REALS,
    APART_COMPLEX,
    APART_REALS,
} spacing;

enum { ROWS_AT_ONCE = 32, FAR_ROWS_AT_ONCE = 8, ROWS_AHEAD = 16, LINE_REALS = 64 / REAL_BYTES };

INLINE vreal *group_of(const fft_tile *tile, int group) {
    return (vreal *)tile->bundles + 2 * group * tile->pitch;
}

INLINE bundle scales_of(const fft_port *port) {
    return (bundle){splat((real)port->scales[0]), splat((real)port->scales[1])};
}

INLINE bool has_rows(const fft_port *port) {
    return port->step == 2 && port->imag == 1 && port->reals >= LANES;
}

INLINE spacing spacing_of(const fft_port *port, int group) {
    const int64_t *starts = port->starts + group * LANES;
    const int64_t gap = *port->even_groups >> group & 1 ? starts[1] - starts[0] : 0;
    if (port->imag == 1)
        return gap == 2 ? ADJACENT_COMPLEX : APART_COMPLEX;
    return gap == 1 ? ADJACENT_REALS : APART_REALS;
}

INLINE void move_apart(traffic way, vreal *slot, real *at, const int64_t *starts, vreal scale) {
    if (way == GATHER) {
#define APART(lane) at[starts[LINE_OF(lane)]]
        *slot = (vreal){EACH_LANE(APART)};
        return;
    }
    const vreal value = *slot * scale;
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        APART(lane) = value[lane];
}

INLINE vreal load_apart(const real *at, const int64_t *starts) {
    vreal128 pieces[LANES / PIECE];
    UNROLL
    for (int piece = 0; piece < LANES / PIECE; piece++)
        pieces[piece] = load_pairs(at, starts + piece * (PIECE / 2));
    return join_pieces(pieces);
}

INLINE void store_apart(real *at, const int64_t *starts, vreal value) {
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

INLINE void move_element(traffic way, spacing kind, vreal *re, vreal *im, real *at, int64_t imag,
                         const int64_t *starts, bundle scales) {
    if (kind == APART_REALS) {
        move_apart(way, re, at, starts, scales.re);
        move_apart(way, im, at + imag, starts, scales.im);
    } else if (way == GATHER) {
        const real *first = at + starts[0];
        const bundle value =
            kind == ADJACENT_COMPLEX ? load_complex(first)
            : kind == APART_COMPLEX
                ? part(load_apart(at, starts), load_apart(at, starts + LANES / 2))
                : (bundle){to_lane_order(load(first)), to_lane_order(load(first + imag))};
        *re = value.re;
        *im = value.im;
    } else {
        const bundle value = {*re * scales.re, *im * scales.im};
        if (kind == ADJACENT_COMPLEX) {
            store_complex(at + starts[0], value);
        } else if (kind == APART_COMPLEX) {
            store_apart(at, starts, SHUFFLE(value.re, value.im, MIX_LOW));
            store_apart(at, starts + LANES / 2, SHUFFLE(value.re, value.im, MIX_HIGH));
        } else {
            store(at + starts[0], to_line_order(value.re));
            store(at + starts[0] + imag, to_line_order(value.im));
        }
    }
}

/* The address may lie outside the tensor, so it is not formed as a pointer. */
INLINE void prefetch(const real *base, int64_t offset) {
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)offset * sizeof(real)));
}

INLINE void prefetch_element(spacing kind, const real *at, int64_t ahead, int64_t imag,
                             const int64_t *starts) {

    if (kind == ADJACENT_COMPLEX) {
        UNROLL
        for (int i = 0; i < 2 * LANES; i += LINE_REALS)
            prefetch(at, ahead + starts[0] + i);
        prefetch(at, ahead + starts[0] + 2 * LANES - 1);
        return;
    }
    UNROLL
    for (int line = 0; line < LANES; line += kind == ADJACENT_REALS ? LANES - 1 : 1) {
        prefetch(at, ahead + starts[line]);
        if (kind != APART_COMPLEX)
            prefetch(at, ahead + starts[line] + imag);
    }
}

INLINE void move_elements(traffic way, spacing kind, vreal *slots_at, const fft_port *port,
                          const int64_t *line_starts, int64_t begin, int64_t end, bundle scales) {
    const int64_t step = port->step, imag = port->imag, ahead = port->far ? ROWS_AHEAD * step : 0;
    const uint32_t *slots = port->slots;
    real *data = port->data;
    int64_t starts[LANES]; /* a copy that no store can alias */
    UNROLL
    for (int line = 0; line < LANES; line++)
        starts[line] = line_starts[line];
    for (int64_t j = begin; j < end; j++) {

        if (ahead)
            prefetch_element(kind, data + j * step, ahead, imag, starts);
        move_element(way, kind, slots_at + slots[2 * j], slots_at + slots[2 * j + 1],
                     data + j * step, imag, starts, scales);
    }
}

/* Any layout. Far columns go across the whole tile every few rows. */
INLINE void move_columns(traffic way, const fft_tile *tile, const fft_port *port, bundle scales) {
    const int groups = tile->groups;
    const int64_t count = port->reals / 2, rows = port->far ? FAR_ROWS_AT_ONCE : ROWS_AT_ONCE;
    for (int64_t begin = 0; begin < count; begin += rows) {
        const int64_t end = om_min(begin + rows, count);
        for (int group = 0; group < groups; group++) {
            vreal *x = group_of(tile, group);
            const int64_t *starts = port->starts + group * LANES;
            const spacing kind = spacing_of(port, group);
            om_fft_tick(&tile->aids->ahead, end - begin);
            if (kind == ADJACENT_COMPLEX)
                move_elements(way, ADJACENT_COMPLEX, x, port, starts, begin, end, scales);
            else if (kind == ADJACENT_REALS)
                move_elements(way, ADJACENT_REALS, x, port, starts, begin, end, scales);
            else if (kind == APART_COMPLEX)
                move_elements(way, APART_COMPLEX, x, port, starts, begin, end, scales);
            else
                move_elements(way, APART_REALS, x, port, starts, begin, end, scales);
        }
    }
    for (int group = 0; port->reals % 2 && group < groups; group++)
        move_apart(way, group_of(tile, group) + port->slots[2 * count],
                   (real *)port->data + count * port->step, port->starts + group * LANES,
                   scales.re);
}

/* Contiguous lines, a square at a time. The last square steps back to be full; it starts at an odd
 * real only in a real line, whose two scales are equal. */
INLINE void move_squares(traffic way, vreal *x, const uint32_t *slots, real *const lines[LANES],
                         int64_t reals, bundle scales, fft_ahead *ahead) {
    for (int64_t next = 0; next < reals; next += LANES) {
        const int64_t i = om_min(next, reals - LANES);
        vreal square[LANES];
        om_fft_tick(ahead, LANES / 2);
        UNROLL
        for (int k = 0; k < LANES; k++)
            square[k] = way == GATHER ? load(lines[k] + i)
                                      : x[slots[i + k]] * (k % 2 ? scales.im : scales.re);
        transpose(square);
        UNROLL
        for (int k = 0; k < LANES; k++) {
            if (way == GATHER)
                x[slots[i + k]] = square[k];
            else
                store(lines[k] + i, square[k]);
        }
    }
}

INLINE void move_tile(traffic way, const fft_tile *tile, const fft_port *port) {
    if (!has_rows(port)) {
        move_columns(way, tile, port, scales_of(port));
        return;
    }
    for (int group = 0; group < tile->groups; group++) {
        real *lines[LANES];
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            lines[lane] = (real *)port->data + port->starts[group * LANES + LINE_OF(lane)];
        move_squares(way, group_of(tile, group), port->slots, lines, port->reals, scales_of(port),
                     &tile->aids->ahead);
    }
}

static void gather(const fft_tile *tile, const fft_port *port) {
    move_tile(GATHER, tile, port);
}

#endif
