/* Single passes over complex numbers as the caller stores them. */
#ifndef OM_FFT_SWEEPS_H
#define OM_FFT_SWEEPS_H

#include "fft/kernels/bundle.h"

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
static void untangle(void *out, const void *in, const void *twiddles, int64_t m, int64_t begin,
                     int64_t end) {
    real *to = out;
    const real *from = in, *factors = twiddles;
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

static void multiply(void *out, const void *in, const void *factors, int64_t count) {
    real *to = out;
    const real *a = in, *b = factors;
    int64_t i = 0;
    for (; i + 2 * LANES <= 2 * count; i += 2 * LANES)
        store_complex(to + i, times(load_complex(a + i), load_complex(b + i)));
    for (; i < 2 * count; i += 2)
        store_first(to + i, times(splat_complex(a + i), splat_complex(b + i)));
}

static void conjugate(void *out, int64_t out_step, const void *in, int64_t in_step, int64_t count) {
#define IMAG_SIGN(lane) ((lane) % 2 ? -(real)0 : 0)
    const vreal signs = {EACH_LANE(IMAG_SIGN)};
    real *to = out;
    const real *from = in;
    int64_t i = 0;
    if (out_step == 2 && om_abs(in_step) == 2) {
        for (; i + LANES / 2 <= count; i += LANES / 2) {
            const vreal value =
                in_step > 0 ? load(from + 2 * i) : reversed(load(from - 2 * i + 2 - LANES));
            store(to + 2 * i, flip_sign(value, signs));
        }
    }
    for (; i < count; i++) {
        to[i * out_step] = from[i * in_step];
        to[i * out_step + 1] = -from[i * in_step + 1];
    }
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
