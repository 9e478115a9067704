/* Vectors of reals: what the kernels for groups and those for strips both build on. */
#ifndef OM_FFT_KERNELS_VREAL_H
#define OM_FFT_KERNELS_VREAL_H

#include "core/arith.h"
#include "core/assert.h"
#include "fft/kernels/kernels.h"
#include "simd/either_float.h"
#include "simd/segments.h"

/* Keeps the compiler from making copies of a loop's body. */
#define ROLLED _Pragma("GCC unroll 1")

enum { CACHE_LINE_REALS = OM_CACHE_LINE / REAL_BYTES };

/* Lane k of the result is lane f(k) of the concatenation of a and b. */
#define SHUFFLE(a, b, f) __builtin_shufflevector(a, b, EACH_LANE(f))

/* a * b + c. It is fused only where the CPU has an instruction for that. */
INLINE vreal multiply_add(vreal a, vreal b, vreal c) {
#if !defined(__FMA__) && !defined(__ARM_FEATURE_FMA)
    return a * b + c;
#elif REAL_BYTES == 4
    return f32_fma(a, b, c);
#else
    return f64_fma(a, b, c);
#endif
}

INLINE vreal load(const real *from) {
    return (vreal)vec_load(from);
}

INLINE void store(real *to, vreal value) {
    vec_store(to, (vu8)value);
}

/* The address may lie outside the tensor, so it is not formed as a pointer. */
INLINE void prefetch(const real *base, int64_t offset) {
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)offset * sizeof(real)));
}

/* Reverses the order of a vector's complex numbers. */
INLINE vreal reversed(vreal a) {
#define REVERSED(lane) (LANES - 2 - (lane) / 2 * 2 + (lane) % 2)
#if REAL_BYTES == 4 && VEC_BYTES == 32
    /* Moving whole numbers is faster than moving their parts, but gcc does not see that it can. */
    return (vreal)__builtin_shufflevector((vf64)a, (vf64)a, 3, 2, 1, 0);
#else
    return SHUFFLE(a, a, REVERSED);
#endif
}

#endif
