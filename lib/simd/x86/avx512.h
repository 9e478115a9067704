/* The operations of portable.h for 512-bit vectors. Include vec.h, not this. */
#ifndef OM_SIMD_X86_AVX512_H
#define OM_SIMD_X86_AVX512_H

#include <immintrin.h>

#define vec_load_first vec_load_first
INLINE vu8 vec_load_first(const void *from, size_t bytes) {
    return (vu8)_mm512_maskz_loadu_epi8(_bzhi_u64(~0ULL, (unsigned)bytes), from);
}

#define vec_store_first vec_store_first
INLINE void vec_store_first(void *to, vu8 value, size_t bytes) {
    _mm512_mask_storeu_epi8(to, _bzhi_u64(~0ULL, (unsigned)bytes), (__m512i)value);
}

#define vec_stream vec_stream
INLINE void vec_stream(void *to, vu8 value) {
    _mm512_stream_si512(to, (__m512i)value);
}

#define vec_stream_fence vec_stream_fence
INLINE void vec_stream_fence(void) {
    _mm_sfence();
}

#define f32_fma f32_fma
INLINE vf32 f32_fma(vf32 a, vf32 b, vf32 c) {
    return _mm512_fmadd_ps(a, b, c);
}

#define f64_fma f64_fma
INLINE vf64 f64_fma(vf64 a, vf64 b, vf64 c) {
    return _mm512_fmadd_pd(a, b, c);
}

#define f32_sqrt f32_sqrt
INLINE vf32 f32_sqrt(vf32 a) {
    return _mm512_sqrt_ps(a);
}

#define f64_sqrt f64_sqrt
INLINE vf64 f64_sqrt(vf64 a) {
    return _mm512_sqrt_pd(a);
}

#define f32_min f32_min
INLINE vf32 f32_min(vf32 a, vf32 b) {
    return _mm512_min_ps(a, b);
}

#define f32_max f32_max
INLINE vf32 f32_max(vf32 a, vf32 b) {
    return _mm512_max_ps(a, b);
}

#define f64_from_f32 f64_from_f32
INLINE vf64 f64_from_f32(vf32_half a) {
    return _mm512_cvtps_pd(a);
}

#define f32_from_f64 f32_from_f64
INLINE vf32_half f32_from_f64(vf64 a) {
    return _mm512_cvtpd_ps(a);
}

#define f32_from_f16 f32_from_f16
INLINE vf32 f32_from_f16(vu16_half half) {
    return _mm512_cvtph_ps((__m256i)half);
}

#define f16_from_f32 f16_from_f32
INLINE vu16_half f16_from_f32(vf32 value) {
    return (vu16_half)_mm512_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT);
}

#define u64_mul_low32 u64_mul_low32
INLINE vu64 u64_mul_low32(vu64 a, vu64 b) {
    return (vu64)_mm512_mul_epu32((__m512i)a, (__m512i)b);
}

#define mask32_bits mask32_bits
INLINE unsigned mask32_bits(vi32 mask) {
    return _mm512_movepi32_mask((__m512i)mask);
}

#define mask64_bits mask64_bits
INLINE unsigned mask64_bits(vi64 mask) {
    return _mm512_movepi64_mask((__m512i)mask);
}

#define f64_lesser f64_lesser
INLINE vf64 f64_lesser(vf64 a, vf64 b) {
    return _mm512_min_pd(a, b);
}

#define f64_greater f64_greater
INLINE vf64 f64_greater(vf64 a, vf64 b) {
    return _mm512_max_pd(a, b);
}

#define f32_round_down f32_round_down
INLINE vf32 f32_round_down(vf32 a) {
    return _mm512_floor_ps(a);
}

#define f64_round_down f64_round_down
INLINE vf64 f64_round_down(vf64 a) {
    return _mm512_floor_pd(a);
}

#define u8_min u8_min
INLINE vu8 u8_min(vu8 a, vu8 b) {
    return (vu8)_mm512_min_epu8((__m512i)a, (__m512i)b);
}

#define u8_max u8_max
INLINE vu8 u8_max(vu8 a, vu8 b) {
    return (vu8)_mm512_max_epu8((__m512i)a, (__m512i)b);
}

#define u8_max_of_words u8_max_of_words
INLINE uint32_t u8_max_of_words(vu8 a) {
    a = u8_max(a, (vu8)_mm512_shuffle_i64x2((__m512i)a, (__m512i)a, 0x4e));
    a = u8_max(a, (vu8)_mm512_shuffle_i64x2((__m512i)a, (__m512i)a, 0xb1));
    a = u8_max(a, (vu8)_mm512_bsrli_epi128((__m512i)a, 8));
    return ((vu32)u8_max(a, (vu8)((vu64)a >> 32)))[0];
}

#define i32_min i32_min
INLINE vi32 i32_min(vi32 a, vi32 b) {
    return (vi32)_mm512_min_epi32((__m512i)a, (__m512i)b);
}

#define i32_max i32_max
INLINE vi32 i32_max(vi32 a, vi32 b) {
    return (vi32)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

#define u8_add_clamped u8_add_clamped
INLINE vu8 u8_add_clamped(vu8 a, vu8 b) {
    return (vu8)_mm512_adds_epu8((__m512i)a, (__m512i)b);
}

#define u8_sub_clamped u8_sub_clamped
INLINE vu8 u8_sub_clamped(vu8 a, vu8 b) {
    return (vu8)_mm512_subs_epu8((__m512i)a, (__m512i)b);
}

#define u8_lookup u8_lookup
INLINE vu8 u8_lookup(const uint8_t table[16], vu8 index) {
    const __m512i entries = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)table));
    return (vu8)_mm512_shuffle_epi8(entries, (__m512i)index);
}

#define u8_from_bits u8_from_bits
INLINE vu8 u8_from_bits(uint64_t bits) {
    return (vu8)_mm512_maskz_mov_epi8(bits, _mm512_set1_epi8(1));
}

#define i32_from_u8 i32_from_u8
INLINE vi32 i32_from_u8(vu8 bytes) {
    return (vi32)_mm512_cvtepu8_epi32(_mm512_castsi512_si128((__m512i)bytes));
}

#define vec_load_quarter vec_load_quarter
INLINE vu8 vec_load_quarter(const void *from) {
    return (vu8)_mm512_castsi128_si512(_mm_loadu_si128(from));
}

#define i8_from_i32 i8_from_i32
INLINE vi8 i8_from_i32(const vi32 words[4]) {
    const __m512i front = _mm512_packs_epi32((__m512i)words[0], (__m512i)words[1]);
    const __m512i back = _mm512_packs_epi32((__m512i)words[2], (__m512i)words[3]);
    const vi32 order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return (vi8)_mm512_permutexvar_epi32((__m512i)order, _mm512_packs_epi16(front, back));
}

#define u8_try_from_f32 u8_try_from_f32
INLINE bool u8_try_from_f32(const vf32 reals[4], int16_t offset, vu8 *bytes) {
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
}

typedef __mmask16 mask32;

#define f32_less f32_less
INLINE mask32 f32_less(vf32 a, vf32 b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
}

#define f32_equal f32_equal
INLINE mask32 f32_equal(vf32 a, vf32 b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ);
}

#define i32_less i32_less
INLINE mask32 i32_less(vi32 a, vi32 b) {
    return _mm512_cmplt_epi32_mask((__m512i)a, (__m512i)b);
}

#define u8_add_where u8_add_where
INLINE vu8 u8_add_where(vi8 mask, vu8 base, vu8 change) {
    return VEC_SELECT(mask, base + change, base);
}

#define u8_add_where32 u8_add_where32
INLINE vu8 u8_add_where32(const mask32 masks[4], vu8 base, vu8 change) {
    const __mmask64 all =
        _mm512_kunpackd(_mm512_kunpackw(masks[3], masks[2]), _mm512_kunpackw(masks[1], masks[0]));
    return (vu8)_mm512_mask_add_epi8((__m512i)base, all, (__m512i)base, (__m512i)change);
}

/* Byte indices that widen four 3-byte numbers, starting at byte k. A set top bit gives 0. */
#define U24(k) (INT32_MIN | ((k) + 2) << 16 | ((k) + 1) << 8 | (k))
#define FOUR_U24(k) U24(k), U24(k + 3), U24(k + 6), U24(k + 9)

#define i32_from_u24 i32_from_u24
INLINE vi32 i32_from_u24(const uint8_t *from) {
    const vi32 words = (vi32)vec_load(from),
               order = {FOUR_U24(0), FOUR_U24(0), FOUR_U24(0), FOUR_U24(0)};
    const vi32 spread =
        __builtin_shufflevector(words, words, 0, 1, 2, 3, 3, 4, 5, 6, 6, 7, 8, 9, 9, 10, 11, 12);
    return (vi32)_mm512_shuffle_epi8((__m512i)spread, (__m512i)order);
}

#define f16_from_f32_down f16_from_f32_down
INLINE vu16_half f16_from_f32_down(vf32 value) {
    return (vu16_half)_mm512_cvtps_ph((__m512)value, _MM_FROUND_TO_NEG_INF);
}

#define f64_straddle f64_straddle
INLINE vf64 f64_straddle(vf64 low, vf64 high, int offset) {
#define STRADDLE(n) (vf64) _mm512_alignr_epi64((__m512i)high, (__m512i)low, n)
    return offset == 0   ? low
           : offset == 1 ? STRADDLE(1)
           : offset == 2 ? STRADDLE(2)
           : offset == 3 ? STRADDLE(3)
           : offset == 4 ? STRADDLE(4)
           : offset == 5 ? STRADDLE(5)
           : offset == 6 ? STRADDLE(6)
                         : STRADDLE(7);
#undef STRADDLE
}

/* Moves the lanes that `bits` selects to the front. Only AVX-512 has this operation. */
#define i32_compress i32_compress
INLINE vi32 i32_compress(vi32 values, uint16_t bits) {
    return (vi32)_mm512_mask_compress_epi32((__m512i)values, bits, (__m512i)values);
}

#define VEC_OPAQUE(value) __asm__("" : "+x"(value))

#endif
