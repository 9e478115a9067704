/* Loads and stores octets as eight neighbouring elements of any real dtype. The dtype must be a
 * constant. */
#ifndef OM_SIMD_OCTET_MEMORY_H
#define OM_SIMD_OCTET_MEMORY_H

#include "core/dtype.h"
#include "simd/octet.h"

typedef VECTOR_OF(uint16_t, OCTET) u16x8;
typedef VECTOR_OF(uint32_t, OCTET) u32x8;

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

/* Defined below. The x86 operations are built on it. */
INLINE octet octet_from_f32(const char *from);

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
    STORE_AS(uint32_t)
    STORE_AS(uint64_t)
#undef STORE_AS
}

/* The high 16 bits of each 32-bit word in two vectors, in any order. */
#ifndef u16_load_high_halves
INLINE vu8 u16_load_high_halves(const char *from) {
    return (vu8)((vu32)vec_load(from) >> 16 | ((vu32)vec_load(from + VEC_BYTES) & 0xffff0000));
}
#endif

/* The low 16 bits of each lane. */
#ifndef octet_low_halves
INLINE u16x8 octet_low_halves(octet value) {
    u16x8 low = {0};
    UNROLL
    for (int lane = 0; lane < OCTET; lane++)
        low[lane] = (uint16_t)((vu64)value.part[lane / LANES64])[lane % LANES64];
    return low;
}
#endif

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

#ifndef f32_from_bf16_bits
INLINE vf32 f32_from_bf16_bits(vu16_half halves) {
    return (vf32)(__builtin_convertvector(halves, vu32) << 16);
}
#endif

/* One register of float32, from elements of that dtype or of a 16-bit one. */
INLINE vf32 f32_load_narrow(const char *from, om_dtype dtype) {
    if (dtype == OM_FLOAT32)
        return (vf32)vec_load(from);
    vu16_half halves;
    memcpy(&halves, from, sizeof halves);
    return dtype == OM_FLOAT16 ? f32_from_f16(halves) : f32_from_bf16_bits(halves);
}

#ifndef octet_from_half
INLINE octet octet_from_half(const char *from, om_dtype dtype) {
    octet result;
    UNROLL
    for (int k = 0; k < 2; k++) {
        const vf32 four = f32_load_narrow(from + k * sizeof(vu16_half), dtype);
        result.part[2 * k] = f64_from_f32(__builtin_shufflevector(four, four, 0, 1));
        result.part[2 * k + 1] = f64_from_f32(__builtin_shufflevector(four, four, 2, 3));
    }
    return result;
}
#endif

#ifndef octet_store_half
INLINE void octet_store_half(char *to, octet value, om_dtype dtype) {
    vu16_half halves[2];
    UNROLL
    for (int k = 0; k < 2; k++) {
        const vf32 four = __builtin_shufflevector(f32_from_f64(value.part[2 * k]),
                                                  f32_from_f64(value.part[2 * k + 1]), 0, 1, 2, 3);
        halves[k] = dtype == OM_FLOAT16 ? f16_from_f32(four)
                                        : __builtin_convertvector((vu32)four >> 16, vu16_half);
    }
    const u16x8 all = __builtin_shufflevector(halves[0], halves[1], 0, 1, 2, 3, 4, 5, 6, 7);
    memcpy(to, &all, sizeof all);
}
#endif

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

/* AVX2 has a quicker form for octets of most 16-bit floats. Elsewhere it is the plain form. */
#if VEC_BYTES == 32
#include "simd/x86/octet_halves.h"
#else
#define OCTET_HAS_QUICK_FORM 0

INLINE octet octet_load_quick(const void *from, om_dtype dtype) {
    return octet_load(from, dtype);
}

INLINE octet octet_from_quick(octet x, om_dtype dtype) {
    (void)dtype;
    return x;
}
#endif

/* Integers wrap, and float32 is rounded to nearest. A 16-bit float goes through float32, so its
 * value must have been rounded to its own precision already. */
INLINE void octet_store(void *to, octet value, om_dtype dtype) {
    const int size = element_bytes(dtype);
    if (dtype == OM_FLOAT16 || dtype == OM_BFLOAT16) {
        octet_store_half(to, value, dtype);
    } else if (size == 2) {
        const u16x8 low = octet_low_halves(value);
        memcpy(to, &low, sizeof low);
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

/* Uses streaming stores, for elements of 4 or 8 bytes. `to` is aligned to 32 bytes, or to 16 for
 * float32. The stores just before and after this one should complete its cache line. */
INLINE void octet_stream(void *to, octet value, om_dtype dtype) {
    if (octet_stream_narrow(to, value, dtype))
        return;
    char packed[sizeof value];
    octet_store(packed, value, dtype);
    UNROLL
    for (int done = 0; done < OCTET * element_bytes(dtype); done += VEC_BYTES)
        vec_stream((char *)to + done, vec_load(packed + done));
}

/* Up to eight elements, without masks or branches: the first `piece` of them in the low half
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

/* A streaming store of four bytes. */
#ifndef word_stream
INLINE void word_stream(char *to, const char *from) {
    memcpy(to, from, sizeof(uint32_t));
}
#endif

/* Copies fewer than eight elements. It makes no call, as that would spill every register. Elements
 * of four bytes can be streamed, to complete a cache line that octet_stream has written in part. */
INLINE void octet_copy_range(char *to, const char *from, octet_range range, int size, bool stream) {
    int done = range.first * size;
    for (; stream && done < range.end * size; done += size)
        word_stream(to + done, from + done);
    UNROLL
    for (int piece = OCTET / 2; piece > 0; piece /= 2) {
        if (!stream && (range.end - range.first) & piece) {
            memcpy(to + done, from + done, piece * size);
            done += piece * size;
        }
    }
}

/* Reads only the elements in `range`, which are fewer than eight, and zeroes the other lanes. */
#ifndef octet_load_f32_range
INLINE octet octet_load_f32_range(const float *from, octet_range range) {
    char packed[OCTET * sizeof *from] = {0};
    octet_copy_range(packed, (const char *)from, range, sizeof *from, false);
    return octet_load(packed, OM_FLOAT32);
}
#endif

#endif
