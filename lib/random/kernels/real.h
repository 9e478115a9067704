/* The working precision of a sampler. Define REAL_BITS as 32 or 64 before including this. It
 * gives the types and operations for that precision, and its ways of turning random words into
 * fractions. */
#ifndef OM_RANDOM_KERNELS_REAL_H
#define OM_RANDOM_KERNELS_REAL_H

#include "random/kernels/internal.h"
#include "simd/math.h"

#if REAL_BITS == 32

typedef float real;
typedef uint32_t word;
typedef vf32 vreal;
typedef vu32 vword;
typedef vi32 vmask;
#define REAL(function) f32_##function
#define REAL_KERNEL(name) KERNEL(name##_f32)
#define real_min f32_min
#define real_max f32_max
#define mask_bits mask32_bits
#define REAL_DTYPE OM_FLOAT32
#define WORD_UNIT 0x1p-32f
#define SERIES_BOUND 0x1p-4f

/* One vector from REAL_PARTS vectors of doubles. */
INLINE vreal real_from_parts(const vf64 *parts) {
#if VEC_BYTES == 64
#define BOTH_HALVES 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#elif VEC_BYTES == 32
#define BOTH_HALVES 0, 1, 2, 3, 4, 5, 6, 7
#else
#define BOTH_HALVES 0, 1, 2, 3
#endif
    return __builtin_shufflevector(f32_from_f64(parts[0]), f32_from_f64(parts[1]), BOTH_HALVES);
}

/* log(u) for u = (bits | 1) / 2^32. It writes u = 2^exponent * (1 + excess / 2^32) in integers,
 * with the bracket near 1. Rounding u to a float first would lose the precision of results near
 * 0. */
INLINE vreal log_of_fraction(vword bits) {
    const vf32 rough = __builtin_convertvector((vi32)(bits >> 1), vf32) + 0.5f;
    const vi32 exponent = ((vi32)rough - (F32_SQRT_HALF_BITS + (31 << 23))) >> 23;
    const vi32 excess = (vi32)((bits | 1) << (vu32)(-exponent & 31)); /* wrapping subtracts 1 */
    return f32_log_of_parts(exponent, __builtin_convertvector(excess, vf32) * WORD_UNIT);
}

/* Symmetric in (-1/2, 1/2), and independent of the two lowest bits. */
INLINE vreal centred_fraction(vword bits) {
    return __builtin_convertvector((vi32)((bits & ~3u) | 2), vf32) * WORD_UNIT;
}

#else

typedef double real;
typedef uint64_t word;
typedef vf64 vreal;
typedef vu64 vword;
typedef vi64 vmask;
#define REAL(function) f64_##function
#define REAL_KERNEL(name) KERNEL(name##_f64)
#define real_min f64_lesser
#define real_max f64_greater
#define mask_bits mask64_bits
#define REAL_DTYPE OM_FLOAT64
#define WORD_UNIT 0x1p-64
#define SERIES_BOUND 0x1p-8

INLINE vreal real_from_parts(const vf64 *parts) {
    return parts[0];
}

INLINE vreal one_plus_fraction(vword bits) {
    return (vf64)(bits >> 12 | (vu64)f64_splat(1));
}

INLINE vreal log_of_fraction(vword bits) {
    return f64_log(one_plus_fraction(bits) - (1 - 0x1p-53));
}

INLINE vreal centred_fraction(vword bits) {
    return (one_plus_fraction(bits) - 1.5) + 0x1p-53;
}

#endif

enum {
    LANES = VEC_BYTES / sizeof(real),
    REAL_PARTS = LANES / LANES64,
    WORD_PARTS = REAL_BITS / 32
};

#define real_fma REAL(fma)
#define real_splat REAL(splat)

INLINE vreal load_real(const real *from) {
    return (vreal)vec_load(from);
}

INLINE vword load_word(const word *from) {
    return (vword)vec_load(from);
}

INLINE void store_real(real *to, vreal value) {
    vec_store(to, (vu8)value);
}

INLINE vreal load_param(const double *from) {
    vf64 parts[REAL_PARTS];
    for (int part = 0; part < REAL_PARTS; part++)
        parts[part] = (vf64)vec_load(from + part * LANES64);
    return real_from_parts(parts);
}

/* Word k of a plane belongs to element k. */
INLINE void draw_words(const om_philox *philox, uint32_t plane, int64_t first, int count,
                       word *words) {
    KERNEL(philox_words)(philox, plane, first * WORD_PARTS, count * WORD_PARTS, words);
}

/* log(1 + t) - t + t^2/2 - t^3/3, for t > -1, without the cancellation near 0. */
INLINE vreal log1p_remainder(vreal t) {
    static const real series[] = {-1. / 4, 1. / 5, -1. / 6, 1. / 7};
    static const real leading[] = {-1, 1. / 2, -1. / 3};
    const vreal square = t * t, sum = 1 + t, exact_t = sum - 1;
    const vreal near = square * square * REAL(polynomial)(t, series, COUNT_OF(series));
    const vreal far =
        real_fma(exact_t, REAL(polynomial)(exact_t, leading, COUNT_OF(leading)), REAL(log)(sum));
    return VEC_SELECT(square < SERIES_BOUND * SERIES_BOUND, near, far);
}

#endif
