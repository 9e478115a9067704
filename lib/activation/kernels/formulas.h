/* The functions, each applied in place to a batch of `n` vectors. README.md derives them. */
#ifndef OM_ACTIVATION_KERNELS_FORMULAS_H
#define OM_ACTIVATION_KERNELS_FORMULAS_H

#include "simd/batch.h"

/* NaN passes through. */
INLINE vf32 clamp(vf32 x, float low, float high) {
    return f32_min(f32_splat(high), f32_max(f32_splat(low), x));
}

/* min(x, limit) for a positive limit, by integers, which more units compare. NaN may be lost. */
INLINE vf32 at_most(vf32 x, float limit) {
    return (vf32)i32_min((vi32)x, (vi32)f32_splat(limit));
}

INLINE vf32 magnitude(vf32 x) {
    return (vf32)((vi32)x & INT32_MAX);
}

/* The first `count` significant bits. */
INLINE vf32 leading_bits(vf32 x, int count) {
    return (vf32)((vu32)x & UINT32_MAX << (24 - count));
}

/* max(x, 0) - a Phi(-a), where a = |x| and Phi(-a) = (P(a) / Q(a))^2. From a = 5.75 on, the second
 * term is below 3e-8, and is left out by taking a = 0. */
INLINE void gelu(vf32 *x, int n) {
    static const float p[] = {11520.1837f, -5868.65211f, 1015.86919f, -59.7197063f};
    static const float q[] = {16292,       -1799.934f,  2014.75106f,  11.3869074f,
                              50.2464394f, 21.7434406f, -2.13192866f, 1};
    vf32 a[BATCH], above[BATCH], below[BATCH];
    EACH (k, n) {
        const vi32 bits = (vi32)magnitude(x[k]);
        a[k] = (vf32)(bits & (bits < (vi32)f32_splat(5.75f)));
    }
    batch_polynomial(below, a, n, q, COUNT_OF(q), 1);
    batch_polynomial(above, a, n, p, COUNT_OF(p), 1);
    EACH (k, n) {
        const vf32 root = above[k] / below[k];
        x[k] = f32_mul_add(-(a[k] * root), root, f32_max(f32_splat(-0.0f), x[k]));
    }
}

/* x / (1 + 2^t), where t = -2 log2(e) sqrt(2 / pi) (x + 0.044715 x^3). */
INLINE void gelu_tanh(vf32 *x, int n) {
    /* Of 2^r, for |r| <= 1/2. */
    static const float c[] = {1, 0.693147f, 0.24022245f, 0.055507075f, 0.009671361f, 0.001327106f};
    const float rounder = F32_EXPONENT_ROUNDER - 1; /* halves the power, as in silu */
    vf32 t[BATCH], rounded[BATCH], rest[BATCH];
    EACH (k, n)
        t[k] = f32_mul_add(x[k] * x[k], f32_splat(-0.10294324f), f32_splat(-2.3022082f));
    EACH (k, n)
        t[k] = clamp(t[k] * x[k], -60, 129);
    EACH (k, n)
        rounded[k] = t[k] + rounder;
    EACH (k, n)
        t[k] -= rounded[k] - rounder;
    batch_polynomial(rest, t, n, c, COUNT_OF(c), 2);
    EACH (k, n)
        x[k] /= f32_mul_add(f32_power_of_two(rounded[k]), rest[k], f32_splat(1));
}

/* x / (1 + exp(-x)). The power is halved, so that it overflows no sooner than exp(-x) does. */
INLINE void silu(vf32 *x, int n) {
    const float *e = exp_terms(6);
    const float c[] = {e[0], -e[1], e[2], -e[3], e[4], -e[5], e[6]}; /* of exp(-r) */
    vf32 r[BATCH], power[BATCH], rest[BATCH];
    EACH (k, n)
        r[k] = clamp(x[k], -89.35f, 40);
    batch_split_signed_exp(r, power, n, -1, -1, true);
    batch_polynomial(rest, r, n, c, COUNT_OF(c), 2);
    EACH (k, n)
        x[k] /= f32_mul_add(power[k], rest[k], f32_splat(1));
}

/* With exp(-x) = 2^m (v - r) / (v + r), where v = r coth(r / 2), one division serves both the
 * exponential and the result: (v + r) / (v + r + 2^m (v - r)). Both sides are scaled by 2^-24, so
 * that subnormal results come out right. */
INLINE void sigmoid(vf32 *x, int n) {
    static const float c[] = {2, 0.16666618f, -0.0027660076f};
    enum { SHIFT = 24 };
    vf32 r[BATCH], power[BATCH], square[BATCH], v[BATCH];
    EACH (k, n)
        r[k] = clamp(x[k], -105.3f, 40);
    batch_split_signed_exp(r, power, n, -1, -SHIFT, true);
    EACH (k, n)
        square[k] = r[k] * r[k];
    batch_polynomial(v, square, n, c, COUNT_OF(c), 1);
    EACH (k, n)
        x[k] = (vf32)((vu32)(v[k] + r[k]) - (SHIFT << 23));
    EACH (k, n)
        x[k] /= f32_mul_add(power[k], v[k] - r[k], x[k]);
}

/* a + b r, where b has few bits and the sum nearly cancels. `r_low` is what r's rounding lost. */
INLINE vf32 cancelling_sum(vf32 a, vf32 b, vf32 r, vf32 r_low) {
    if (VEC_HAS_FMA)
        return f32_fma(b, r, a);
    const vf32 r_high = leading_bits(r, 12);
    return (a + b * r_high) + b * ((r - r_high) + r_low);
}

/* With |x| = m log(2) / 2 + r, A = 2^m - 1, B = 2^m + 1 and 1 + v = r coth(r),
 *
 *     tanh |x| = (A (1 + v) + B r) / (B (1 + v) + A r).
 *
 * The division gives only the distance from a rough guess, so its roundings hardly count. */
INLINE void hyperbolic_tangent(vf32 *x, int n) {
    const float rounder = F32_EXPONENT_ROUNDER;
    vf32 a[BATCH], guess[BATCH], rounded[BATCH], r[BATCH], r_low[BATCH], v[BATCH];
    EACH (k, n)
        a[k] = f32_min(f32_splat(9.5f), magnitude(x[k]));
    EACH (k, n) /* m stops at 23, to keep A and B exact */
        rounded[k] =
            at_most(f32_mul_add(a[k], f32_splat(2.88539f), f32_splat(rounder)), rounder + 23);
    EACH (k, n) {
        const vf32 b = at_most(a[k], 2);
        guess[k] = leading_bits(f32_mul_add(b, f32_splat(-0.25f), f32_splat(1)) * b, 8);
    }
    EACH (k, n) {
        const vf32 m = rounded[k] - rounder;
        const vf32 exact = a[k] - m * 0.3466796875f, small = m * 1.0609722e-4f;
        r[k] = VEC_HAS_FMA ? f32_fma(m, f32_splat(-0.3465736f), a[k]) : exact + small;
        r_low[k] = (exact - r[k]) + small;
    }
    EACH (k, n) {
        const vf32 square = r[k] * r[k];
        v[k] = f32_mul_add(square, f32_splat(-0.02213375f), f32_splat(0.3333325f)) * square;
    }
    EACH (k, n) {
        const vf32 power = f32_power_of_two(rounded[k]), below = power - 1, above = power + 1;
        const vf32 even = f32_mul_add(-guess[k], above, below);
        const vf32 odd = f32_mul_add(-guess[k], below, above);
        const vf32 miss = f32_mul_add(even, v[k], cancelling_sum(even, odd, r[k], r_low[k]));
        const vf32 divisor = f32_mul_add(below, r[k], f32_mul_add(above, v[k], above));
        x[k] = (vf32)((vi32)(guess[k] + miss / divisor) | ((vi32)x[k] & INT32_MIN));
    }
}

#endif
