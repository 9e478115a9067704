/* Butterflies: forward DFTs of length 2 to 16, with a separate transform in each lane. The radix is
 * always a constant, so the compiler unrolls this one source into straight-line code for each.
 *
 * A butterfly's inputs and outputs are called its legs. */
#ifndef OM_FFT_KERNELS_BUTTERFLY_H
#define OM_FFT_KERNELS_BUTTERFLY_H

#include "fft/kernels/vcomplex.h"

/* circle[n][k] holds the cosine and sine of 2 pi k / n: over half a turn for odd n, and over a
 * quarter for n = 16. Symmetry gives the rest. */
static const double circle[FFT_MAX_RADIX + 1][5][2] = {
    [3] = {{1, 0}, {-0.5, 0.8660254037844386}},
    [5] = {{1, 0},
           {0.30901699437494745, 0.9510565162951535},
           {-0.8090169943749475, 0.5877852522924731}},
    [7] = {{1, 0},
           {0.6234898018587335, 0.7818314824680298},
           {-0.2225209339563144, 0.9749279121818236},
           {-0.9009688679024191, 0.4338837391175581}},
    [9] = {{1, 0},
           {0.766044443118978, 0.6427876096865394},
           {0.17364817766693036, 0.984807753012208},
           {-0.5, 0.8660254037844386},
           {-0.9396926207859084, 0.3420201433256687}},
    [16] = {{1, 0},
            {0.9238795325112867, 0.3826834323650898},
            {0.7071067811865476, 0.7071067811865476},
            {0.3826834323650898, 0.9238795325112867}},
};

INLINE double cosine(int k, int odd) {
    return circle[odd][2 * (k % odd) < odd ? k % odd : odd - k % odd][0];
}

INLINE double sine(int k, int odd) {
    return 2 * (k % odd) < odd ? circle[odd][k % odd][1] : -circle[odd][odd - k % odd][1];
}

/* a * exp(-2 pi i k / n), for n odd or 16. For 16, the low two bits of k give an angle below a
 * quarter turn, bit 2 a factor of -i, and bit 3 a factor of -1. */
INLINE vcomplex rotated(vcomplex a, int k, int n) {
    if (k == 0)
        return a;
    if (n % 2)
        return times(a, (vcomplex){splat((real)cosine(k, n)), splat((real)-sine(k, n))});
    const vreal c = splat((real)circle[n][k % 4][0]), s = splat((real)circle[n][k % 4][1]);
    if (k % 2)
        a = times(a, (vcomplex){c, -s});
    else if (k % 4)
        a = (vcomplex){(a.re + a.im) * c, (a.im - a.re) * c};
    if (k & 4)
        a = (vcomplex){a.im, -a.re};
    return k & 8 ? (vcomplex){-a.re, -a.im} : a;
}

/* What happens to a leg as it is loaded or stored. The kind is always a constant. */
typedef enum leg_kind {
    PLAIN,
    TWIDDLED,    /* leg q is multiplied by factors[q - 1], and leg 0 by nothing */
    WEIGHTED,    /* leg q is multiplied by factors[q] */
    INTERLEAVED, /* in the caller's memory; each part is multiplied by that of `scales` */
} leg_kind;

typedef struct legs {
    leg_kind kind;
    void *at;
    int64_t step; /* from leg to leg: in vcomplex, or in reals if INTERLEAVED */
    const real *factors;
    const vcomplex *scales;
} legs;

/* An INTERLEAVED load scales only the imaginary part, by 1 or -1, to conjugate it or not. */
INLINE vcomplex load_leg(legs from, int leg) {
    if (from.kind == INTERLEAVED) {
        const vcomplex value = load_complex((const real *)from.at + leg * from.step);
        return (vcomplex){value.re, value.im * from.scales->im};
    }
    const vcomplex *at = (const vcomplex *)from.at + leg * from.step;
    const vcomplex value = {at->re, at->im};
    if (from.kind == WEIGHTED)
        return times_scalar(value, from.factors + 2 * leg);
    return from.kind == TWIDDLED && leg ? times_scalar(value, from.factors + 2 * (leg - 1)) : value;
}

INLINE void store_leg(legs to, int leg, vcomplex value) {
    if (to.kind == INTERLEAVED) {
        store_complex((real *)to.at + leg * to.step,
                      (vcomplex){value.re * to.scales->re, value.im * to.scales->im});
        return;
    }
    if (to.kind == TWIDDLED && leg)
        value = times_scalar(value, to.factors + 2 * (leg - 1));
    vcomplex *at = (vcomplex *)to.at + leg * to.step;
    at->re = value.re;
    at->im = value.im;
}

/* A DFT of odd length. Outputs k and n - k share their sums, which halves the multiplications. With
 * j from 1 to n / 2:
 *
 *     even = x[0] + sum of cos(2 pi j k / n) (x[j] + x[n - j])
 *     odd  =        sum of sin(2 pi j k / n) (x[j] - x[n - j])
 *     X[k] = even - i odd            X[n - k] = even + i odd
 */
INLINE void transform_odd(int n, vcomplex *x) {
    vcomplex sums[FFT_MAX_RADIX / 2], differences[FFT_MAX_RADIX / 2];
    const vcomplex first = x[0];
    UNROLL
    for (int j = 1; j <= n / 2; j++) {
        sums[j] = plus(x[j], x[n - j]);
        differences[j] = minus(x[j], x[n - j]);
        x[0] = plus(x[0], sums[j]);
    }
    UNROLL
    for (int k = 1; k <= n / 2; k++) {
        vcomplex even = plus_scaled(first, (real)cosine(k, n), sums[1]);
        vcomplex odd = {differences[1].re * (real)sine(k, n), differences[1].im * (real)sine(k, n)};
        UNROLL
        for (int j = 2; j <= n / 2; j++) {
            even = plus_scaled(even, (real)cosine(j * k, n), sums[j]);
            /* Negating the product instead of the sine halves the constants held in registers. */
            odd = sine(j * k, n) > 0 ? plus_scaled(odd, (real)sine(j * k, n), differences[j])
                                     : minus_scaled(odd, (real)-sine(j * k, n), differences[j]);
        }
        x[k] = minus_i(even, odd);
        x[n - k] = plus_i(even, odd);
    }
}

/* For n = 2, 4 or odd. */
INLINE void transform_small(int n, vcomplex *x) {
    if (n == 2) {
        const vcomplex sum = plus(x[0], x[1]);
        x[1] = minus(x[0], x[1]);
        x[0] = sum;
    } else if (n == 4) {
        const vcomplex a = plus(x[0], x[2]), b = minus(x[0], x[2]);
        const vcomplex c = plus(x[1], x[3]), d = minus(x[1], x[3]);
        x[0] = plus(a, c);
        x[2] = minus(a, c);
        x[1] = minus_i(b, d);
        x[3] = plus_i(b, d);
    } else if (n == 3) {
        const vcomplex sum = plus(x[1], x[2]), odd = minus(x[1], x[2]);
        const vcomplex even = plus_scaled(x[0], (real)cosine(1, 3), sum),
                       turned = {odd.im, -odd.re};
        x[0] = plus(x[0], sum);
        x[1] = plus_scaled(even, (real)sine(1, 3), turned);
        x[2] = minus_scaled(even, (real)sine(1, 3), turned);
    } else {
        transform_odd(n, x);
    }
}

/* A DFT of length radix = a * b, as b transforms of length a and then a transforms of length b. If
 * a and b are coprime, this is the prime-factor (Good-Thomas) algorithm, which only reorders the
 * legs. Otherwise it is a Cooley-Tukey step, with constant twiddle factors between the rounds.
 *
 * Legs are loaded late and stored early, to save registers. All are loaded before any is stored, so
 * `to` may be `from`. */
INLINE void butterfly(int radix, legs from, legs to) {
    const int a = radix % 4 == 0 ? 4 : radix % 5 == 0 ? 5 : radix % 3 == 0 ? 3 : radix;
    const int b = radix / a;
    const bool coprime = b == 1 || a % b != 0;
    vcomplex between[FFT_MAX_RADIX], x[FFT_MAX_RADIX];
    UNROLL
    for (int j = 0; j < b; j++) {
        UNROLL
        for (int i = 0; i < a; i++)
            x[i] = load_leg(from, coprime ? (i * b + j * a) % radix : i * b + j);
        transform_small(a, x);
        UNROLL
        for (int i = 0; i < a; i++)
            between[i * b + j] = coprime     ? x[i]
                                 : radix % 2 ? rotated(x[i], i * j, radix)
                                             : rotated(x[i], i * j * (16 / radix), 16);
    }
    UNROLL
    for (int i = 0; i < a; i++) {
        transform_small(b, between + i * b);
        UNROLL
        for (int j = 0; j < b; j++) {
            const int leg = i + j * a;
            store_leg(to, leg, between[i * b + (coprime ? leg % b : j)]);
        }
    }
}

#endif
