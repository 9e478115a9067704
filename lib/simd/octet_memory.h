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

#if VEC_BYTES == 64
#define WIDEST(operation) _mm512_##operation
#elif VEC_BYTES == 32
#define WIDEST(operation) _mm256_##operation
#endif

/* One register of integers, extended to 64 bits. */
INLINE vu64 u64_load_integers(const char *from, om_dtype dtype) {
    if (element_bytes(dtype) == 8)
        return (vu64)vec_load(from);
#if VEC_BYTES > 16
    if (element_bytes(dtype) == 4) {
        VECTOR_OF(long long, LANES64 / 2) words;
        memcpy(&words, from, sizeof words);
        return (vu64)(dtype == OM_INT32 ? WIDEST(cvtepi32_epi64)(words)
                                        : WIDEST(cvtepu32_epi64)(words));
    }
    const int bytes = LANES64 * element_bytes(dtype);
    const __m128i raw = bytes == 16  ? _mm_loadu_si128((const void *)from)
                        : bytes == 8 ? _mm_loadu_si64(from)
                                     : _mm_loadu_si32(from);
    return (vu64)(dtype == OM_INT16    ? WIDEST(cvtepi16_epi64)(raw)
                  : dtype == OM_UINT16 ? WIDEST(cvtepu16_epi64)(raw)
                  : dtype == OM_INT8   ? WIDEST(cvtepi8_epi64)(raw)
                                       : WIDEST(cvtepu8_epi64)(raw));
#else
    const int size = element_bytes(dtype);
    const bool sign = dtype == OM_INT8 || dtype == OM_INT16 || dtype == OM_INT32;
    const uint64_t sign_bit = (uint64_t)sign << (8 * size - 1);
    uint64_t first = 0, second = 0;
    memcpy(&first, from, size);
    memcpy(&second, from + size, size);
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
    EACH_PART(k) {
        vf32_half floats;
        memcpy(&floats, from + k * sizeof floats, sizeof floats);
        result.part[k] = (vu64)f64_from_f32(floats);
    }
    return result;
}

INLINE u32x8 octet_to_f32(octet value) {
#if VEC_BYTES == 64
    return (u32x8)f32_from_f64((vf64)value.part[0]);
#elif VEC_BYTES == 32
    return (u32x8)_mm256_set_m128(f32_from_f64((vf64)value.part[1]),
                                  f32_from_f64((vf64)value.part[0]));
#else
    vf32_half floats[OCTET_PARTS];
    EACH_PART(k)
    floats[k] = f32_from_f64((vf64)value.part[k]);
    u32x8 result;
    memcpy(&result, floats, sizeof result);
    return result;
#endif
}

INLINE octet octet_from_half(const char *from, om_dtype dtype) {
    u16x8 halves;
    memcpy(&halves, from, sizeof halves);
#if VEC_BYTES > 16
    const __m256 floats = dtype == OM_FLOAT16
                              ? _mm256_cvtph_ps((__m128i)halves)
                              : (__m256)((u32x8)_mm256_cvtepu16_epi32((__m128i)halves) << 16);
#else
    const vu16_half sides[2] = {__builtin_shufflevector(halves, halves, 0, 1, 2, 3),
                                __builtin_shufflevector(halves, halves, 4, 5, 6, 7)};
    vf32 floats[2];
    for (int k = 0; k < 2; k++)
        floats[k] = dtype == OM_FLOAT16 ? f32_from_f16(sides[k])
                                        : (vf32)(__builtin_convertvector(sides[k], vu32) << 16);
#endif
    return octet_from_f32((const char *)&floats);
}

/* Rounds once. The step through float32 is exact, because the value is first cut to 13 bits, of
 * which the last records whether anything was dropped. */
INLINE u16x8 octet_to_half(octet value, om_dtype dtype) {
    const uint64_t dropped = (1ULL << 40) - 1;
    EACH_PART(k)
    value.part[k] = (value.part[k] | ((value.part[k] & dropped) + dropped)) & ~dropped;
    const u32x8 bits = octet_to_f32(value);
    if (dtype == OM_BFLOAT16) {
        const u32x8 nan = (u32x8)((i32x8)(0x7f800000 - (bits & 0x7fffffff)) >> 31);
        return __builtin_convertvector((bits + ((0x7fff + (bits >> 16 & 1)) & ~nan)) >> 16, u16x8);
    }
#if VEC_BYTES > 16
    return (u16x8)_mm256_cvtps_ph((__m256)bits, _MM_FROUND_TO_NEAREST_INT);
#else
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
    EACH_PART(k)
    result.part[k] =
        u64_load_integers((const char *)from + k * LANES64 * element_bytes(dtype), dtype);
    return result;
}

/* Floats are rounded to nearest; integers wrap. */
INLINE void octet_store(void *to, octet value, om_dtype dtype) {
    const int size = element_bytes(dtype);
    if (dtype == OM_FLOAT16 || dtype == OM_BFLOAT16) {
        const u16x8 halves = octet_to_half(value, dtype);
        memcpy(to, &halves, sizeof halves);
    } else if (dtype == OM_FLOAT32) {
        EACH_PART(k) {
            const vf32_half floats = f32_from_f64((vf64)value.part[k]);
            memcpy((char *)to + k * sizeof floats, &floats, sizeof floats);
        }
    } else {
        EACH_PART(k)
        u64_store_integers((char *)to + k * LANES64 * size, value.part[k], size);
    }
}

/* Stores past the caches if the elements have 4 or 8 bytes; `to` is aligned to eight of them. */
INLINE void octet_stream(void *to, octet value, om_dtype dtype) {
    const int bytes = OCTET * element_bytes(dtype);
    char packed[sizeof value];
    octet_store(bytes < 32 ? to : packed, value, dtype);
#if VEC_BYTES > 16
    if (bytes == 32) {
        _mm256_stream_si256(to, dtype == OM_FLOAT32 ? (__m256i)octet_to_f32(value)
                                                    : _mm256_loadu_si256((const void *)packed));
        return;
    }
#endif
    UNROLL
    for (int done = 0; bytes >= 32 && done < bytes; done += VEC_BYTES)
        vec_stream((char *)to + done, vec_load(packed + done));
}

/* The lanes from `first` up to `end`, where 0 <= first <= end <= 8. */
typedef struct octet_range {
    int first, end;
} octet_range;

INLINE unsigned octet_range_bits(octet_range range) {
    return (1U << range.end) - (1U << range.first);
}

/* Up to eight elements. With AVX, in pieces of constant size: a call would spill every register. */
INLINE void copy_elements(char *to, const char *from, int count, int size) {
    if (VEC_BYTES == 16) {
        memcpy(to, from, (size_t)count * size);
        return;
    }
    UNROLL
    for (int piece = OCTET; piece > 0; piece /= 2) {
        if (count & piece) {
            memcpy(to, from, piece * size);
            to += piece * size, from += piece * size;
        }
    }
}

/* Touches only the elements in `range`, and zeroes the other lanes. */
INLINE octet octet_load_range(const void *from, octet_range range, om_dtype dtype) {
    const int size = element_bytes(dtype);
#if VEC_BYTES == 64
    const __mmask8 mask = (__mmask8)octet_range_bits(range);
    if (size == 8)
        return (octet){{(vu64)_mm512_maskz_loadu_epi64(mask, from)}};
    if (size == 4) {
        const __m256i words = _mm256_maskz_loadu_epi32(mask, from);
        return octet_load(&words, dtype);
    }
    const __m128i raw =
        size == 2 ? _mm_maskz_loadu_epi16(mask, from) : _mm_maskz_loadu_epi8(mask, from);
    return octet_load(&raw, dtype);
#else
#if VEC_BYTES == 32
    if (size >= 4) {
        __m256i words[2];
        UNROLL
        for (int k = 0; k < size / 4; k++) {
            const i32x8 lane = ((i32x8){0, 1, 2, 3, 4, 5, 6, 7} + 8 * k) / (size / 4);
            words[k] = _mm256_maskload_epi32((const int *)from + 8 * k,
                                             (__m256i)((lane >= range.first) & (lane < range.end)));
        }
        return octet_load(words, dtype);
    }
#endif
    char packed[sizeof(octet)];
    memset(packed, 0, OCTET * size);
    copy_elements(packed + range.first * size, (const char *)from + range.first * size,
                  range.end - range.first, size);
    return octet_load(packed, dtype);
#endif
}

INLINE void octet_store_range(void *to, octet value, octet_range range, om_dtype dtype) {
    const int size = element_bytes(dtype);
    char packed[sizeof value];
    octet_store(packed, value, dtype);
#if VEC_BYTES == 64
    const __mmask8 mask = (__mmask8)octet_range_bits(range);
    /* The empty asm stops gcc from fusing the store with a vextract, which faults on masked lanes.
     */
    if (size == 8) {
        _mm512_mask_storeu_epi64(to, mask, (__m512i)value.part[0]);
    } else if (size == 4) {
        __m256i words = _mm256_loadu_si256((const void *)packed);
        __asm__("" : "+v"(words));
        _mm256_mask_storeu_epi32(to, mask, words);
    } else {
        __m128i raw = size == 2 ? _mm_loadu_si128((const void *)packed) : _mm_loadu_si64(packed);
        __asm__("" : "+v"(raw));
        if (size == 2)
            _mm_mask_storeu_epi16(to, mask, raw);
        else
            _mm_mask_storeu_epi8(to, mask, raw);
    }
#else
    copy_elements((char *)to + range.first * size, packed + range.first * size,
                  range.end - range.first, size);
#endif
}

#endif
