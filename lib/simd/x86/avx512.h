/* The operations of baseline.h for AVX-512. Include vec.h, not this. */
#ifndef OM_SIMD_AVX512_H
#define OM_SIMD_AVX512_H

#include <immintrin.h>

INLINE vu8 vec_load_first(const void *from, size_t bytes) {
    return (vu8)_mm512_maskz_loadu_epi8(_bzhi_u64(~0ULL, (unsigned)bytes), from);
}

INLINE void vec_store_first(void *to, vu8 value, size_t bytes) {
    _mm512_mask_storeu_epi8(to, _bzhi_u64(~0ULL, (unsigned)bytes), (__m512i)value);
}

INLINE void vec_stream(void *to, vu8 value) {
    _mm512_stream_si512(to, (__m512i)value);
}

INLINE void vec_stream_fence(void) {
    _mm_sfence();
}

INLINE vf32 f32_fma(vf32 a, vf32 b, vf32 c) {
    return _mm512_fmadd_ps(a, b, c);
}

INLINE vf64 f64_fma(vf64 a, vf64 b, vf64 c) {
    return _mm512_fmadd_pd(a, b, c);
}

INLINE vf32 f32_sqrt(vf32 a) {
    return _mm512_sqrt_ps(a);
}

INLINE vf64 f64_sqrt(vf64 a) {
    return _mm512_sqrt_pd(a);
}

INLINE vf32 f32_min(vf32 a, vf32 b) {
    return _mm512_min_ps(a, b);
}

INLINE vf32 f32_max(vf32 a, vf32 b) {
    return _mm512_max_ps(a, b);
}

INLINE vf64 f64_from_f32(vf32_half a) {
    return _mm512_cvtps_pd(a);
}

INLINE vf32_half f32_from_f64(vf64 a) {
    return _mm512_cvtpd_ps(a);
}

INLINE vf32 f32_from_f16(vu16_half half) {
    return _mm512_cvtph_ps((__m256i)half);
}

INLINE vu16_half f16_from_f32(vf32 value) {
    return (vu16_half)_mm512_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT);
}

INLINE vu64 u64_mul_low32(vu64 a, vu64 b) {
    return (vu64)_mm512_mul_epu32((__m512i)a, (__m512i)b);
}

INLINE unsigned mask32_bits(vi32 mask) {
    return _mm512_movepi32_mask((__m512i)mask);
}

INLINE unsigned mask64_bits(vi64 mask) {
    return _mm512_movepi64_mask((__m512i)mask);
}

#endif
