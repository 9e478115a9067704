/* The operations of portable.h for 256-bit vectors, on AVX2 or AVX-512. Include vec.h, not this. */
#ifndef OM_SIMD_X86_AVX2_H
#define OM_SIMD_X86_AVX2_H

#include <immintrin.h>

INLINE __m256i first_words(size_t bytes) {
    return (__m256i)((vi32){0, 1, 2, 3, 4, 5, 6, 7} < (int32_t)(bytes / 4));
}

/* AVX2 masks whole words only. */
#define vec_load_first vec_load_first
INLINE vu8 vec_load_first(const void *from, size_t bytes) {
    if (bytes % 4 == 0)
        return (vu8)_mm256_maskload_epi32(from, first_words(bytes));
    vu8 value = {0};
    memcpy(&value, from, bytes);
    return value;
}

#define vec_store_first vec_store_first
INLINE void vec_store_first(void *to, vu8 value, size_t bytes) {
    if (!OM_AVOID_MASKED_STORES && bytes % 4 == 0) {
        _mm256_maskstore_epi32(to, first_words(bytes), (__m256i)value);
        return;
    }
    size_t done = 0;
    UNROLL
    for (size_t piece = VEC_BYTES; piece > 0; piece /= 2) {
        if (bytes & piece) {
            memcpy((char *)to + done, (const char *)&value + done, piece);
            done += piece;
        }
    }
}

#define vec_stream vec_stream
INLINE void vec_stream(void *to, vu8 value) {
    _mm256_stream_si256(to, (__m256i)value);
}

#define vec_stream_fence vec_stream_fence
INLINE void vec_stream_fence(void) {
    _mm_sfence();
}

#define f32_fma f32_fma
INLINE vf32 f32_fma(vf32 a, vf32 b, vf32 c) {
    return _mm256_fmadd_ps(a, b, c);
}

#define f64_fma f64_fma
INLINE vf64 f64_fma(vf64 a, vf64 b, vf64 c) {
    return _mm256_fmadd_pd(a, b, c);
}

#define f32_sqrt f32_sqrt
INLINE vf32 f32_sqrt(vf32 a) {
    return _mm256_sqrt_ps(a);
}

#define f64_sqrt f64_sqrt
INLINE vf64 f64_sqrt(vf64 a) {
    return _mm256_sqrt_pd(a);
}

#define f32_min f32_min
INLINE vf32 f32_min(vf32 a, vf32 b) {
    return _mm256_min_ps(a, b);
}

#define f32_max f32_max
INLINE vf32 f32_max(vf32 a, vf32 b) {
    return _mm256_max_ps(a, b);
}

#define f64_from_f32 f64_from_f32
INLINE vf64 f64_from_f32(vf32_half a) {
    return _mm256_cvtps_pd(a);
}

#define f32_from_f64 f32_from_f64
INLINE vf32_half f32_from_f64(vf64 a) {
    return _mm256_cvtpd_ps(a);
}

#define f32_from_f16 f32_from_f16
INLINE vf32 f32_from_f16(vu16_half half) {
    return _mm256_cvtph_ps((__m128i)half);
}

#define f16_from_f32 f16_from_f32
INLINE vu16_half f16_from_f32(vf32 value) {
    return (vu16_half)_mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT);
}

#define u64_mul_low32 u64_mul_low32
INLINE vu64 u64_mul_low32(vu64 a, vu64 b) {
    return (vu64)_mm256_mul_epu32((__m256i)a, (__m256i)b);
}

#define mask32_bits mask32_bits
INLINE unsigned mask32_bits(vi32 mask) {
    return (unsigned)_mm256_movemask_ps((__m256)mask);
}

#define mask64_bits mask64_bits
INLINE unsigned mask64_bits(vi64 mask) {
    return (unsigned)_mm256_movemask_pd((__m256d)mask);
}

#define f64_lesser f64_lesser
INLINE vf64 f64_lesser(vf64 a, vf64 b) {
    return _mm256_min_pd(a, b);
}

#define f64_greater f64_greater
INLINE vf64 f64_greater(vf64 a, vf64 b) {
    return _mm256_max_pd(a, b);
}

#define f32_round_down f32_round_down
INLINE vf32 f32_round_down(vf32 a) {
    return _mm256_floor_ps(a);
}

#define f64_round_down f64_round_down
INLINE vf64 f64_round_down(vf64 a) {
    return _mm256_floor_pd(a);
}

#define f64_from_unsigned f64_from_unsigned
INLINE vf64 f64_from_unsigned(vu64 a) {
    /* Each half goes into the mantissa of a power of two; only the last sum rounds. */
    const vf64 high = (vf64)(a >> 32 | (vu64)VEC_SPLAT(vf64, 0x1p84));
    const vf64 low = (vf64)((a & 0xffffffff) | (vu64)VEC_SPLAT(vf64, 0x1p52));
    return (high - (0x1p84 + 0x1p52)) + low;
}

#define vec_load_once vec_load_once
INLINE vu8 vec_load_once(const void *from) {
    vu8 value = vec_load(from);
    __asm__("" : "+x"(value));
    return value;
}

#define u8_min u8_min
INLINE vu8 u8_min(vu8 a, vu8 b) {
    return (vu8)_mm256_min_epu8((__m256i)a, (__m256i)b);
}

#define u8_max u8_max
INLINE vu8 u8_max(vu8 a, vu8 b) {
    return (vu8)_mm256_max_epu8((__m256i)a, (__m256i)b);
}

#define u8_max_of_words u8_max_of_words
INLINE uint32_t u8_max_of_words(vu8 a) {
    a = u8_max(a, (vu8)_mm256_permute4x64_epi64((__m256i)a, 0x4e));
    a = u8_max(a, (vu8)_mm256_bsrli_epi128((__m256i)a, 8));
    return ((vu32)u8_max(a, (vu8)((vu64)a >> 32)))[0];
}

#define i32_min i32_min
INLINE vi32 i32_min(vi32 a, vi32 b) {
    return (vi32)_mm256_min_epi32((__m256i)a, (__m256i)b);
}

#define i32_max i32_max
INLINE vi32 i32_max(vi32 a, vi32 b) {
    return (vi32)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

#define u8_add_clamped u8_add_clamped
INLINE vu8 u8_add_clamped(vu8 a, vu8 b) {
    return (vu8)_mm256_adds_epu8((__m256i)a, (__m256i)b);
}

#define u8_sub_clamped u8_sub_clamped
INLINE vu8 u8_sub_clamped(vu8 a, vu8 b) {
    return (vu8)_mm256_subs_epu8((__m256i)a, (__m256i)b);
}

#define u8_lookup u8_lookup
INLINE vu8 u8_lookup(const uint8_t table[16], vu8 index) {
    const __m256i entries = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table));
    return (vu8)_mm256_shuffle_epi8(entries, (__m256i)index);
}

#define u8_from_bits u8_from_bits
INLINE vu8 u8_from_bits(uint64_t bits) {
    const uint64_t each_byte = 0x0101010101010101;
    const vu64 source = {0, each_byte, 2 * each_byte, 3 * each_byte};
    const vu64 copies = (vu64)_mm256_shuffle_epi8(_mm256_set1_epi32((int)bits), (__m256i)source);
    return u8_min((vu8)(copies & 0x8040201008040201), VEC_SPLAT(vu8, 1));
}

#define i32_from_u8 i32_from_u8
INLINE vi32 i32_from_u8(vu8 bytes) {
    return (vi32)_mm256_cvtepu8_epi32(_mm256_castsi256_si128((__m256i)bytes));
}

#define vec_load_quarter vec_load_quarter
INLINE vu8 vec_load_quarter(const void *from) {
    return (vu8)_mm256_castsi128_si256(_mm_loadl_epi64(from));
}

#define i8_from_i32 i8_from_i32
INLINE vi8 i8_from_i32(const vi32 words[4]) {
    const __m256i front = _mm256_packs_epi32((__m256i)words[0], (__m256i)words[1]);
    const __m256i back = _mm256_packs_epi32((__m256i)words[2], (__m256i)words[3]);
    const vi32 order = {0, 4, 1, 5, 2, 6, 3, 7};
    return (vi8)_mm256_permutevar8x32_epi32(_mm256_packs_epi16(front, back), (__m256i)order);
}

#define u8_try_from_f32 u8_try_from_f32
INLINE bool u8_try_from_f32(const vf32 reals[4], int16_t offset, vu8 *bytes) {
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
}

/* Byte indices that widen four 3-byte numbers, starting at byte k. A set top bit gives 0. */
#define U24(k) (INT32_MIN | ((k) + 2) << 16 | ((k) + 1) << 8 | (k))
#define FOUR_U24(k) U24(k), U24(k + 3), U24(k + 6), U24(k + 9)

#define i32_from_u24 i32_from_u24
INLINE vi32 i32_from_u24(const uint8_t *from) {
    const vi32 order = {FOUR_U24(4), FOUR_U24(0)};
    return (vi32)_mm256_shuffle_epi8((__m256i)vec_load(from - 4), (__m256i)order);
}

#define f16_from_f32_down f16_from_f32_down
INLINE vu16_half f16_from_f32_down(vf32 value) {
    return (vu16_half)_mm256_cvtps_ph((__m256)value, _MM_FROUND_TO_NEG_INF);
}

/* The gather instruction is slower than this on many CPUs. A broadcast from memory is only a load.
 */
#define i32_gather i32_gather
INLINE vi32 i32_gather(const int32_t *table, const int32_t *indices) {
#define GATHER1(lane) _mm256_broadcast_ss((const float *)table + (uint32_t)indices[lane])
#define GATHER2(lane) _mm256_blend_ps(GATHER1(lane), GATHER1(lane + 1), 0xaa)
#define GATHER4(lane) _mm256_blend_ps(GATHER2(lane), GATHER2(lane + 2), 0xcc)
    return (vi32)_mm256_blend_ps(GATHER4(0), GATHER4(4), 0xf0);
}

/* By an addition, because the shift that gcc prefers would compete with shuffles for its unit. */
#define u32_double u32_double
INLINE vu32 u32_double(vu32 a) {
    __asm__("vpaddd %1, %1, %0" : "=x"(a) : "x"(a));
    return a;
}

#define f64_straddle f64_straddle
INLINE vf64 f64_straddle(vf64 low, vf64 high, int offset) {
    if (offset == 0)
        return low;
#if defined(OM_TARGET_AVX512)
    return (vf64)(offset == 1   ? _mm256_alignr_epi64((__m256i)high, (__m256i)low, 1)
                  : offset == 2 ? _mm256_alignr_epi64((__m256i)high, (__m256i)low, 2)
                                : _mm256_alignr_epi64((__m256i)high, (__m256i)low, 3));
#else
    const __m256d middle = _mm256_permute2f128_pd(low, high, 0x21);
    return offset == 1   ? _mm256_shuffle_pd(low, middle, 5)
           : offset == 2 ? middle
                         : _mm256_shuffle_pd(middle, high, 5);
#endif
}

#define VEC_KEEP_ORDER(value) __asm__ volatile("" : "+x"(value))

#define VEC_OPAQUE(value) __asm__("" : "+x"(value))

#endif
