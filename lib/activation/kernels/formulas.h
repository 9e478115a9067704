/* The functions, each applied in place to a batch of `n` vectors. README.md derives the formulas.
 * `precise` asks for the accuracy of float32; without it the relative error is a few times 1e-6,
 * which is a hundredth of a unit in the last place of float16. */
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

/* Splits 2^t into a power of two, which it gives times 2^shift, and the rest, times `scale`. */
INLINE void split_exp2(vf32 *power, vf32 *rest, const vf32 *t, int n, int shift, float scale,
                       bool precise) {
    const float rounder = F32_EXPONENT_ROUNDER + (float)shift;
    const int degree = precise ? 5 : 4;
    vf32 r[BATCH];
    EACH (k, n)
        power[k] = t[k] + rounder;
    EACH (k, n)
        r[k] = t[k] - (power[k] - rounder);
    EACH (k, n)
        power[k] = f32_power_of_two(power[k]);
    batch_polynomial(rest, r, n, exp2_terms(degree), degree + 1, scale);
}

/* max(x, 0) - a Phi(-a), where a = |x| and Phi(-a) = 2^(a P(a)) / 2. */
INLINE void gelu(vf32 *x, int n, bool precise) {
    static const float c[] = {-1.1511247f,  -0.4590157f,    -0.053083047f,
                              0.007869986f, -0.0007059855f, 2.5981271e-05f};
    vf32 a[BATCH], t[BATCH], power[BATCH], rest[BATCH];
    EACH (k, n)
        a[k] = at_most(magnitude(x[k]), 13.4375f); /* where the power is 0 */
    batch_polynomial(t, a, n, c, COUNT_OF(c), 1);
    EACH (k, n)
        t[k] *= a[k];
    split_exp2(power, rest, t, n, 0, -0.5f, precise);
    EACH (k, n)
        x[k] = f32_mul_add(a[k] * power[k], rest[k], f32_max(f32_splat(-0.0f), x[k]));
}

/* x / (1 + 2^t), where t = -2 log2(e) sqrt(2 / pi) (x + 0.044715 x^3). */
INLINE void gelu_tanh(vf32 *x, int n, bool precise) {
    vf32 t[BATCH], power[BATCH], rest[BATCH];
    EACH (k, n)
        t[k] = f32_mul_add(x[k] * x[k], f32_splat(-0.10294324f), f32_splat(-2.3022082f));
    EACH (k, n)
        t[k] = at_most(f32_max(f32_splat(-60), t[k] * x[k]), 129);
    split_exp2(power, rest, t, n, -1, 2, precise);
    EACH (k, n)
        x[k] /= f32_mul_add(power[k], rest[k], f32_splat(1));
}

/* x / (1 + exp(-x)). The power is halved, so that it overflows no sooner than exp(-x) does. */
INLINE void silu(vf32 *x, int n, bool precise) {
    const int degree = precise ? 6 : 4;
    vf32 r[BATCH], power[BATCH], rest[BATCH];
    EACH (k, n)
        r[k] = at_most(f32_max(f32_splat(-40), -x[k]), 89.5f);
    batch_split_exp(r, power, n, -1, precise);
    batch_polynomial(rest, r, n, exp_terms(degree), degree + 1, 2);
    EACH (k, n)
        x[k] /= f32_mul_add(power[k], rest[k], f32_splat(1));
}

/* With exp(-x) = 2^m (v + r) / (v - r), where v = r coth(r / 2), one division serves both the
 * exponential and the result: (v - r) / (v - r + 2^m (v + r)). Both sides are scaled by 2^-40, so
 * that subnormal results come out right. */
INLINE void sigmoid(vf32 *x, int n, bool precise) {
    static const float two_terms[] = {2, 0.16637687f}, three[] = {2, 0.16666618f, -0.0027660076f};
    enum { SHIFT = 40 };
    vf32 r[BATCH], power[BATCH], square[BATCH], v[BATCH];
    EACH (k, n)
        r[k] = clamp(-x[k], -40, 106);
    batch_split_exp(r, power, n, -SHIFT, precise);
    EACH (k, n)
        square[k] = r[k] * r[k];
    batch_polynomial(v, square, n, precise ? three : two_terms, precise ? 3 : 2, 1);
    EACH (k, n)
        x[k] = (vf32)((vu32)(v[k] - r[k]) - (SHIFT << 23));
    EACH (k, n)
        x[k] /= f32_mul_add(power[k], v[k] + r[k], x[k]);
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
INLINE void precise_tanh(vf32 *x, int n) {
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

/* x P(x^2) / Q(x^2). From 4.6 on the result rounds to 1 in 16 bits. */
INLINE void rough_tanh(vf32 *x, int n) {
    static const float p[] = {1, 0.11735318f, 0.0016907513f};
    static const float q[] = {1, 0.45068008f, 0.0185951f, 6.825943e-05f};
    vf32 square[BATCH], above[BATCH], below[BATCH];
    EACH (k, n)
        x[k] = clamp(x[k], -4.6f, 4.6f);
    EACH (k, n)
        square[k] = x[k] * x[k];
    batch_polynomial(above, square, n, p, COUNT_OF(p), 1);
    batch_polynomial(below, square, n, q, COUNT_OF(q), 1);
    EACH (k, n)
        x[k] = x[k] * above[k] / below[k];
}

#endif
