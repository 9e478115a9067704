/* The operations of simd/float_memory.h for x86. Include that header, not this. */
#ifndef OM_SIMD_X86_FLOAT_MEMORY_H
#define OM_SIMD_X86_FLOAT_MEMORY_H

#define f32_from_bf16 f32_from_bf16
#define u16_from_upper_halves u16_from_upper_halves

#if VEC_BYTES == 64

INLINE vf32 f32_from_bf16(vu16_half half) {
    return (vf32)((vu32)_mm512_cvtepu16_epi32((__m256i)half) << 16);
}

INLINE vu16_half u16_from_upper_halves(vu32 words) {
    return (vu16_half)_mm512_cvtepi32_epi16((__m512i)(words >> 16));
}

#define vec_from_half vec_from_half
INLINE vu8 vec_from_half(vu16_half half) {
    return (vu8)_mm512_castsi256_si512((__m256i)half);
}

#elif VEC_BYTES == 32

INLINE vf32 f32_from_bf16(vu16_half half) {
    return (vf32)((vu32)_mm256_cvtepu16_epi32((__m128i)half) << 16);
}

INLINE vu16_half u16_from_upper_halves(vu32 words) {
    const __m256i halves = (__m256i)(words >> 16);
    return (vu16_half)_mm_packus_epi32(_mm256_castsi256_si128(halves),
                                       _mm256_extracti128_si256(halves, 1));
}

#define vec_from_half vec_from_half
INLINE vu8 vec_from_half(vu16_half half) {
    return (vu8)_mm256_castsi128_si256((__m128i)half);
}

/* Rounds two vectors as bf16_round_in_place does, in fewer operations. Only AVX2 has this. */
#define bf16_from_two_f32 bf16_from_two_f32
INLINE vu16 bf16_from_two_f32(vf32 a, vf32 b) {
    const uint64_t upper = 0x0f0e0b0a07060302, lower = 0x0d0c090805040100;
    const __m256i order = (__m256i)(vu64){upper, lower, upper, lower};
    const __m256i first = _mm256_shuffle_epi8((__m256i)a, order);
    const __m256i second = _mm256_shuffle_epi8((__m256i)b, order);
    const vu16 kept = (vu16)_mm256_unpacklo_epi64(first, second);
    /* Taking 1 from the dropped half of an even number turns a tie into a round down. */
    const vu16 dropped =
        (vu16)_mm256_subs_epu16(_mm256_unpackhi_epi64(first, second), (__m256i)(~kept & 1));
    return (vu16)_mm256_permute4x64_epi64((__m256i)(kept + (dropped >> 15)), 0xd8);
}

/* A broadcast from memory is only a load, so this takes one operation instead of two. */
#define f32_load_bf16 f32_load_bf16
INLINE vf32 f32_load_bf16(const void *from) {
    const vu32 order = (vu32){0, 1, 2, 3, 4, 5, 6, 7} * 0x02020000 + 0x01008080;
    return (vf32)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128(from)),
                                     (__m256i)order);
}

#else

INLINE vf32 f32_from_bf16(vu16_half half) {
    return (vf32)_mm_unpacklo_epi16(_mm_setzero_si128(), _mm_loadu_si64(&half));
}

INLINE vu16_half u16_from_upper_halves(vu32 words) {
    const __m128i halves = (__m128i)((vi32)words >> 16);
    vu16_half half;
    _mm_storeu_si64(&half, _mm_packs_epi32(halves, halves));
    return half;
}

#endif

#if VEC_BYTES == 64

#define floats_load_first vec_load_first
#define floats_store_first vec_store_first

#elif VEC_BYTES == 32

/* AVX2 masks whole words only, so an odd 16-bit element is fetched by itself. */
#define floats_load_first floats_load_first
INLINE vu8 floats_load_first(const char *from, size_t bytes) {
    const vi32 words = (vi32)_mm256_maskload_epi32((const void *)from, first_words(bytes));
    if (bytes % 4 == 0)
        return (vu8)words;
    uint16_t last;
    memcpy(&last, from + bytes - 2, 2);
    return (vu8)(words | (((vi32){0, 1, 2, 3, 4, 5, 6, 7} == (int32_t)(bytes / 4)) & last));
}

#define floats_store_first floats_store_first
INLINE void floats_store_first(char *to, vu8 value, size_t bytes) {
    if (bytes & 32)
        vec_store(to, value);
    __m128i rest = _mm256_castsi256_si128((__m256i)value);
    if (bytes & 16) {
        _mm_storeu_si128((void *)to, rest);
        rest = _mm256_extracti128_si256((__m256i)value, 1);
    }
    if (bytes & 8) {
        _mm_storeu_si64(to + (bytes & 16), rest);
        rest = _mm_unpackhi_epi64(rest, rest);
    }
    if (bytes & 4) {
        _mm_storeu_si32(to + (bytes & 24), rest);
        rest = _mm_srli_epi64(rest, 32);
    }
    if (bytes & 2)
        _mm_storeu_si16(to + (bytes & 28), rest);
}

#endif

#endif
