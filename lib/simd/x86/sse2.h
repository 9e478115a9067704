/* The operations of portable.h for any x86-64 CPU. Include vec.h, not this. */
#ifndef OM_SIMD_X86_SSE2_H
#define OM_SIMD_X86_SSE2_H

#include <emmintrin.h>

#define vec_stream vec_stream
INLINE void vec_stream(void *to, vu8 value) {
    _mm_stream_si128(to, (__m128i)value);
}

#define vec_stream_fence vec_stream_fence
INLINE void vec_stream_fence(void) {
    _mm_sfence();
}

#define u64_mul_low32 u64_mul_low32
INLINE vu64 u64_mul_low32(vu64 a, vu64 b) {
    return (vu64)_mm_mul_epu32((__m128i)a, (__m128i)b);
}

#define u8_min u8_min
INLINE vu8 u8_min(vu8 a, vu8 b) {
    return (vu8)_mm_min_epu8((__m128i)a, (__m128i)b);
}

#define u8_max u8_max
INLINE vu8 u8_max(vu8 a, vu8 b) {
    return (vu8)_mm_max_epu8((__m128i)a, (__m128i)b);
}

#define i32_from_u8 i32_from_u8
INLINE vi32 i32_from_u8(vu8 bytes) {
    const __m128i zero = _mm_setzero_si128();
    return (vi32)_mm_unpacklo_epi16(_mm_unpacklo_epi8((__m128i)bytes, zero), zero);
}

#define i8_from_i32 i8_from_i32
INLINE vi8 i8_from_i32(const vi32 words[4]) {
    return (vi8)_mm_packs_epi16(_mm_packs_epi32((__m128i)words[0], (__m128i)words[1]),
                                _mm_packs_epi32((__m128i)words[2], (__m128i)words[3]));
}

#endif
