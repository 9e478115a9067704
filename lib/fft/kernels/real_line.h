/* The real FFT of a single line of odd length: the step between its spectrum and the spectra of its
 * packed subsequences. real.h derives the formulas. There the lanes hold different lines; here they
 * hold consecutive bins k of one line, whose complex numbers are interleaved. */
#ifndef OM_FFT_KERNELS_REAL_LINE_H
#define OM_FFT_KERNELS_REAL_LINE_H

#include "fft/kernels/real.h"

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
