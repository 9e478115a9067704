/* Arithmetic on float32 vectors for kernels that put speed first. Unlike those of math.h, the bits
 * of these results differ between instruction sets: nothing emulates a fused multiply-add. */
#ifndef OM_SIMD_FAST_MATH_H
#define OM_SIMD_FAST_MATH_H

#include "simd/math.h"

#if VEC_BYTES > 16 || defined(OM_TARGET_NEON)
#define VEC_HAS_FMA 1
#else
#define VEC_HAS_FMA 0
#endif

/* A short loop with a constant count. clang would obey UNROLL before it inlines, when it does not
 * know the count, and then keep the vectors in memory. Left alone, it unrolls these loops
 * afterwards. */
#if defined(__clang__)
#define EACH(k, n) for (int k = 0; k < (n); k++)
#else
#define EACH(k, n) \
    UNROLL         \
    for (int k = 0; k < (n); k++)
#endif

/* a * b + c, fused where the CPU can. */
INLINE vf32 f32_mul_add(vf32 a, vf32 b, vf32 c) {
    return VEC_HAS_FMA ? f32_fma(a, b, c) : a * b + c;
}

/* c[0] + c[1] x + c[2] x^2 + ..., in the fewest operations. */
INLINE vf32 f32_horner(vf32 x, const float *c, int count) {
    vf32 sum = f32_splat(c[count - 1]);
    EACH (k, count - 1)
        sum = f32_mul_add(sum, x, f32_splat(c[count - 2 - k]));
    return sum;
}

/* Adding this rounds a float to an integer n, and leaves n + 127 in the low bits of the sum. */
#define F32_EXPONENT_ROUNDER (0x1.8p23f + 127)

/* 2^n from such a sum, for n from -126 to 127. It is 0 for -127, and infinite for 128. */
INLINE vf32 f32_power_of_two(vf32 rounded) {
    return (vf32)((vu32)rounded << 23);
}

/* x - n log(2), for an integer n near x / log(2). If fused, it is too small by 1.9e-9 n. */
INLINE vf32 f32_exp_remainder(vf32 x, vf32 n) {
    if (VEC_HAS_FMA)
        return f32_fma(n, f32_splat(-0.6931472f), x);
    return (x - n * 0.693359375f) + n * 2.1219444e-4f; /* the first product is exact */
}

/* The terms of a minimax polynomial for exp(r), for |r| <= log(2) / 2. It is exact at 0. For a
 * `degree` of 4, 5 and 6 its relative error is 3e-6, 9e-8 and 3e-9, before rounding. */
INLINE const float *exp_terms(int degree) {
    static const float c[][7] = {
        {1, 0.99996686f, 0.5000302f, 0.1678745f, 0.04151304f},
        {1, 0.9999997f, 0.4999915f, 0.1666765f, 0.041897826f, 0.008289434f},
        {1, 1, 0.49999994f, 0.16666517f, 0.041668195f, 0.0083690975f, 0.0013827624f}};
    return c[degree - 4];
}

#if VEC_BYTES == 64
#define EACH_LANE32(f, a)                                                                     \
    f(0, a), f(1, a), f(2, a), f(3, a), f(4, a), f(5, a), f(6, a), f(7, a), f(8, a), f(9, a), \
        f(10, a), f(11, a), f(12, a), f(13, a), f(14, a), f(15, a)
#elif VEC_BYTES == 32
#define EACH_LANE32(f, a) f(0, a), f(1, a), f(2, a), f(3, a), f(4, a), f(5, a), f(6, a), f(7, a)
#else
#define EACH_LANE32(f, a) f(0, a), f(1, a), f(2, a), f(3, a)
#endif
#define LANE_XOR(lane, bit) (((lane) ^ (bit)) % LANES32)

/* 0, 1, 2, ... */
INLINE vi32 i32_lane_numbers(void) {
    return (vi32){EACH_LANE32(LANE_XOR, 0)};
}

/* Swaps the lanes that are `distance` apart, which is a constant power of two below LANES32. */
INLINE vf32 f32_swap_lanes(vf32 a, int distance) {
    return distance == 1   ? __builtin_shufflevector(a, a, EACH_LANE32(LANE_XOR, 1))
           : distance == 2 ? __builtin_shufflevector(a, a, EACH_LANE32(LANE_XOR, 2))
           : distance == 4 ? __builtin_shufflevector(a, a, EACH_LANE32(LANE_XOR, 4))
                           : __builtin_shufflevector(a, a, EACH_LANE32(LANE_XOR, 8));
}

/* The sum of all lanes, in every lane. */
INLINE vf32 f32_sum_of_lanes(vf32 a) {
    UNROLL
    for (int step = __builtin_ctz(LANES32) - 1; step >= 0; step--)
        a += f32_swap_lanes(a, 1 << step);
    return a;
}

/* The greatest of all lanes, in every lane, if none is NaN. */
INLINE vf32 f32_max_of_lanes(vf32 a) {
    UNROLL
    for (int step = __builtin_ctz(LANES32) - 1; step >= 0; step--)
        a = f32_max(a, f32_swap_lanes(a, 1 << step));
    return a;
}

#endif
