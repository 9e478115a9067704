/* The real FFT of a single line: the step between its spectrum X and the spectra of its packed
 * subsequences. real.h derives the formulas. There the lanes hold different lines; here they hold
 * consecutive bins k of one line, whose complex numbers are interleaved.
 *
 * A line x of even length n = 2 m is already packed: read as complex numbers, it is z[j] = x[2 j] +
 * i x[2 j + 1]. Let Z be the FFT of z, with Z[m] = Z[0], and let w be exp(-2 pi i / n) for a
 * forward transform and exp(2 pi i / n) for an inverse one. Then one formula serves both ways:
 *
 *     even   =  in[k] + conj in[m - k]
 *     odd    = (in[k] - conj in[m - k]) T[k]
 *     out[k] = even + odd                       out[m - k] = conj(even - odd)
 *
 *     from reals:   in = Z,   T[k] = -i w^k,   out = 2 X
 *     to reals:     in = X,   T[k] =  i w^k,   out = the sequence whose FFT is the packed line
 *
 * Two vectors move inwards from the ends, and the upper one is loaded and stored in reverse. With
 * four lanes:
 *
 *     low    k     k+1     k+2     k+3     ->
 *     high   m-k   m-k-1   m-k-2   m-k-3   <-
 *
 * passes/by_line.c runs the complex FFT before or after this step, and divides by the 2. */
#ifndef OM_FFT_KERNELS_REAL_LINE_H
#define OM_FFT_KERNELS_REAL_LINE_H

#include "fft/kernels/real.h"

INLINE void untangle_pair(vcomplex *low, vcomplex *high, vcomplex twiddle) {
    const vcomplex even = {low->re + high->re, low->im - high->im};
    const vcomplex odd = times((vcomplex){low->re - high->re, low->im + high->im}, twiddle);
    *low = plus(even, odd);
    *high = (vcomplex){even.re - odd.re, odd.im - even.im};
}

/* The tail uses the vector formula too, so that no result depends on where a range ends. */
static void untangle(const fft_real_step *real_step, void *out, const void *in, int64_t begin,
                     int64_t end) {
    OM_ASSERT(real_step->radix == 2);
    OM_ASSERT(0 <= begin && end <= real_step->m / 2 + 1);
    const int64_t m = real_step->m;
    real *to = out;
    const real *from = in, *factors = real_step->twiddles;
    int64_t k = begin;
    for (; k + LANES <= end; k += LANES) {
        vcomplex low = load_complex(from + 2 * k), high = load_backwards(from + 2 * (m - k));
        untangle_pair(&low, &high, load_complex(factors + 2 * k));
        store_complex(to + 2 * k, low);
        store_backwards(to + 2 * (m - k), high);
    }
    for (; k < end; k++) {
        vcomplex low = splat_complex(from + 2 * k), high = splat_complex(from + 2 * (m - k));
        untangle_pair(&low, &high, splat_complex(factors + 2 * k));
        store_first(to + 2 * k, low);
        store_first(to + 2 * (m - k), high);
    }
}

/* Steps 3 and 4 of real.h, or their reverse, for an odd radix and a vector of k. It converts
 * between elements k and m - k of the packed `sequences`, and the `bins` k + t m and their mirror
 * images. The sequences always get forward transforms, so an inverse transform conjugates the
 * bins. */
INLINE void odd_real_vector(int radix, const fft_real_step *real_step, real *bins, real *sequences,
                            int64_t k) {
    const int pairs = (radix + 1) / 2;
    const int64_t m = real_step->m, pitch = real_step->pitch, count = m / 2 + 1;
    const real *twiddles = real_step->twiddles, sign = real_step->inverse ? -1 : 1;
    const bool from_real = real_step->form == FFT_FROM_REAL;
    vcomplex y[FFT_MAX_RADIX] = {0};
    const legs all = {PLAIN, y, 1, NULL, NULL};
    if (from_real) {
        UNROLL
        for (int pair = 0; pair < pairs; pair++)
            separate_pair(y + 2 * pair, load_complex(sequences + 2 * (pair * pitch + k)),
                          load_backwards(sequences + 2 * (pair * pitch + m - k)));
    } else {
        UNROLL
        for (int t = 0; t < radix; t++) {
            y[t] = t < pairs ? load_complex(bins + 2 * (t * m + k))
                             : load_backwards(bins + 2 * ((radix - t) * m - k));
            y[t].im *= t < pairs ? sign : -sign;
        }
        butterfly(radix, all, all);
    }
    UNROLL
    for (int t = 1; t < radix; t++)
        y[t] = times(y[t], load_complex(twiddles + 2 * ((t - 1) * count + k)));
    if (from_real) {
        butterfly(radix, all, all);
        UNROLL
        for (int t = 0; t < radix; t++) {
            y[t].im *= t < pairs ? sign : -sign;
            if (t < pairs)
                store_complex(bins + 2 * (t * m + k), y[t]);
            else
                store_backwards(bins + 2 * ((radix - t) * m - k), y[t]);
        }
    } else {
        UNROLL
        for (int pair = 0; pair < pairs; pair++) {
            const vcomplex a = y[2 * pair], b = y[2 * pair + 1];
            store_complex(sequences + 2 * (pair * pitch + k), plus_i(a, b));
            store_backwards(sequences + 2 * (pair * pitch + m - k), conjugated(minus_i(a, b)));
        }
    }
}

/* The range that ends the line also takes the remaining k, as a full vector that overlaps the one
 * before it. */
static void odd_real_step(const fft_real_step *real_step, void *bins, void *sequences,
                          int64_t begin, int64_t end) {
    OM_ASSERT(real_step->radix % 2 == 1 && real_step->radix <= FFT_MAX_REAL_RADIX);
    OM_ASSERT(real_step->m / 2 + 1 >= LANES && end * LANES <= real_step->m / 2 + 1);
    OM_ASSERT(bins != sequences);
    const int64_t count = real_step->m / 2 + 1, stop = end == count / LANES ? count : end * LANES;
    for (int64_t k = begin * LANES; k < stop; k += LANES) {
        switch (real_step->radix) {
#define ODD_RADIX_CASE(radix)                                                         \
    case radix:                                                                       \
        odd_real_vector(radix, real_step, bins, sequences, om_min(k, count - LANES)); \
        break;
            FFT_ODD_REAL_RADICES(ODD_RADIX_CASE)
        }
    }
}

#endif
