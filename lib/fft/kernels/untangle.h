/* The real FFT of contiguous lines of even length n = 2 m. real.h derives the formulas. There the
 * lanes hold different lines; here they hold consecutive bins k of one line.
 *
 * Read as complex numbers, the line is z[j] = x[2 j] + i x[2 j + 1]. Let Z be the FFT of z, and let
 * w be exp(-2 pi i / n) for a forward transform and exp(2 pi i / n) for an inverse one. Then one
 * formula serves both ways, for k from 1 to m / 2:
 *
 *     even   =  in[k] + conj in[m - k]
 *     odd    = (in[k] - conj in[m - k]) T[k]
 *     out[k] = h even + odd                     out[m - k] = conj(h even - odd)
 *
 *     from reals:   in = Z,   h = 1/2,   T[k] = -i h w^k,   out = X
 *     to reals:     in = X,   h = 1,     T[k] =  i w^k,     out = the sequence whose FFT is z
 *
 * Two vectors move inwards from the ends, and the upper one is loaded and stored in reverse:
 *
 *     low    k     k+1     k+2     k+3     ->
 *     high   m-k   m-k-1   m-k-2   m-k-3   <-
 *
 * passes/by_line.c runs the complex FFT before or after this step. */
#ifndef OM_FFT_KERNELS_UNTANGLE_H
#define OM_FFT_KERNELS_UNTANGLE_H

#include "fft/kernels/strips.h"
#include "fft/kernels/vreal.h"
#include "simd/pairs.h"

typedef struct bin_pair {
    vreal low, high;
} bin_pair;

/* The two results, from bin k upwards and from bin m - k downwards. `high` is still conjugated. */
INLINE bin_pair untangled(int count, const real *from, const real *twiddles, real h, int64_t m,
                          int64_t k) {
    const vreal low = load_some_pairs(count, from + 2 * k);
    const vreal high = reversed(load_some_pairs(count, from + 2 * (m - k - count + 1)));
    const vreal even = multiply_add(alternating(1, -1), high, low);
    const vreal odd =
        times_pairs(multiply_add(alternating(1, -1), -high, low), count, twiddles + 2 * (k - 1));
    return (bin_pair){multiply_add(even, splat(h), odd), multiply_add(even, splat(h), -odd)};
}

/* The upper half of a full spectrum follows from X[n - k] = conj X[k]. */
INLINE void store_pair(int count, bool mirrors, real *to, int64_t m, int64_t k, bin_pair bins) {
    const int64_t down = m - k - count + 1;
    store_some_pairs(count, to + 2 * k, bins.low);
    store_some_pairs(count, to + 2 * down, flip_sign(reversed(bins.high), alternating(1, -1)));
    if (mirrors) {
        store_some_pairs(count, to + 2 * (m + down),
                         flip_sign(reversed(bins.low), alternating(1, -1)));
        store_some_pairs(count, to + 2 * (m + k), bins.high);
    }
}

/* Bins 0 and m are real: Z[0] = (X[0] + X[m]) + i (X[0] - X[m]), and X[0], X[m] = Re Z[0] +- Im
 * Z[0]. */
INLINE void untangle_ends(const fft_untangling *step, real *to, const real *from,
                          const real *last) {
    const real a = from[0], b = step->to_real ? last[0] : from[1];
    if (step->to_real) {
        to[0] = a + b;
        to[1] = a - b;
    } else {
        to[0] = a + b;
        to[2 * step->m] = a - b;
        to[1] = to[2 * step->m + 1] = 0;
    }
}

/* The last vector overlaps the one before it so as to be full. It is loaded first and stored last,
 * so the step can work in place. A range shorter than a vector uses the same formula on one bin at
 * a time, so that no result depends on where a range ends. */
static void untangle(const fft_untangling *step, void *out, const void *in, const void *last,
                     int64_t lines, fft_range range) {
    OM_ASSERT(0 <= range.first && range.first + range.count <= step->m / 2);
    const int64_t m = step->m, begin = range.first + 1, end = begin + range.count;
    const bool mirrors = step->mirrors;
    const real *twiddles = step->twiddles, h = step->to_real ? 1 : 0.5;
    for (int64_t line = 0; line < lines; line++) {
        const real *from = (const real *)in + line * step->in_gap;
        real *to = (real *)out + line * step->out_gap;
        if (range.count >= PAIRS) {
            const bin_pair middle = untangled(PAIRS, from, twiddles, h, m, end - PAIRS);
            for (int64_t k = begin; k < end - PAIRS; k += PAIRS)
                store_pair(PAIRS, mirrors, to, m, k, untangled(PAIRS, from, twiddles, h, m, k));
            store_pair(PAIRS, mirrors, to, m, end - PAIRS, middle);
        } else {
            for (int64_t k = begin; k < end; k++)
                store_pair(1, mirrors, to, m, k, untangled(1, from, twiddles, h, m, k));
        }
        if (range.first == 0)
            untangle_ends(step, to, from, (const real *)last + line * step->last_gap);
    }
}

#endif
