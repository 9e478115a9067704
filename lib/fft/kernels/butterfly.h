/* Butterflies: forward DFTs of length 2 to 20, with a separate transform in each lane. The radix is
 * always a constant, so the compiler unrolls this one source into straight-line code for each.
 *
 * A butterfly's inputs and outputs are called its legs. */
#ifndef OM_FFT_KERNELS_BUTTERFLY_H
#define OM_FFT_KERNELS_BUTTERFLY_H

#include "fft/kernels/circle.h"
#ifdef FFT_PACKED
#include "fft/kernels/packed.h"
#else
#include "fft/kernels/legs.h"
#endif

/* Whether a kernel for single lines that needs `least` legs is compiled for a radix. SSE2 serves
 * few users but for the shortest lines, so it goes without the long ones, which take long to
 * compile. */
#if defined(__SSE2__) && VEC_BYTES == 16
#define HAS_LEGS(radix, least) ((radix) >= (least) && (radix) <= 10)
#else
#define HAS_LEGS(radix, least) ((radix) >= (least))
#endif

/* A DFT of odd length. Outputs k and n - k share their sums, which halves the multiplications. With
 * j from 1 to n / 2:
 *
 *     even = x[0] + sum of cos(2 pi j k / n) (x[j] + x[n - j])
 *     odd  =        sum of sin(2 pi j k / n) (x[j] - x[n - j])
 *     X[k] = even - i odd            X[n - k] = even + i odd
 */
INLINE void transform_odd(int n, vcomplex *x) {
    vcomplex sums[FFT_MAX_HEAD_RADIX / 2], differences[FFT_MAX_HEAD_RADIX / 2];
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
        vcomplex odd = scaled(differences[1], (real)sine(k, n));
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

/* Multiplying by exp(-2 pi i k / n) for n = 8 or 16 is split into a cheap part and a real factor,
 * which transform_small applies. The angle is whole quarter turns, and a rest t of -1 to 2
 * sixteenths of a turn: exp(-i t) = cos t * (1 - i tan t). */
INLINE int rest_of_angle(int k, int n) {
    return n % 2 ? 0 : (k * (16 / n) + 1) % 4 - 1;
}

INLINE double factor_of(int k, int n) {
    return circle[16][om_abs(rest_of_angle(k, n))][0];
}

/* a * exp(-2 pi i k / n) / factor_of(k, n) */
INLINE vcomplex rotated(vcomplex a, int k, int n) {
    if (n % 2)
        return k ? times_scalar(a, (real[]){(real)cosine(k, n), (real)-sine(k, n)}) : a;
    const int rest = rest_of_angle(k, n), quarters = (k * (16 / n) + 1) / 4;
    const real tangent = (real)(circle[16][1][1] / circle[16][1][0]);
    if (rest == 2) /* -i (1 - i) is -(1 + i), which needs no turn */
        return quarters ? negated(plus_i(a, a)) : minus_i(a, a);
    if (rest == 1)
        a = minus_scaled_i(a, tangent, a);
    else if (rest == -1)
        a = plus_scaled_i(a, tangent, a);
    if (quarters & 1)
        a = turned(a);
    return quarters & 2 ? negated(a) : a;
}

/* a + factor * b and a - factor * b, for a constant factor. */
INLINE void add_and_subtract(vcomplex a, double factor, vcomplex b, vcomplex *sum,
                             vcomplex *difference) {
    *sum = factor == 1 ? plus(a, b) : plus_scaled(a, (real)factor, b);
    *difference = factor == 1 ? minus(a, b) : minus_scaled(a, (real)factor, b);
}

/* The same with -i b. */
INLINE void add_and_subtract_turned(vcomplex a, double factor, vcomplex b, vcomplex *sum,
                                    vcomplex *difference) {
    *sum = factor == 1 ? minus_i(a, b) : minus_scaled_i(a, (real)factor, b);
    *difference = factor == 1 ? plus_i(a, b) : plus_scaled_i(a, (real)factor, b);
}

/* For n = 2, 4 or odd. With n = 2 or 4, input j is x[j] * factor_of(j * k, of). These
 * constants cost nothing, as they turn additions into fused multiply-adds. */
INLINE void transform_small(int n, vcomplex *x, int k, int of) {
    const double first = factor_of(k, of);
    if (n == 2) {
        add_and_subtract(x[0], first, x[1], &x[0], &x[1]);
    } else if (n == 4) {
        vcomplex a, b, c, d;
        add_and_subtract(x[0], factor_of(2 * k, of), x[2], &a, &b);
        add_and_subtract(x[1], factor_of(3 * k, of) / first, x[3], &c, &d);
        add_and_subtract(a, first, c, &x[0], &x[2]);
        add_and_subtract_turned(b, first, d, &x[1], &x[3]);
    } else if (n == 3) {
        const vcomplex sum = plus(x[1], x[2]), odd = minus(x[1], x[2]);
        const vcomplex even = plus_scaled(x[0], (real)cosine(1, 3), sum);
        x[0] = plus(x[0], sum);
        add_and_subtract_turned(even, sine(1, 3), odd, &x[1], &x[2]);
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
    const int a = radix % 4 == 0   ? 4
                  : radix % 5 == 0 ? 5
                  : radix % 3 == 0 ? 3
                  : radix % 7 == 0 ? 7
                                   : radix;
    const int b = radix / a;
    const bool coprime = b == 1 || a % b != 0;
    vcomplex between[FFT_MAX_HEAD_RADIX], x[FFT_MAX_RADIX / 2];
    UNROLL
    for (int j = 0; j < b; j++) {
        UNROLL
        for (int i = 0; i < a; i++)
            x[i] = load_leg(from, coprime ? (i * b + j * a) % radix : i * b + j, b);
        scale_legs(from, a, x);
        transform_small(a, x, 0, 1);
        UNROLL
        for (int i = 0; i < a; i++)
            between[i * b + j] = x[i];
    }
    if (b == 1)
        scale_legs(to, a, between);
    UNROLL
    for (int i = 0; i < a; i++) {
        const int turn = coprime ? 0 : i, of = coprime ? 1 : radix;
        UNROLL
        for (int j = 0; j < b; j++)
            x[j] = rotated(between[i * b + j], turn * j, of);
        transform_small(b, x, turn, of);
        if (b > 1)
            scale_legs(to, b, x);
        UNROLL
        for (int j = 0; j < b; j++) {
            const int leg = i + j * a;
            store_leg(to, leg, a, x[coprime ? leg % b : j]);
        }
    }
}

#endif
