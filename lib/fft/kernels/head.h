/* The head of a line: a first stage that makes a strip out of a single line of length n = R * M.
 * Its lanes hold consecutive butterflies j. It then transposes, so that the R outputs of each
 * butterfly become a row:
 *
 *     y[j][k] = w_n^(j k) * sum over q of w_R^(q k) x[j + q M]
 *
 * That is a strip of M rows and R columns. Transforming it gives X[k + R l] in row l and column k,
 * which is the spectrum in its natural order. It is the four-step method with a first step of one
 * butterfly, which stays in registers. */
#ifndef OM_FFT_KERNELS_HEAD_H
#define OM_FFT_KERNELS_HEAD_H

#include "fft/kernels/sweeps.h"
#include "fft/kernels/transposition.h"

/* One vector of butterflies, into the rows from `to` on. */
INLINE void head_butterfly(int radix, legs from, const vcomplex *factors, vcomplex *to,
                           int64_t pitch) {
    vcomplex y[FFT_MAX_HEAD_RADIX];
    butterfly(radix, from, (legs){TWIDDLED_BY_LANE, y, 1, (const real *)factors, NULL});
    UNROLL
    for (int k = 0; k < radix; k += LANES)
        store_transposed(false, to + k / LANES * pitch, y + om_min(k, radix - LANES));
}

/* The lines follow one another in each group of the tile. The last vector of j overlaps the one
 * before it so as to be full. The twiddle factors are [vector of j][k - 1] vcomplex. */
INLINE void enter_lines(int radix, const fft_entry *head, const fft_strip *strip, const real *in,
                        int64_t lines) {
    OM_ASSERT(head->span >= LANES && strip->width == radix);
    const int64_t span = head->span, pitch = strip->pitch;
    const uintptr_t first = (uintptr_t)in;
    vcomplex room;
    const vcomplex *scales = leg_scales(&room, strip->scales.in, strip->conjugates);
    for (vcomplex *x = strip->tile; lines > 0; lines--, in += head->step, x += span) {
        const vcomplex *factors = head->twiddles;
        uintptr_t ahead = strip->next_in ? strip->next_in + ((uintptr_t)in - first) : 0;
        for (int64_t next = 0; next < span; next += LANES, factors += radix - 1) {
            const int64_t j = om_min(next, span - LANES);
            prefetch_next(&ahead, radix * 2 * VEC_BYTES);
            head_butterfly(radix, interleaved_legs(in + 2 * j, 2 * span, scales), factors, x + j,
                           pitch);
        }
    }
}

/* A head needs as many legs as a vector has lanes. */
#define HAS_HEAD(radix) HAS_LEGS(radix, LANES)

#define DEFINE_HEAD(radix)                                                                  \
    static void head_##radix(const fft_entry *head, const fft_strip *strip, const void *in, \
                             int64_t lines) {                                               \
        if (HAS_HEAD(radix))                                                                \
            enter_lines(radix, head, strip, in, lines);                                     \
    }
FFT_HEAD_RADICES(DEFINE_HEAD)

#endif
