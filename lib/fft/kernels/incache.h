/* Transforms evenly spaced complex lines that lie in cache, a group at a time and without a tile's
 * tables. Rows are transposed into the group. Columns are read by the leaf butterflies, as in
 * four_step.h. */
#ifndef OM_FFT_KERNELS_INCACHE_H
#define OM_FFT_KERNELS_INCACHE_H

#include "fft/kernels/four_step.h"

/* Transposes between rows and a group, a square at a time. The last square overlaps the one before
 * it so as to be full. */
INLINE void move_rows(transfer direction, const fft_incache *incache, real *first, vcomplex *x) {
    enum { WIDTH = LANES / 2 }; /* complex numbers per row of a square */
    const int64_t length = incache->matrix.stages->length;
    const int64_t gap = direction == GATHER ? incache->in_gap : incache->out_gap;
    const uint32_t *positions = incache->positions;
    const real scale = (real)incache->scale;
    for (int64_t next = 0; next < length; next += WIDTH) {
        const int64_t j = om_min(next, length - WIDTH);
        real *at = first + 2 * j;
        vreal square[LANES];
        UNROLL
        for (int k = 0; k < LANES; k++) {
            if (direction == GATHER)
                square[k] = load(at + k * gap);
            else
                square[k] =
                    (k % 2 ? x[positions[j + k / 2]].im : x[positions[j + k / 2]].re) * scale;
        }
        transpose(square);
        UNROLL
        for (int k = 0; k < LANES; k++) {
            if (direction == SCATTER)
                store(at + k * gap, square[k]);
            else if (k % 2)
                x[j + k / 2].im = square[k];
            else
                x[j + k / 2].re = square[k];
        }
    }
}

INLINE void load_and_transform(const fft_incache *incache, const real *from, vcomplex *x,
                               fft_context *context) {
    const fft_columns *matrix = &incache->matrix;
    if (incache->positions) {
        move_rows(GATHER, incache, (real *)from, x);
        run_stages(matrix->stages, 0, DIF, x, context);
    } else {
        const real sign = incache->inverse ? -1 : 1;
        moves_of[matrix->leaf_radix][GATHER](matrix, (real *)from, x, sign, sign);
        run_stages(matrix->stages, matrix->leaf_radix > 1, DIT, x, context);
    }
}

INLINE void store_group(const fft_incache *incache, real *to, vcomplex *x) {
    if (incache->positions) {
        move_rows(SCATTER, incache, to, x);
        return;
    }
    const vreal scale = splat((real)incache->scale), imag_scale = incache->inverse ? -scale : scale;
    const int64_t step = incache->out_step;
    for (const vcomplex *end = x + incache->matrix.stages->length; x < end; x++, to += step)
        store_complex(to, (vcomplex){x->re * scale, x->im * imag_scale});
}

/* Lines that are left over form a last group, which starts `extra` lines after the last full one
 * and overlaps it. Both are read before either is written, so the transform may be in place. */
static void incache_lines(const fft_incache *incache, void *out, const void *in, int64_t lines,
                          void *scratch) {
    OM_ASSERT(lines >= LANES);
    OM_ASSERT(incache->positions ? 2 * incache->matrix.stages->length >= LANES
                                 : incache->in_gap == 2 && incache->out_gap == 2);
    const int64_t pitch = incache->matrix.pitch;
    vcomplex *x = scratch;
    fft_context context;
    context.rader_scratch = x + 2 * pitch;
    om_fft_prefetch_nothing(&context.prefetcher);
    for (int64_t line = 0; line + LANES <= lines; line += LANES) {
        const int64_t left = lines - line - LANES, extra = left < LANES ? left : 0;
        const int groups = extra ? 2 : 1;
        for (int group = 0; group < groups; group++)
            load_and_transform(incache, (const real *)in + (line + group * extra) * incache->in_gap,
                               x + group * pitch, &context);
        for (int group = 0; group < groups; group++)
            store_group(incache, (real *)out + (line + group * extra) * incache->out_gap,
                        x + group * pitch);
    }
}

#endif
