/* Loads and stores octets as eight neighbouring elements of any real dtype. The dtype must be a
 * constant. */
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

/* The lanes from `first` up to `end`, where 0 <= first <= end <= 8. */
typedef struct octet_range {
    int first, end;
} octet_range;

/* Wide vectors copy in pieces of constant size, because a call would spill every register. */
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

/* Defined below. The x86 operations are built on them. */
INLINE u32x8 octet_to_f32(octet value);
INLINE octet octet_load(const void *from, om_dtype dtype);
INLINE void octet_store(void *to, octet value, om_dtype dtype);

#if defined(__SSE2__)
#include "simd/x86/octet_memory.h"
#endif

/* One register of integers, extended to 64 bits. Any bool but 0 is 1. */
#ifndef u64_load_integers
INLINE vu64 u64_load_integers(const char *from, om_dtype dtype) {
    if (element_bytes(dtype) == 8)
        return (vu64)vec_load(from);
    const int size = element_bytes(dtype);
    const bool sign = dtype == OM_INT8 || dtype == OM_INT16 || dtype == OM_INT32;
    const uint64_t sign_bit = (uint64_t)sign << (8 * size - 1);
    uint64_t first = 0, second = 0;
    memcpy(&first, from, size);
    memcpy(&second, from + size, size);
    if (dtype == OM_BOOL)
        return (vu64){first != 0, second != 0};
    return ((vu64){first, second} ^ sign_bit) - sign_bit;
}
#endif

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

#ifndef octet_to_f32
INLINE u32x8 octet_to_f32(octet value) {
    vf32_half floats[OCTET_PARTS];
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++)
        floats[k] = f32_from_f64(value.part[k]);
    u32x8 result;
    memcpy(&result, floats, sizeof result);
    return result;
}
#endif

#ifndef octet_from_half
INLINE octet octet_from_half(const char *from, om_dtype dtype) {
    vf32_half floats[OCTET_PARTS];
    UNROLL
    for (int k = 0; k < 2; k++) {
        vu16_half halves;
        memcpy(&halves, from + k * sizeof halves, sizeof halves);
        const vf32 four = dtype == OM_FLOAT16 ? f32_from_f16(halves)
                                              : (vf32)(__builtin_convertvector(halves, vu32) << 16);
        floats[2 * k] = __builtin_shufflevector(four, four, 0, 1);
        floats[2 * k + 1] = __builtin_shufflevector(four, four, 2, 3);
    }
    octet result;
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++)
        result.part[k] = f64_from_f32(floats[k]);
    return result;
}
#endif

/* Rounds to float32 and then to nearest, ties to even. A NaN must be kept from carrying into its
 * sign. */
#ifndef octet_to_bf16
INLINE u16x8 octet_to_bf16(octet value) {
    u32x8 bits = octet_to_f32(value);
    const u32x8 nan = (u32x8)((i32x8)(0x7f800000 - (bits & 0x7fffffff)) >> 31);
    return __builtin_convertvector((bits + ((0x7fff + (bits >> 16 & 1)) & ~nan)) >> 16, u16x8);
}
#endif

#ifndef octet_to_f16
INLINE u16x8 octet_to_f16(octet value) {
    const u32x8 bits = octet_to_f32(value);
    const vu16_half low = f16_from_f32((vf32)__builtin_shufflevector(bits, bits, 0, 1, 2, 3));
    const vu16_half high = f16_from_f32((vf32)__builtin_shufflevector(bits, bits, 4, 5, 6, 7));
    return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
}
#endif

/* Rounds once. The step through float32 is exact, because the value is first cut to 13 bits, of
 * which the last records whether anything was dropped. */
INLINE u16x8 octet_to_half(octet value, om_dtype dtype) {
    const uint64_t dropped = (1ULL << 40) - 1;
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++) {
        const vu64 wide = (vu64)value.part[k];
        value.part[k] = (vf64)((wide | ((wide & dropped) + dropped)) & ~dropped);
    }
    return dtype == OM_BFLOAT16 ? octet_to_bf16(value) : octet_to_f16(value);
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

/* Streams 4-byte elements by a short cut. Returns false, and stores nothing, if there is none. */
#ifndef octet_stream_narrow
INLINE bool octet_stream_narrow(void *to, octet value, om_dtype dtype) {
    (void)to, (void)value, (void)dtype;
    return false;
}
#endif

enum { OCTET_STREAM_F32_ALIGNMENT = 16 };

/* Uses streaming stores if the elements have 4 or 8 bytes. `to` is aligned to 32 bytes, or to 16
 * for float32. The stores just before and after this one should complete its cache line. */
INLINE void octet_stream(void *to, octet value, om_dtype dtype) {
    if (element_bytes(dtype) < 4) {
        octet_store(to, value, dtype);
        return;
    }
    if (octet_stream_narrow(to, value, dtype))
        return;
    char packed[sizeof value];
    octet_store(packed, value, dtype);
    UNROLL
    for (int done = 0; done < OCTET * element_bytes(dtype); done += VEC_BYTES)
        vec_stream((char *)to + done, vec_load(packed + done));
}

/* Fewer than eight elements, without masks or branches: the first `piece` of them in the low half
 * of the lanes, and the last `piece` in the high half. The two may overlap:
 *
 *     elements a b c d e, piece 4, last 1  ->  [a b c d b c d e] */
typedef struct octet_ends {
    int piece; /* a constant: 1, 2 or 4 */
    int last;  /* the element at which the second piece starts */
} octet_ends;

/* Copies whole registers where it can, because a load cannot be forwarded from several stores. */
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

/* Touches only the elements in `range`, and zeroes the other lanes. */
#ifndef octet_load_range
INLINE octet octet_load_range(const void *from, octet_range range, om_dtype dtype) {
    const int size = element_bytes(dtype);
    char packed[sizeof(octet)] = {0};
    copy_range(packed, from, range, size);
    return octet_load(packed, dtype);
}
#endif

#ifndef octet_store_range
INLINE void octet_store_range(void *to, octet value, octet_range range, om_dtype dtype) {
    const int size = element_bytes(dtype);
    char packed[sizeof value] = {0};
    octet_store(packed, value, dtype);
    copy_range(to, packed, range, size);
}
#endif

/* Streams some lanes as float32, to complete a cache line that octet_stream has written in part. */
#ifndef octet_stream_f32_range
INLINE void octet_stream_f32_range(void *to, octet value, octet_range range) {
    octet_store_range(to, value, range, OM_FLOAT32);
}
#endif

#endif
