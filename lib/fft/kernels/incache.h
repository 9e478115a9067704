/* Transforms evenly spaced complex rows that lie in cache, a group at a time and without a tile's
 * tables. */
#ifndef OM_FFT_KERNELS_INCACHE_H
#define OM_FFT_KERNELS_INCACHE_H

#include "fft/kernels/gather_scatter.h"
#include "fft/kernels/stages.h"

/* Transposes between rows and a group, a square at a time. The last square overlaps the one before
 * it so as to be full. */
INLINE void move_rows(transfer direction, const fft_incache *incache, real *first, vcomplex *x,
                      real scale) {
    enum { WIDTH = LANES / 2 }; /* complex numbers per row of a square */
    const int64_t length = incache->stages->length;
    const int64_t gap = direction == GATHER ? incache->in_gap : incache->out_gap;
    const uint32_t *positions = incache->positions;
    uintptr_t ahead =
        incache->prefetches ? (uintptr_t)first + (uintptr_t)(LANES * gap) * sizeof(real) : 0;
    for (int64_t next = 0; next < length; next += WIDTH) {
        const int64_t j = om_min(next, length - WIDTH);
        real *at = first + 2 * j;
        vreal square[LANES];
        prefetch_next(&ahead, LANES * VEC_BYTES);
        UNROLL
        for (int k = 0; k < LANES; k++) {
            if (direction == GATHER)
                square[k] = load(at + k * gap) * scale;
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

/* Lines that are left over form a last group, which starts `extra` lines after the last full one
 * and overlaps it. Both are read before either is written, so the transform may be in place. */
static void incache_lines(const fft_incache *incache, void *out, const void *in, int64_t lines,
                          fft_scales scales, void *scratch) {
    OM_ASSERT(lines >= LANES);
    OM_ASSERT(2 * incache->stages->length >= LANES);
    const int64_t pitch = incache->stages->length | 1;
    vcomplex *x = scratch;
    fft_context context;
    om_fft_start_context(&context, x + 2 * pitch);
    for (int64_t line = 0; line + LANES <= lines; line += LANES) {
        const int64_t left = lines - line - LANES, extra = left < LANES ? left : 0;
        const int groups = extra ? 2 : 1;
        for (int group = 0; group < groups; group++) {
            move_rows(GATHER, incache, (real *)in + (line + group * extra) * incache->in_gap,
                      x + group * pitch, (real)scales.in);
            run_stages(incache->stages, x + group * pitch, &context);
        }
        for (int group = 0; group < groups; group++)
            move_rows(SCATTER, incache, (real *)out + (line + group * extra) * incache->out_gap,
                      x + group * pitch, (real)scales.out);
    }
}

#endif
