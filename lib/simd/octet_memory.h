/* Octets to and from eight neighbouring elements of any real dtype, which must be a constant. */
#ifndef OM_SIMD_OCTET_MEMORY_H
#define OM_SIMD_OCTET_MEMORY_H

#include "core/dtype.h"
#include "simd/octet.h"

typedef VECTOR_OF(uint16_t, OCTET) u16x8;
typedef VECTOR_OF(uint32_t, OCTET) u32x8;
typedef VECTOR_OF(int32_t, OCTET) i32x8;

INLINE int element_bytes(om_dtype dtype) {
    if (dtype == OM_INT64 || dtype == OM_UINT64 || dtype == OM_FLOAT64)
        return 8;
    if (dtype == OM_INT32 || dtype == OM_UINT32 || dtype == OM_FLOAT32)
        return 4;
    return dtype <= OM_UINT8 ? 1 : 2;
}

/* One register of integers, extended to 64 bits. Any bool but 0 is 1. */
INLINE vu64 u64_load_integers(const char *from, om_dtype dtype) {
    if (element_bytes(dtype) == 8)
        return (vu64)vec_load(from);
#if defined(OM_TARGET_AVX2)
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
#else
    const int size = element_bytes(dtype);
    const bool sign = dtype == OM_INT8 || dtype == OM_INT16 || dtype == OM_INT32;
    const uint64_t sign_bit = (uint64_t)sign << (8 * size - 1);
    uint64_t first = 0, second = 0;
    memcpy(&first, from, size);
    memcpy(&second, from + size, size);
    if (dtype == OM_BOOL)
        return (vu64){first != 0, second != 0};
    return ((vu64){first, second} ^ sign_bit) - sign_bit;
#endif
}

INLINE void u64_store_integers(char *to, vu64 value, int size) {
#define STORE_AS(type)                                                \
    if (size == sizeof(type)) {                                       \
        const VECTOR_OF(type, LANES64) narrow =                       \
            __builtin_convertvector(value, VECTOR_OF(type, LANES64)); \
        memcpy(to, &narrow, sizeof narrow);                           \
    }
    STORE_AS(uint8_t)
    STORE_AS(uint16_t)
    STORE_AS(uint32_t)
    STORE_AS(uint64_t)
#undef STORE_AS
}

INLINE octet octet_from_f32(const char *from) {
    octet result;
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++) {
        vf32_half floats;
        memcpy(&floats, from + k * sizeof floats, sizeof floats);
        result.part[k] = f64_from_f32(floats);
    }
    return result;
}

INLINE u32x8 octet_to_f32(octet value) {
#if defined(OM_TARGET_AVX2)
    return (u32x8)_mm256_set_m128(f32_from_f64(value.part[1]), f32_from_f64(value.part[0]));
#else
    vf32_half floats[OCTET_PARTS];
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++)
        floats[k] = f32_from_f64(value.part[k]);
    u32x8 result;
    memcpy(&result, floats, sizeof result);
    return result;
#endif
}

#if defined(OM_TARGET_AVX2)
INLINE u32x8 octet_low_words(octet value) {
    return __builtin_shufflevector((u32x8)value.part[0], (u32x8)value.part[1], 0, 2, 4, 6, 8, 10,
                                   12, 14);
}
#endif

INLINE octet octet_from_half(const char *from, om_dtype dtype) {
    vf32_half floats[OCTET_PARTS];
#if VEC_BYTES == 64
    const __m128i halves = _mm_loadu_si128((const void *)from);
    floats[0] = dtype == OM_FLOAT16 ? _mm256_cvtph_ps(halves)
                                    : (__m256)((u32x8)_mm256_cvtepu16_epi32(halves) << 16);
#elif defined(OM_TARGET_AVX2)
    /* Four at a time, as moves between the halves of a register are what limits these kernels. */
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++) {
        const __m128i halves = _mm_loadu_si64(from + k * LANES64 * sizeof(uint16_t));
        floats[k] = dtype == OM_FLOAT16 ? _mm_cvtph_ps(halves)
                                        : (__m128)_mm_unpacklo_epi16((__m128i){0}, halves);
    }
#else
    UNROLL
    for (int k = 0; k < 2; k++) {
        vu16_half halves;
        memcpy(&halves, from + k * sizeof halves, sizeof halves);
        const vf32 four = dtype == OM_FLOAT16 ? f32_from_f16(halves)
                                              : (vf32)(__builtin_convertvector(halves, vu32) << 16);
        floats[2 * k] = __builtin_shufflevector(four, four, 0, 1);
        floats[2 * k + 1] = __builtin_shufflevector(four, four, 2, 3);
    }
#endif
    octet result;
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++)
        result.part[k] = f64_from_f32(floats[k]);
    return result;
}

/* Rounds to float32 and then to nearest, ties to even. A NaN must be kept from carrying into its
 * sign. */
INLINE u16x8 octet_to_bf16(octet value) {
    u32x8 bits = octet_to_f32(value);
#if VEC_BYTES > 16
    bits = (u32x8)_mm256_min_epi32((__m256i)bits, _mm256_set1_epi32(0x7fff0000));
    bits = (u32x8)_mm256_min_epu32((__m256i)bits, _mm256_set1_epi32((int)0xffff0000));
    const __m256i rounded = (__m256i)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
#if defined(OCTET_AVX512)
    return (u16x8)_mm256_cvtepi32_epi16(rounded);
#else
    return (u16x8)_mm_packus_epi32(_mm256_castsi256_si128(rounded),
                                   _mm256_extracti128_si256(rounded, 1));
#endif
#else
    const u32x8 nan = (u32x8)((i32x8)(0x7f800000 - (bits & 0x7fffffff)) >> 31);
    return __builtin_convertvector((bits + ((0x7fff + (bits >> 16 & 1)) & ~nan)) >> 16, u16x8);
#endif
}

/* Rounds once. The step through float32 is exact, because the value is first cut to 13 bits, of
 * which the last records whether anything was dropped. */
INLINE u16x8 octet_to_half(octet value, om_dtype dtype) {
    const uint64_t dropped = (1ULL << 40) - 1;
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++) {
        const vu64 wide = (vu64)value.part[k];
        value.part[k] = (vf64)((wide | ((wide & dropped) + dropped)) & ~dropped);
    }
    if (dtype == OM_BFLOAT16)
        return octet_to_bf16(value);
#if VEC_BYTES == 64
    return (u16x8)_mm256_cvtps_ph(f32_from_f64(value.part[0]), _MM_FROUND_TO_NEAREST_INT);
#elif defined(OM_TARGET_AVX2)
    return (u16x8)_mm_unpacklo_epi64(
        _mm_cvtps_ph(f32_from_f64(value.part[0]), _MM_FROUND_TO_NEAREST_INT),
        _mm_cvtps_ph(f32_from_f64(value.part[1]), _MM_FROUND_TO_NEAREST_INT));
#else
    const u32x8 bits = octet_to_f32(value);
    const vu16_half low = f16_from_f32((vf32)__builtin_shufflevector(bits, bits, 0, 1, 2, 3));
    const vu16_half high = f16_from_f32((vf32)__builtin_shufflevector(bits, bits, 4, 5, 6, 7));
    return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
#endif
}

/* Floats become float64; integers and bool are extended. */
INLINE octet octet_load(const void *from, om_dtype dtype) {
    if (dtype == OM_FLOAT16 || dtype == OM_BFLOAT16)
        return octet_from_half(from, dtype);
    if (dtype == OM_FLOAT32)
        return octet_from_f32(from);
    octet result;
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++)
        result.part[k] =
            (vf64)u64_load_integers((const char *)from + k * LANES64 * element_bytes(dtype), dtype);
    return result;
}

/* Floats are rounded to nearest; integers wrap. */
INLINE void octet_store(void *to, octet value, om_dtype dtype) {
    const int size = element_bytes(dtype);
    if (dtype == OM_FLOAT16 || dtype == OM_BFLOAT16) {
        const u16x8 halves = octet_to_half(value, dtype);
        memcpy(to, &halves, sizeof halves);
    } else if (dtype == OM_FLOAT32) {
        UNROLL
        for (int k = 0; k < OCTET_PARTS; k++) {
            const vf32_half floats = f32_from_f64(value.part[k]);
            memcpy((char *)to + k * sizeof floats, &floats, sizeof floats);
        }
    } else {
        UNROLL
        for (int k = 0; k < OCTET_PARTS; k++)
            u64_store_integers((char *)to + k * LANES64 * size, (vu64)value.part[k], size);
    }
}

enum { OCTET_STREAM_F32_ALIGNMENT = 16 };

/* Stores past the caches if the elements have 4 or 8 bytes. `to` is aligned to 32 bytes, or as
 * above for float32, and the stores just before and after should complete its cache line. */
INLINE void octet_stream(void *to, octet value, om_dtype dtype) {
    if (element_bytes(dtype) < 4) {
        octet_store(to, value, dtype);
        return;
    }
#if VEC_BYTES == 64
    if (dtype == OM_FLOAT32) {
        const __m256 floats = f32_from_f64(value.part[0]);
        _mm_stream_ps(to, _mm256_castps256_ps128(floats));
        _mm_stream_ps((float *)to + OCTET / 2, _mm256_extractf128_ps(floats, 1));
        return;
    }
#elif defined(OM_TARGET_AVX2)
    if (dtype == OM_FLOAT32) { /* joining the halves would take the unit that conversions need */
        _mm_stream_ps(to, f32_from_f64(value.part[0]));
        _mm_stream_ps((float *)to + LANES64, f32_from_f64(value.part[1]));
        return;
    }
    if (element_bytes(dtype) == 4) {
        vec_stream(to, (vu8)octet_low_words(value));
        return;
    }
#endif
    char packed[sizeof value];
    octet_store(packed, value, dtype);
    UNROLL
    for (int done = 0; done < OCTET * element_bytes(dtype); done += VEC_BYTES)
        vec_stream((char *)to + done, vec_load(packed + done));
}

/* Fewer than eight elements, without masks or branches: the first `piece` of them in the low half
 * of the lanes, and the last `piece` in the high half. The two may overlap. */
typedef struct octet_ends {
    int piece; /* a constant: 1, 2 or 4 */
    int last;  /* the element at which the second piece starts */
} octet_ends;

/* In whole registers where it can, as a load cannot be forwarded from several stores. */
INLINE void copy_piece(char *to, const char *from, int bytes) {
    if (bytes < VEC_BYTES)
        memcpy(to, from, bytes);
    UNROLL
    for (int done = 0; done + VEC_BYTES <= bytes; done += VEC_BYTES)
        vec_store(to + done, vec_load(from + done));
}

INLINE octet octet_load_ends(const void *from, octet_ends ends, om_dtype dtype) {
    const int size = element_bytes(dtype), bytes = ends.piece * size, half = OCTET / 2 * size;
    char packed[sizeof(octet)];
    UNROLL
    for (int k = 0; k < 2; k++) {
        const char *piece = (const char *)from + k * ends.last * size;
        if (bytes == half) {
            copy_piece(packed + k * half, piece, half);
            continue;
        }
        uint64_t low = 0, high = 0;
        memcpy(&low, piece, bytes < 8 ? bytes : 8);
        if (bytes > 8)
            memcpy(&high, piece + 8, 8);
        const VECTOR_OF(uint64_t, 4) padded = {low, high};
        copy_piece(packed + k * half, (const char *)&padded, half);
    }
    return octet_load(packed, dtype);
}

INLINE void octet_store_ends(void *to, octet value, octet_ends ends, om_dtype dtype) {
    const int size = element_bytes(dtype);
    char packed[sizeof value];
    octet_store(packed, value, dtype);
    copy_piece(to, packed, ends.piece * size);
    copy_piece((char *)to + ends.last * size, packed + OCTET / 2 * size, ends.piece * size);
}

/* The lanes from `first` up to `end`, where 0 <= first <= end <= 8. */
typedef struct octet_range {
    int first, end;
} octet_range;

#if defined(OCTET_AVX512)
/* One bit a byte. */
INLINE uint64_t octet_range_mask(octet_range range, int size) {
    return _bzhi_u64(~0ULL, range.end * size) & ~_bzhi_u64(~0ULL, range.first * size);
}
#else
/* With AVX2, in pieces of constant size, because a call would spill every register. */
INLINE void copy_range(char *to, const char *from, octet_range range, int size) {
    const int count = range.end - range.first;
    int done = range.first * size;
    if (VEC_BYTES == 16) {
        memcpy(to + done, from + done, (size_t)count * size);
        return;
    }
    UNROLL
    for (int piece = OCTET; piece > 0; piece /= 2) {
        if (count & piece) {
            memcpy(to + done, from + done, piece * size);
            done += piece * size;
        }
    }
}
#endif

/* Touches only the elements in `range`, and zeroes the other lanes. */
INLINE octet octet_load_range(const void *from, octet_range range, om_dtype dtype) {
    const int size = element_bytes(dtype);
    char packed[sizeof(octet)] = {0};
#if defined(OCTET_AVX512)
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
#else
#if defined(OM_TARGET_AVX2)
    if (size >= 4) {
        UNROLL
        for (int k = 0; k < size / 4; k++) {
            const i32x8 lane = ((i32x8){0, 1, 2, 3, 4, 5, 6, 7} + 8 * k) / (size / 4);
            const __m256i mask = (__m256i)((lane >= range.first) & (lane < range.end));
            vec_store(packed + 32 * k, (vu8)_mm256_maskload_epi32((const int *)from + 8 * k, mask));
        }
        return octet_load(packed, dtype);
    }
#endif
    copy_range(packed, from, range, size);
#endif
    return octet_load(packed, dtype);
}

INLINE void octet_store_range(void *to, octet value, octet_range range, om_dtype dtype) {
    const int size = element_bytes(dtype);
    char packed[sizeof value] = {0};
    octet_store(packed, value, dtype);
#if defined(OCTET_AVX512)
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
#else
    copy_range(to, packed, range, size);
#endif
}

/* Completes cache lines that whole octets are streamed to only in part. */
INLINE void octet_stream_f32_range(void *to, octet value, octet_range range) {
#if defined(__SSE2__)
    int words[OCTET];
    octet_store(words, value, OM_FLOAT32);
    for (int lane = range.first; lane < range.end; lane++)
        _mm_stream_si32((int *)to + lane, words[lane]);
#else
    octet_store_range(to, value, range, OM_FLOAT32);
#endif
}

#endif
