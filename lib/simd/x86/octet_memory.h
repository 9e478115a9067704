/* The operations of simd/octet_memory.h for x86. Include that header, not this. */
#ifndef OM_SIMD_X86_OCTET_MEMORY_H
#define OM_SIMD_X86_OCTET_MEMORY_H

#if VEC_BYTES == 64

#define octet_from_half octet_from_half
INLINE octet octet_from_half(const char *from, om_dtype dtype) {
    vf32_half floats[OCTET_PARTS];
    const __m128i halves = _mm_loadu_si128((const void *)from);
    floats[0] = dtype == OM_FLOAT16 ? _mm256_cvtph_ps(halves)
                                    : (__m256)((u32x8)_mm256_cvtepu16_epi32(halves) << 16);
    octet result;
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++)
        result.part[k] = f64_from_f32(floats[k]);
    return result;
}

#define octet_to_f16 octet_to_f16
INLINE u16x8 octet_to_f16(octet value) {
    return (u16x8)_mm256_cvtps_ph(f32_from_f64(value.part[0]), _MM_FROUND_TO_NEAREST_INT);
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
    __m128i raw = bytes == 16  ? _mm_loadu_si128((const void *)from)
                  : bytes == 8 ? _mm_loadu_si64(from)
                               : _mm_loadu_si32(from);
    if (dtype == OM_BOOL)
        raw = _mm_min_epu8(raw, _mm_set1_epi8(1));
    return (vu64)(dtype == OM_INT32    ? _mm256_cvtepi32_epi64(raw)
                  : dtype == OM_UINT32 ? _mm256_cvtepu32_epi64(raw)
                  : dtype == OM_INT16  ? _mm256_cvtepi16_epi64(raw)
                  : dtype == OM_UINT16 ? _mm256_cvtepu16_epi64(raw)
                  : dtype == OM_INT8   ? _mm256_cvtepi8_epi64(raw)
                                       : _mm256_cvtepu8_epi64(raw));
}

#define octet_to_f32 octet_to_f32
INLINE u32x8 octet_to_f32(octet value) {
    return (u32x8)_mm256_set_m128(f32_from_f64(value.part[1]), f32_from_f64(value.part[0]));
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

#define octet_to_f16 octet_to_f16
INLINE u16x8 octet_to_f16(octet value) {
    return (u16x8)_mm_unpacklo_epi64(
        _mm_cvtps_ph(f32_from_f64(value.part[0]), _MM_FROUND_TO_NEAREST_INT),
        _mm_cvtps_ph(f32_from_f64(value.part[1]), _MM_FROUND_TO_NEAREST_INT));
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
#define octet_to_bf16 octet_to_bf16
INLINE u16x8 octet_to_bf16(octet value) {
    u32x8 bits = octet_to_f32(value);
    bits = (u32x8)_mm256_min_epi32((__m256i)bits, _mm256_set1_epi32(0x7fff0000));
    bits = (u32x8)_mm256_min_epu32((__m256i)bits, _mm256_set1_epi32((int)0xffff0000));
    const __m256i rounded = (__m256i)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
#if defined(OM_TARGET_AVX512)
    return (u16x8)_mm256_cvtepi32_epi16(rounded);
#else
    return (u16x8)_mm_packus_epi32(_mm256_castsi256_si128(rounded),
                                   _mm256_extracti128_si256(rounded, 1));
#endif
}
#endif

#if defined(OM_TARGET_AVX512)

/* One bit per byte. */
INLINE uint64_t octet_range_mask(octet_range range, int size) {
    return _bzhi_u64(~0ULL, range.end * size) & ~_bzhi_u64(~0ULL, range.first * size);
}

#define octet_load_range octet_load_range
INLINE octet octet_load_range(const void *from, octet_range range, om_dtype dtype) {
    const int size = element_bytes(dtype);
    char packed[sizeof(octet)] = {0};
    const int piece = size < 4    ? 16
                      : size == 4 ? LANES64 * size
                                  : 32; /* what octet_load reads at a time */
    UNROLL
    for (int done = 0; done < OCTET * size; done += piece) {
        const uint64_t mask = octet_range_mask(range, size) >> done;
        if (piece == 16)
            _mm_storeu_si128((void *)(packed + done),
                             _mm_maskz_loadu_epi8(mask, (const char *)from + done));
        else
            _mm256_storeu_si256((void *)(packed + done),
                                _mm256_maskz_loadu_epi8(mask, (const char *)from + done));
    }
    return octet_load(packed, dtype);
}

#define octet_store_range octet_store_range
INLINE void octet_store_range(void *to, octet value, octet_range range, om_dtype dtype) {
    const int size = element_bytes(dtype);
    char packed[sizeof value] = {0};
    octet_store(packed, value, dtype);
    const int piece = size < 4    ? 16
                      : size == 4 ? LANES64 * size
                                  : 32; /* what octet_store writes at a time */
    UNROLL
    for (int done = 0; done < OCTET * size; done += piece) {
        const uint64_t mask = octet_range_mask(range, size) >> done;
        /* By bytes, or gcc fuses the store with a vextract, which faults on masked lanes. */
        if (piece == 16)
            _mm_mask_storeu_epi8((char *)to + done, mask,
                                 size == 1 ? _mm_loadu_si64(packed)
                                           : _mm_loadu_si128((const void *)(packed + done)));
        else
            _mm256_mask_storeu_epi8((char *)to + done, mask,
                                    _mm256_loadu_si256((const void *)(packed + done)));
    }
}

#elif defined(OM_TARGET_AVX2)

#define octet_load_range octet_load_range
INLINE octet octet_load_range(const void *from, octet_range range, om_dtype dtype) {
    const int size = element_bytes(dtype);
    char packed[sizeof(octet)] = {0};
    if (size >= 4) {
        UNROLL
        for (int k = 0; k < size / 4; k++) {
            const i32x8 lane = ((i32x8){0, 1, 2, 3, 4, 5, 6, 7} + 8 * k) / (size / 4);
            const __m256i mask = (__m256i)((lane >= range.first) & (lane < range.end));
            vec_store(packed + 32 * k, (vu8)_mm256_maskload_epi32((const int *)from + 8 * k, mask));
        }
        return octet_load(packed, dtype);
    }
    copy_range(packed, from, range, size);
    return octet_load(packed, dtype);
}

#endif

#define octet_stream_f32_range octet_stream_f32_range
INLINE void octet_stream_f32_range(void *to, octet value, octet_range range) {
    int words[OCTET];
    octet_store(words, value, OM_FLOAT32);
    for (int lane = range.first; lane < range.end; lane++)
        _mm_stream_si32((int *)to + lane, words[lane]);
}

#endif
