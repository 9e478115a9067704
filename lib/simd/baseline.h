/* The operations of vec.h for any CPU, on 16-byte vectors. Include vec.h, not this. */
#ifndef OM_SIMD_BASELINE_H
#define OM_SIMD_BASELINE_H

#include <math.h>
#if defined(__SSE2__)
#include <emmintrin.h>
#endif

/* Loads the first `bytes` bytes, from 0 to VEC_BYTES, and zeroes the rest. Touches no others. */
INLINE vu8 vec_load_first(const void *from, size_t bytes) {
    vu8 value = {0};
    memcpy(&value, from, bytes);
    return value;
}

INLINE void vec_store_first(void *to, vu8 value, size_t bytes) {
    memcpy(to, &value, bytes);
}

/* A store past the caches, to an address aligned to VEC_BYTES. End a run of them with the fence. */
INLINE void vec_stream(void *to, vu8 value) {
#if defined(__SSE2__)
    _mm_stream_si128(to, (__m128i)value);
#else
    vec_store(to, value);
#endif
}

INLINE void vec_stream_fence(void) {
#if defined(__SSE2__)
    _mm_sfence();
#endif
}

/* Both give `b` where either is NaN. */
INLINE vf32 f32_min(vf32 a, vf32 b) {
    return VEC_SELECT(a < b, a, b);
}

INLINE vf32 f32_max(vf32 a, vf32 b) {
    return VEC_SELECT(a > b, a, b);
}

#if defined(OM_TARGET_NEON)
#include "simd/arm/neon.h"
#else

/* a * b + c, rounded once, so that every instruction set gives the same bits. */
INLINE vf32 f32_fma(vf32 a, vf32 b, vf32 c) {
    for (int lane = 0; lane < LANES32; lane++)
        a[lane] = fmaf(a[lane], b[lane], c[lane]);
    return a;
}

INLINE vf64 f64_fma(vf64 a, vf64 b, vf64 c) {
    return (vf64){fma(a[0], b[0], c[0]), fma(a[1], b[1], c[1])};
}

INLINE vf32 f32_sqrt(vf32 a) {
    return (vf32){sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3])};
}

INLINE vf64 f64_sqrt(vf64 a) {
    return (vf64){sqrt(a[0]), sqrt(a[1])};
}

INLINE vf64 f64_from_f32(vf32_half a) {
    return __builtin_convertvector(a, vf64);
}

INLINE vf32_half f32_from_f64(vf64 a) {
    return __builtin_convertvector(a, vf32_half);
}

INLINE vf32 f32_from_f16(vu16_half half) {
    const vi32 bits = __builtin_convertvector(half, vi32);
    const vi32 magnitude = (bits & 0x7fff) << 13;
    const vi32 finite = (vi32)((vf32)magnitude * 0x1p112f); /* rebiases, subnormals included */
    const vi32 special = magnitude >= 0x7c00 << 13;
    return (vf32)((vu32)(finite | (special & 0x7f800000)) | (vu32)(bits & 0x8000) << 16);
}

/* Rounds to nearest, ties to even. */
INLINE vu16_half f16_from_f32(vf32 value) {
    const vi32 magnitude = (vi32)value & 0x7fffffff;
    /* Adding 0.5 leaves a subnormal result, rounded, in the low bits. */
    const vi32 subnormal = (vi32)((vf32)magnitude + 0.5f) - 0x3f000000;
    const vi32 normal = (magnitude - (112 << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    const vi32 special = 0x7c00 | ((magnitude > 0x7f800000) & (0x200 | (magnitude >> 13 & 0x3ff)));
    const vi32 finite = VEC_SELECT(magnitude < 113 << 23, subnormal, normal);
    const vi32 bits = VEC_SELECT(magnitude >= 143 << 23, special, finite);
    return __builtin_convertvector(bits | ((vi32)value >> 16 & 0x8000), vu16_half);
}

/* The full products of the low 32 bits of each lane. */
INLINE vu64 u64_mul_low32(vu64 a, vu64 b) {
#if defined(__SSE2__)
    return (vu64)_mm_mul_epu32((__m128i)a, (__m128i)b);
#else
    return (a & 0xffffffff) * (b & 0xffffffff);
#endif
}

/* Bit k is set where lane k of a comparison's result is. */
INLINE unsigned mask32_bits(vi32 mask) {
    return (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8);
}

INLINE unsigned mask64_bits(vi64 mask) {
    return (unsigned)((mask[0] & 1) | (mask[1] & 2));
}

#endif
#endif
