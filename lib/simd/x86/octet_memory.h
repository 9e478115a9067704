/* The operations of simd/octet_memory.h for x86. Include that header, not this. */
#ifndef OM_SIMD_X86_OCTET_MEMORY_H
#define OM_SIMD_X86_OCTET_MEMORY_H

#define word_stream word_stream
INLINE void word_stream(char *to, const char *from) {
    int word;
    memcpy(&word, from, sizeof word);
    _mm_stream_si32((int *)to, word);
}

#if VEC_BYTES == 64

#define octet_low_halves octet_low_halves
INLINE u16x8 octet_low_halves(octet value) {
    return (u16x8)_mm512_cvtepi64_epi16((__m512i)value.part[0]);
}

#define f32_from_bf16_bits f32_from_bf16_bits
INLINE vf32 f32_from_bf16_bits(vu16_half halves) {
    return (vf32)((vu32)_mm512_cvtepu16_epi32((__m256i)halves) << 16);
}

#define octet_from_half octet_from_half
INLINE octet octet_from_half(const char *from, om_dtype dtype) {
    const __m128i halves = _mm_loadu_si128((const void *)from);
    return (octet){
        {f64_from_f32(dtype == OM_FLOAT16 ? _mm256_cvtph_ps(halves)
                                          : (__m256)((u32x8)_mm256_cvtepu16_epi32(halves) << 16))}};
}

#define octet_store_half octet_store_half
INLINE void octet_store_half(char *to, octet value, om_dtype dtype) {
    const __m256 floats = f32_from_f64(value.part[0]);
    _mm_storeu_si128((void *)to, dtype == OM_FLOAT16
                                     ? _mm256_cvtps_ph(floats, _MM_FROUND_TO_NEAREST_INT)
                                     : _mm256_cvtepi32_epi16((__m256i)((u32x8)floats >> 16)));
}

#define octet_stream_narrow octet_stream_narrow
INLINE bool octet_stream_narrow(void *to, octet value, om_dtype dtype) {
    if (dtype == OM_FLOAT32) {
        const __m256 floats = f32_from_f64(value.part[0]);
        _mm_stream_ps(to, _mm256_castps256_ps128(floats));
        _mm_stream_ps((float *)to + OCTET / 2, _mm256_extractf128_ps(floats, 1));
        return true;
    }
    return false;
}

#elif VEC_BYTES == 32

#define u64_load_integers u64_load_integers
INLINE vu64 u64_load_integers(const char *from, om_dtype dtype) {
    if (element_bytes(dtype) == 8)
        return (vu64)vec_load(from);
    const int bytes = LANES64 * element_bytes(dtype);
    const __m128i raw = bytes == 16  ? _mm_loadu_si128((const void *)from)
                        : bytes == 8 ? _mm_loadu_si64(from)
                                     : _mm_loadu_si32(from);
    if (dtype == OM_BOOL)
        return (vu64)_mm256_min_epu8(_mm256_cvtepu8_epi64(raw), _mm256_set1_epi8(1));
    return (vu64)(dtype == OM_INT32    ? _mm256_cvtepi32_epi64(raw)
                  : dtype == OM_UINT32 ? _mm256_cvtepu32_epi64(raw)
                  : dtype == OM_INT16  ? _mm256_cvtepi16_epi64(raw)
                  : dtype == OM_UINT16 ? _mm256_cvtepu16_epi64(raw)
                  : dtype == OM_INT8   ? _mm256_cvtepi8_epi64(raw)
                                       : _mm256_cvtepu8_epi64(raw));
}

#define f32_from_bf16_bits f32_from_bf16_bits
INLINE vf32 f32_from_bf16_bits(vu16_half halves) {
    return (vf32)((vu32)_mm256_cvtepu16_epi32((__m128i)halves) << 16);
}

#define u16_load_high_halves u16_load_high_halves
INLINE vu8 u16_load_high_halves(const char *from) {
    return (vu8)_mm256_blend_epi16((__m256i)vec_load(from + sizeof(uint16_t)),
                                   (__m256i)vec_load(from + VEC_BYTES), 0xaa);
}

#define octet_low_halves octet_low_halves
INLINE u16x8 octet_low_halves(octet value) {
    const __m256i words =
        (__m256i)_mm256_shuffle_ps((__m256)value.part[0], (__m256)value.part[1], 0x88);
    /* Each segment has two lanes of each part, and leaves gaps for those of the other segment. */
    const vu32 order = {0x05040100, ~0U, 0x0d0c0908, ~0U, ~0U, 0x05040100, ~0U, 0x0d0c0908};
    const __m256i spread = _mm256_shuffle_epi8(words, (__m256i)order);
    return (u16x8)(_mm256_castsi256_si128(spread) | _mm256_extracti128_si256(spread, 1));
}

INLINE u32x8 octet_low_words(octet value) {
    return __builtin_shufflevector((u32x8)value.part[0], (u32x8)value.part[1], 0, 2, 4, 6, 8, 10,
                                   12, 14);
}

#define octet_from_half octet_from_half
INLINE octet octet_from_half(const char *from, om_dtype dtype) {
    vf32_half floats[OCTET_PARTS];
    /* Four at a time, because moves between the halves of a register limit these kernels. */
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++) {
        const __m128i halves = _mm_loadu_si64(from + k * LANES64 * sizeof(uint16_t));
        floats[k] = dtype == OM_FLOAT16 ? _mm_cvtph_ps(halves)
                                        : (__m128)_mm_unpacklo_epi16((__m128i){0}, halves);
    }
    octet result;
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++)
        result.part[k] = f64_from_f32(floats[k]);
    return result;
}

#define octet_store_half octet_store_half
INLINE void octet_store_half(char *to, octet value, om_dtype dtype) {
    const __m128 low = f32_from_f64(value.part[0]), high = f32_from_f64(value.part[1]);
    if (dtype == OM_BFLOAT16) {
        _mm_storeu_si128((void *)to, _mm_packus_epi32(_mm_srli_epi32((__m128i)low, 16),
                                                      _mm_srli_epi32((__m128i)high, 16)));
        return;
    }
    /* A second store costs less than a shuffle that joins the two. */
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++) {
        __m128i halves = _mm_cvtps_ph(k == 0 ? low : high, _MM_FROUND_TO_NEAREST_INT);
        VEC_OPAQUE(halves);
        _mm_storeu_si64(to + k * LANES64 * sizeof(uint16_t), halves);
    }
}

#define octet_stream_narrow octet_stream_narrow
INLINE bool octet_stream_narrow(void *to, octet value, om_dtype dtype) {
    if (dtype == OM_FLOAT32) { /* joining the halves would take the unit that conversions need */
        _mm_stream_ps(to, f32_from_f64(value.part[0]));
        _mm_stream_ps((float *)to + LANES64, f32_from_f64(value.part[1]));
        return true;
    }
    if (element_bytes(dtype) == 4) {
        vec_stream(to, (vu8)octet_low_words(value));
        return true;
    }
    return false;
}

#endif

#if VEC_BYTES > 16
#define octet_load_f32_range octet_load_f32_range
INLINE octet octet_load_f32_range(const float *from, octet_range range) {
    const VECTOR_OF(int32_t, OCTET) lane = {0, 1, 2, 3, 4, 5, 6, 7};
    const __m256 floats =
        _mm256_maskload_ps(from, (__m256i)((lane >= range.first) & (lane < range.end)));
    return octet_from_f32((const char *)&floats);
}
#endif

#endif
