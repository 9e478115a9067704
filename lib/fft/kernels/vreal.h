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

/* Prefetches `bytes` bytes from `*next` on, and moves that on. It is an integer because it may run
 * past the tensor. If it is 0, nothing is done. */
INLINE void prefetch_next(uintptr_t *next, int bytes) {
    if (!*next)
        return;
    UNROLL
    for (int at = 0; at < bytes; at += OM_CACHE_LINE)
        __builtin_prefetch((const void *)(*next + (uintptr_t)at));
    *next += (uintptr_t)bytes;
}

/* Hides where a pointer came from. Otherwise the compiler keeps a pointer or an offset for every
 * leg of a butterfly, and most of those on the stack. */
INLINE void *opaque(const void *pointer) {
    __asm__("" : "+r"(pointer));
    return (void *)pointer;
}

/* The address of a leg, if they are `step` bytes apart. A butterfly uses legs that are a `period`
 * apart together. They share a base register, and all bases share the offsets from them. */
INLINE void *nth_leg(char *base, int64_t step, int leg, int period) {
    if (__builtin_constant_p(step))
        return base + leg * step;
    period = period > 1 ? period : 3;
    UNROLL
    for (int k = 0; k < leg % period; k++)
        base = opaque(base + step);
    return base + leg / period * (period * step);
}

/* Reverses the order of a vector's complex numbers. */
INLINE vreal reversed(vreal a) {
#define REVERSED(lane) (LANES - 2 - (lane) / 2 * 2 + (lane) % 2)
#if REAL_BYTES == 4 && VEC_BYTES == 32
    /* Moving whole numbers is faster than moving their parts, but gcc does not see that it can. */
    return (vreal)__builtin_shufflevector((vf64)a, (vf64)a, 3, 2, 1, 0);
#elif VEC_BYTES == 32
    /* So is moving whole segments. */
    return (vreal)seg_pick((vu8[]){(vu8)a}, (int[]){1, 0});
#else
    return SHUFFLE(a, a, REVERSED);
#endif
}

#endif
