/* Evenly spaced complex lines that lie in cache, a group at a time. */
#ifndef OM_FFT_NEAR_KERNELS_H
#define OM_FFT_NEAR_KERNELS_H

#include "fft/kernels/split.h"

/* The last square steps back to be full. */
INLINE void move_rows(traffic way, const fft_near *near, real *first, bundle *x) {
    enum { WIDTH = LANES / 2 };
    const int64_t length = near->matrix.chain->length;
    const int64_t gap = way == GATHER ? near->in_gap : near->out_gap;
    const uint32_t *places = near->places;
    const real scale = (real)near->scale;
    for (int64_t next = 0; next < length; next += WIDTH) {
        const int64_t j = om_min(next, length - WIDTH);
        real *at = first + 2 * j;
        vreal square[LANES];
        UNROLL
        for (int k = 0; k < LANES; k++) {
            if (way == GATHER)
                square[k] = load(at + k * gap);
            else
                square[k] = (k % 2 ? x[places[j + k / 2]].im : x[places[j + k / 2]].re) * scale;
        }
        transpose(square);
        UNROLL
        for (int k = 0; k < LANES; k++) {
            if (way == SCATTER)
                store(at + k * gap, square[k]);
            else if (k % 2)
                x[j + k / 2].im = square[k];
            else
                x[j + k / 2].re = square[k];
        }
    }
}

INLINE void start_group(const fft_near *near, const real *from, bundle *x, fft_aids *aids) {
    const fft_columns *matrix = &near->matrix;
    if (near->places) {
        move_rows(GATHER, near, (real *)from, x);
        run_chain(matrix->chain, 0, DOWN, x, aids);
    } else {
        const vreal sign = splat(near->inverse ? -1 : 1);
        moves_of[matrix->leaf][GATHER](matrix, (real *)from, x, sign, sign);
        run_chain(matrix->chain, matrix->leaf > 1, UP, x, aids);
    }
}

INLINE void end_group(const fft_near *near, real *to, bundle *x) {
    if (near->places) {
        move_rows(SCATTER, near, to, x);
        return;
    }
    const vreal scale = splat((real)near->scale), imag_scale = near->inverse ? -scale : scale;
    const int64_t step = near->out_step;
    for (const bundle *end = x + near->matrix.chain->length; x < end; x++, to += step)
        store_complex(to, (bundle){x->re * scale, x->im * imag_scale});
}

/* A last group that steps back is read before the one that it overlaps is written. */
static void near_lines(const fft_near *near, void *out, const void *in, int64_t lines,
                       void *scratch) {
    const int64_t pitch = near->matrix.pitch;
    bundle *x = scratch;
    fft_aids aids;
    aids.spare = x + 2 * pitch;
    om_fft_ahead_idle(&aids.ahead);
    for (int64_t line = 0; line + LANES <= lines; line += LANES) {
        const int64_t left = lines - line - LANES, end = left < LANES ? left : 0;
        const int groups = end ? 2 : 1;
        for (int group = 0; group < groups; group++)
            start_group(near, (const real *)in + (line + group * end) * near->in_gap,
                        x + group * pitch, &aids);
        for (int group = 0; group < groups; group++)
            end_group(near, (real *)out + (line + group * end) * near->out_gap, x + group * pitch);
    }
}

#endif
