/* Operations on byte lanes: saturation, table look-up, and moves to and from wider lanes and bits.
 * The last branch of each function is its plain definition. */
#ifndef OM_SIMD_BYTES_H
#define OM_SIMD_BYTES_H

#include <stdbool.h>

#include "simd/vec.h"

/* Keeps gcc from folding the load into each instruction that uses it, and so repeating it. */
INLINE vu8 vec_load_once(const void *from) {
    vu8 value = vec_load(from);
#if defined(OM_TARGET_AVX2)
    __asm__("" : "+x"(value));
#endif
    return value;
}

INLINE vu8 u8_min(vu8 a, vu8 b) {
#if defined(OM_TARGET_AVX512)
    return (vu8)_mm512_min_epu8((__m512i)a, (__m512i)b);
#elif defined(OM_TARGET_AVX2)
    return (vu8)_mm256_min_epu8((__m256i)a, (__m256i)b);
#elif defined(OM_TARGET_NEON)
    return (vu8)vminq_u8((uint8x16_t)a, (uint8x16_t)b);
#elif defined(__SSE2__)
    return (vu8)_mm_min_epu8((__m128i)a, (__m128i)b);
#else
    return VEC_SELECT(a < b, a, b);
#endif
}

INLINE vu8 u8_max(vu8 a, vu8 b) {
#if defined(OM_TARGET_AVX512)
    return (vu8)_mm512_max_epu8((__m512i)a, (__m512i)b);
#elif defined(OM_TARGET_AVX2)
    return (vu8)_mm256_max_epu8((__m256i)a, (__m256i)b);
#elif defined(OM_TARGET_NEON)
    return (vu8)vmaxq_u8((uint8x16_t)a, (uint8x16_t)b);
#elif defined(__SSE2__)
    return (vu8)_mm_max_epu8((__m128i)a, (__m128i)b);
#else
    return VEC_SELECT(a > b, a, b);
#endif
}

/* The greatest of each of the four bytes of a word, over all the words. */
INLINE uint32_t u8_max_of_words(vu8 a) {
#if defined(OM_TARGET_AVX512)
    a = u8_max(a, (vu8)_mm512_shuffle_i64x2((__m512i)a, (__m512i)a, 0x4e));
    a = u8_max(a, (vu8)_mm512_shuffle_i64x2((__m512i)a, (__m512i)a, 0xb1));
    a = u8_max(a, (vu8)_mm512_bsrli_epi128((__m512i)a, 8));
#elif defined(OM_TARGET_AVX2)
    a = u8_max(a, (vu8)_mm256_permute4x64_epi64((__m256i)a, 0x4e));
    a = u8_max(a, (vu8)_mm256_bsrli_epi128((__m256i)a, 8));
#else
    a = u8_max(a, (vu8)__builtin_shufflevector((vu64)a, (vu64)a, 1, 0));
#endif
    return ((vu32)u8_max(a, (vu8)((vu64)a >> 32)))[0];
}

INLINE vi32 i32_min(vi32 a, vi32 b) {
#if defined(OM_TARGET_AVX512)
    return (vi32)_mm512_min_epi32((__m512i)a, (__m512i)b);
#elif defined(OM_TARGET_AVX2)
    return (vi32)_mm256_min_epi32((__m256i)a, (__m256i)b);
#else
    return VEC_SELECT(a < b, a, b);
#endif
}

INLINE vi32 i32_max(vi32 a, vi32 b) {
#if defined(OM_TARGET_AVX512)
    return (vi32)_mm512_max_epi32((__m512i)a, (__m512i)b);
#elif defined(OM_TARGET_AVX2)
    return (vi32)_mm256_max_epi32((__m256i)a, (__m256i)b);
#else
    return VEC_SELECT(a > b, a, b);
#endif
}

/* a + b, stopping at 255. */
INLINE vu8 u8_add_clamped(vu8 a, vu8 b) {
#if defined(OM_TARGET_AVX512)
    return (vu8)_mm512_adds_epu8((__m512i)a, (__m512i)b);
#elif defined(OM_TARGET_AVX2)
    return (vu8)_mm256_adds_epu8((__m256i)a, (__m256i)b);
#elif defined(OM_TARGET_NEON)
    return (vu8)vqaddq_u8((uint8x16_t)a, (uint8x16_t)b);
#else
    return a + u8_min(b, ~a);
#endif
}

/* a - b, stopping at 0. */
INLINE vu8 u8_sub_clamped(vu8 a, vu8 b) {
#if defined(OM_TARGET_AVX512)
    return (vu8)_mm512_subs_epu8((__m512i)a, (__m512i)b);
#elif defined(OM_TARGET_AVX2)
    return (vu8)_mm256_subs_epu8((__m256i)a, (__m256i)b);
#elif defined(OM_TARGET_NEON)
    return (vu8)vqsubq_u8((uint8x16_t)a, (uint8x16_t)b);
#else
    return a - u8_min(a, b);
#endif
}

/* table[index % 16], or 0 where the index is 128 or more. */
INLINE vu8 u8_lookup(const uint8_t table[16], vu8 index) {
#if defined(OM_TARGET_AVX512)
    const __m512i entries = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)table));
    return (vu8)_mm512_shuffle_epi8(entries, (__m512i)index);
#elif defined(OM_TARGET_AVX2)
    const __m256i entries = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table));
    return (vu8)_mm256_shuffle_epi8(entries, (__m256i)index);
#elif defined(OM_TARGET_NEON)
    return (vu8)vqtbl1q_u8(vld1q_u8(table), (uint8x16_t)(index & 0x8f));
#else
#pragma GCC unroll 1
    for (int lane = 0; lane < LANES8; lane++)
        index[lane] = index[lane] < 128 ? table[index[lane] % 16] : 0;
    return index;
#endif
}

/* Lane k is bit k: 0 or 1. */
INLINE vu8 u8_from_bits(uint64_t bits) {
#if defined(OM_TARGET_AVX512)
    return (vu8)_mm512_maskz_mov_epi8(bits, _mm512_set1_epi8(1));
#else
    const uint64_t each_byte = 0x0101010101010101;
#if defined(OM_TARGET_AVX2)
    const vu64 source = {0, each_byte, 2 * each_byte, 3 * each_byte};
    const vu64 copies = (vu64)_mm256_shuffle_epi8(_mm256_set1_epi32((int)bits), (__m256i)source);
#else
    const vu64 copies = {(bits & 0xff) * each_byte, (bits >> 8 & 0xff) * each_byte};
#endif
    return u8_min((vu8)(copies & 0x8040201008040201), VEC_SPLAT(vu8, 1));
#endif
}

/* The first LANES32 bytes, zero-extended. */
INLINE vi32 i32_from_u8(vu8 bytes) {
#if defined(OM_TARGET_AVX512)
    return (vi32)_mm512_cvtepu8_epi32(_mm512_castsi512_si128((__m512i)bytes));
#elif defined(OM_TARGET_AVX2)
    return (vi32)_mm256_cvtepu8_epi32(_mm256_castsi256_si128((__m256i)bytes));
#elif defined(OM_TARGET_NEON)
    return (vi32)vmovl_u16(vget_low_u16(vmovl_u8(vget_low_u8((uint8x16_t)bytes))));
#elif defined(__SSE2__)
    const __m128i zero = _mm_setzero_si128();
    return (vi32)_mm_unpacklo_epi16(_mm_unpacklo_epi8((__m128i)bytes, zero), zero);
#else
    return (vi32){bytes[0], bytes[1], bytes[2], bytes[3]};
#endif
}

/* Loads LANES32 bytes, and no more, into the first lanes. The other lanes are unspecified. */
INLINE vu8 vec_load_quarter(const void *from) {
#if defined(OM_TARGET_AVX512)
    return (vu8)_mm512_castsi128_si512(_mm_loadu_si128(from));
#elif defined(OM_TARGET_AVX2)
    return (vu8)_mm256_castsi128_si256(_mm_loadl_epi64(from));
#else
    uint32_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return (vu8)(vu32){bytes};
#endif
}

/* The lanes of four vectors, in order. Each must be from -128 to 127. */
INLINE vi8 i8_from_i32(const vi32 words[4]) {
#if defined(OM_TARGET_AVX512)
    const __m512i front = _mm512_packs_epi32((__m512i)words[0], (__m512i)words[1]);
    const __m512i back = _mm512_packs_epi32((__m512i)words[2], (__m512i)words[3]);
    const vi32 order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return (vi8)_mm512_permutexvar_epi32((__m512i)order, _mm512_packs_epi16(front, back));
#elif defined(OM_TARGET_AVX2)
    const __m256i front = _mm256_packs_epi32((__m256i)words[0], (__m256i)words[1]);
    const __m256i back = _mm256_packs_epi32((__m256i)words[2], (__m256i)words[3]);
    const vi32 order = {0, 4, 1, 5, 2, 6, 3, 7};
    return (vi8)_mm256_permutevar8x32_epi32(_mm256_packs_epi16(front, back), (__m256i)order);
#elif defined(OM_TARGET_NEON)
    return (vi8)vuzp1q_s8((int8x16_t)vuzp1q_s16((int16x8_t)words[0], (int16x8_t)words[1]),
                          (int8x16_t)vuzp1q_s16((int16x8_t)words[2], (int16x8_t)words[3]));
#elif defined(__SSE2__)
    return (vi8)_mm_packs_epi16(_mm_packs_epi32((__m128i)words[0], (__m128i)words[1]),
                                _mm_packs_epi32((__m128i)words[2], (__m128i)words[3]));
#else
    vi8 bytes;
    for (int lane = 0; lane < LANES8; lane++)
        bytes[lane] = (int8_t)words[lane / LANES32][lane % LANES32];
    return bytes;
#endif
}

#define U8_TRY_CAN_SUCCEED (VEC_BYTES > 16)

/* The lanes of four vectors in order, each rounded to nearest, plus `offset`, clamped to a byte.
 * Fails on NaN and outside (-2^15, 2^31), and always where it would be no short cut. */
INLINE bool u8_try_from_f32(const vf32 reals[4], int16_t offset, vu8 *bytes) {
#if defined(OM_TARGET_AVX512)
    const __m512i front =
        _mm512_packs_epi32(_mm512_cvtps_epi32(reals[0]), _mm512_cvtps_epi32(reals[1]));
    const __m512i back =
        _mm512_packs_epi32(_mm512_cvtps_epi32(reals[2]), _mm512_cvtps_epi32(reals[3]));
    const __m512i added = _mm512_set1_epi16(offset);
    const __m512i packed =
        _mm512_packus_epi16(_mm512_adds_epi16(front, added), _mm512_adds_epi16(back, added));
    const vi32 order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    *bytes = (vu8)_mm512_permutexvar_epi32((__m512i)order, packed);
    return !_mm512_movepi8_mask((__m512i)((vi16)_mm512_min_epi16(front, back) == INT16_MIN));
#elif defined(OM_TARGET_AVX2)
    const __m256i front =
        _mm256_packs_epi32(_mm256_cvtps_epi32(reals[0]), _mm256_cvtps_epi32(reals[1]));
    const __m256i back =
        _mm256_packs_epi32(_mm256_cvtps_epi32(reals[2]), _mm256_cvtps_epi32(reals[3]));
    const __m256i added = _mm256_set1_epi16(offset);
    const __m256i packed =
        _mm256_packus_epi16(_mm256_adds_epi16(front, added), _mm256_adds_epi16(back, added));
    const vi32 order = {0, 4, 1, 5, 2, 6, 3, 7};
    *bytes = (vu8)_mm256_permutevar8x32_epi32(packed, (__m256i)order);
    return !_mm256_movemask_epi8((__m256i)((vi16)_mm256_min_epi16(front, back) == INT16_MIN));
#else
    (void)reals, (void)offset, (void)bytes;
    return false;
#endif
}

/* Comparisons of 32-bit lanes whose results are bound for bytes. AVX-512 keeps them as bits. */
#if defined(OM_TARGET_AVX512)

typedef __mmask16 mask32;

INLINE mask32 f32_less(vf32 a, vf32 b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
}

INLINE mask32 f32_equal(vf32 a, vf32 b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ);
}

INLINE mask32 i32_less(vi32 a, vi32 b) {
    return _mm512_cmplt_epi32_mask((__m512i)a, (__m512i)b);
}

INLINE vu8 u8_add_where(vi8 mask, vu8 base, vu8 change) {
    return VEC_SELECT(mask, base + change, base);
}

INLINE vu8 u8_add_where32(const mask32 masks[4], vu8 base, vu8 change) {
    const __mmask64 all =
        _mm512_kunpackd(_mm512_kunpackw(masks[3], masks[2]), _mm512_kunpackw(masks[1], masks[0]));
    return (vu8)_mm512_mask_add_epi8((__m512i)base, all, (__m512i)base, (__m512i)change);
}

#else

typedef vi32 mask32;

INLINE mask32 f32_less(vf32 a, vf32 b) {
    return a < b;
}

INLINE mask32 f32_equal(vf32 a, vf32 b) {
    return a == b;
}

INLINE mask32 i32_less(vi32 a, vi32 b) {
    return a < b;
}

/* base + change where `mask`, the result of a comparison, is set; else base. */
INLINE vu8 u8_add_where(vi8 mask, vu8 base, vu8 change) {
    return base + ((vu8)mask & change);
}

/* The same for the lanes of four masks, in order. */
INLINE vu8 u8_add_where32(const mask32 masks[4], vu8 base, vu8 change) {
    return u8_add_where(i8_from_i32(masks), base, change);
}

#endif
#endif
