/* The operations of baseline.h for AVX2. Include vec.h, not this. */
#ifndef OM_SIMD_AVX2_H
#define OM_SIMD_AVX2_H

#include <immintrin.h>

INLINE __m256i first_words(size_t bytes) {
    return (__m256i)((vi32){0, 1, 2, 3, 4, 5, 6, 7} < (int32_t)(bytes / 4));
}

/* AVX2 masks whole words only. */
INLINE vu8 vec_load_first(const void *from, size_t bytes) {
    if (bytes % 4 == 0)
        return (vu8)_mm256_maskload_epi32(from, first_words(bytes));
    vu8 value = {0};
    memcpy(&value, from, bytes);
    return value;
}

/* In pieces, because AVX2's masked store takes dozens of cycles on AMD. */
INLINE void vec_store_first(void *to, vu8 value, size_t bytes) {
    size_t done = 0;
    UNROLL
    for (size_t piece = VEC_BYTES; piece > 0; piece /= 2) {
        if (bytes & piece) {
            memcpy((char *)to + done, (const char *)&value + done, piece);
            done += piece;
        }
    }
}

INLINE void vec_stream(void *to, vu8 value) {
    _mm256_stream_si256(to, (__m256i)value);
}

INLINE void vec_stream_fence(void) {
    _mm_sfence();
}

INLINE vf32 f32_fma(vf32 a, vf32 b, vf32 c) {
    return _mm256_fmadd_ps(a, b, c);
}

INLINE vf64 f64_fma(vf64 a, vf64 b, vf64 c) {
    return _mm256_fmadd_pd(a, b, c);
}

INLINE vf32 f32_sqrt(vf32 a) {
    return _mm256_sqrt_ps(a);
}

INLINE vf64 f64_sqrt(vf64 a) {
    return _mm256_sqrt_pd(a);
}

INLINE vf32 f32_min(vf32 a, vf32 b) {
    return _mm256_min_ps(a, b);
}

INLINE vf32 f32_max(vf32 a, vf32 b) {
    return _mm256_max_ps(a, b);
}

INLINE vf64 f64_from_f32(vf32_half a) {
    return _mm256_cvtps_pd(a);
}

INLINE vf32_half f32_from_f64(vf64 a) {
    return _mm256_cvtpd_ps(a);
}

INLINE vf32 f32_from_f16(vu16_half half) {
    return _mm256_cvtph_ps((__m128i)half);
}

INLINE vu16_half f16_from_f32(vf32 value) {
    return (vu16_half)_mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT);
}

INLINE vu64 u64_mul_low32(vu64 a, vu64 b) {
    return (vu64)_mm256_mul_epu32((__m256i)a, (__m256i)b);
}

INLINE unsigned mask32_bits(vi32 mask) {
    return (unsigned)_mm256_movemask_ps((__m256)mask);
}

INLINE unsigned mask64_bits(vi64 mask) {
    return (unsigned)_mm256_movemask_pd((__m256d)mask);
}

#endif
