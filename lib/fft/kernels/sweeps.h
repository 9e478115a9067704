/* Single passes over complex numbers as the caller stores them. */
#ifndef OM_FFT_SWEEPS_H
#define OM_FFT_SWEEPS_H

#include "fft/kernels/butterfly.h"
#include "fft/kernels/stream.h"

/* The LANES complex numbers that end with the one at `last`, last first. */
INLINE bundle load_backwards(const real *last) {
    return part(reversed(load(last + 2 - LANES)), reversed(load(last + 2 - 2 * LANES)));
}

INLINE void store_backwards(real *last, bundle value) {
    store(last + 2 - LANES, reversed(SHUFFLE(value.re, value.im, MIX_LOW)));
    store(last + 2 - 2 * LANES, reversed(SHUFFLE(value.re, value.im, MIX_HIGH)));
}

INLINE void untangle_pair(bundle *low, bundle *high, bundle twiddle) {
    const bundle even = {low->re + high->re, low->im - high->im};
    const bundle odd = times((bundle){low->re - high->re, low->im + high->im}, twiddle);
    *low = plus(even, odd);
    *high = (bundle){even.re - odd.re, odd.im - even.im};
}

INLINE bundle splat_complex(const real *from) {
    return (bundle){splat(from[0]), splat(from[1])};
}

INLINE void store_first(real *to, bundle value) {
    to[0] = value.re[0];
    to[1] = value.im[0];
}

/* Tails use the vector formula too, so that no result depends on where a range ends. */
static void untangle(const fft_folding *folding, void *out, const void *in, int64_t begin,
                     int64_t end) {
    const int64_t m = folding->m;
    real *to = out;
    const real *from = in, *factors = folding->twiddles;
    int64_t k = begin;
    for (; k + LANES <= end; k += LANES) {
        bundle low = load_complex(from + 2 * k), high = load_backwards(from + 2 * (m - k));
        untangle_pair(&low, &high, load_complex(factors + 2 * k));
        store_complex(to + 2 * k, low);
        store_backwards(to + 2 * (m - k), high);
    }
    for (; k < end; k++) {
        bundle low = splat_complex(from + 2 * k), high = splat_complex(from + 2 * (m - k));
        untangle_pair(&low, &high, splat_complex(factors + 2 * k));
        store_first(to + 2 * k, low);
        store_first(to + 2 * (m - k), high);
    }
}

/* Bins k + m t and their mirror images, for a vector of k. The steps are those of a recipe. */
INLINE void fold_vector(int fold, const fft_folding *folding, real *bins, real *sequences,
                        int64_t k) {
    const int pairs = (fold + 1) / 2;
    const int64_t m = folding->m, pitch = folding->pitch, count = m / 2 + 1;
    const real *twiddles = folding->twiddles, sign = folding->inverse ? -1 : 1;
    const bool from_real = folding->form == FFT_FROM_REAL;
    bundle y[FFT_MAX_RADIX] = {0};
    const legs all = {PLAIN, y, 1, NULL, NULL};
    if (from_real) {
        UNROLL
        for (int pair = 0; pair < pairs; pair++)
            part_pair(y + 2 * pair, load_complex(sequences + 2 * (pair * pitch + k)),
                      load_backwards(sequences + 2 * (pair * pitch + m - k)));
    } else {
        UNROLL
        for (int leg = 0; leg < fold; leg++) {
            y[leg] = leg < pairs ? load_complex(bins + 2 * (leg * m + k))
                                 : load_backwards(bins + 2 * ((fold - leg) * m - k));
            y[leg].im *= leg < pairs ? sign : -sign;
        }
        butterfly(fold, all, all);
    }
    UNROLL
    for (int leg = 1; leg < fold; leg++)
        y[leg] = times(y[leg], load_complex(twiddles + 2 * ((leg - 1) * count + k)));
    if (from_real) {
        butterfly(fold, all, all);
        UNROLL
        for (int leg = 0; leg < fold; leg++) {
            y[leg].im *= leg < pairs ? sign : -sign;
            if (leg < pairs)
                store_complex(bins + 2 * (leg * m + k), y[leg]);
            else
                store_backwards(bins + 2 * ((fold - leg) * m - k), y[leg]);
        }
    } else {
        UNROLL
        for (int pair = 0; pair < pairs; pair++) {
            const bundle a = y[2 * pair], b = y[2 * pair + 1];
            store_complex(sequences + 2 * (pair * pitch + k), plus_i(a, b));
            store_backwards(sequences + 2 * (pair * pitch + m - k), conjugated(minus_i(a, b)));
        }
    }
}

/* The range that ends the line also takes a last vector, which steps back to be full. */
static void fold_line(const fft_folding *folding, void *bins, void *sequences, int64_t begin,
                      int64_t end) {
    const int64_t count = folding->m / 2 + 1, stop = end == count / LANES ? count : end * LANES;
    for (int64_t k = begin * LANES; k < stop; k += LANES) {
        switch (folding->fold) {
#define ODD_FOLD_CASE(fold)                                                    \
    case fold:                                                                 \
        fold_vector(fold, folding, bins, sequences, om_min(k, count - LANES)); \
        break;
            FFT_ODD_FOLDS(ODD_FOLD_CASE)
        }
    }
}

static void multiply(void *out, const void *in, const void *factors, int64_t count) {
    real *to = out;
    const real *a = in, *b = factors;
    int64_t i = 0;
    for (; i + 2 * LANES <= 2 * count; i += 2 * LANES)
        store_complex(to + i, times(load_complex(a + i), load_complex(b + i)));
    for (; i < 2 * count; i += 2)
        store_first(to + i, times(splat_complex(a + i), splat_complex(b + i)));
}

INLINE void conjugate_each(real *to, int64_t out_step, const real *from, int64_t in_step,
                           int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; i++) {
        to[i * out_step] = from[i * in_step];
        to[i * out_step + 1] = -from[i * in_step + 1];
    }
}

static void conjugate(void *out, int64_t out_step, const void *in, int64_t in_step, int64_t count,
                      bool streams) {
#define IMAG_SIGN(lane) ((lane) % 2 ? -(real)0 : 0)
    const vreal signs = {EACH_LANE(IMAG_SIGN)};
    real *to = out;
    const real *from = in;
    int64_t begin = 0, end = 0; /* the part done by vectors */
    if (out_step == 2 && om_abs(in_step) == 2) {
        streams &= count >= 4 * LINE_REALS && misalignment(to) % 2 == 0;
        begin = streams ? (-misalignment(to) & (LINE_REALS - 1)) / 2 : 0;
        end = begin + ((count - begin) & -(streams ? LINE_REALS / 2 : LANES / 2));
    }
    conjugate_each(to, out_step, from, in_step, 0, begin);
    for (int64_t i = begin; i < end; i += LANES / 2) {
        const vreal value =
            in_step > 0 ? load(from + 2 * i) : reversed(load(from - 2 * i + 2 - LANES));
        write_vector(streams, to + 2 * i, flip_sign(value, signs));
    }
    conjugate_each(to, out_step, from, in_step, end, count);
}

static void copy(void *out, int64_t out_step, int64_t out_imag, const void *in, int64_t in_step,
                 int64_t in_imag, int64_t reals) {
    real *to = out;
    const real *from = in;
    const int64_t count = reals / 2;
    if (out_imag != 1 || in_imag != 1) {
        for (int64_t i = 0; i < count; i++) {
            to[i * out_step] = from[i * in_step];
            to[i * out_step + out_imag] = from[i * in_step + in_imag];
        }
    } else if (out_step != 2 || in_step != 2) {
        for (int64_t i = 0; i < count; i++)
            memcpy(to + i * out_step, from + i * in_step, 2 * sizeof(real));
    } else {
        memcpy(to, from, (size_t)count * 2 * sizeof(real));
    }
    if (reals % 2)
        to[count * out_step] = from[count * in_step];
}

#endif
