/* Loads and stores of float32, bfloat16 and float16 as vectors of float32, so that one kernel
 * serves all three. Pass a constant `dtype`. */
#ifndef OM_SIMD_FLOAT_MEMORY_H
#define OM_SIMD_FLOAT_MEMORY_H

#include <opmark/core.h>

#include "simd/vec.h"

#if defined(__SSE2__)
#include "simd/x86/float_memory.h"
#elif defined(OM_TARGET_NEON)
#include "simd/arm/float_memory.h"
#endif

INLINE int64_t float_bytes(om_dtype dtype) {
    return dtype == OM_FLOAT32 ? 4 : 2;
}

#ifndef f32_from_bf16
INLINE vf32 f32_from_bf16(vu16_half half) {
    return (vf32)(__builtin_convertvector(half, vu32) << 16);
}
#endif

/* The upper half of each lane. */
#ifndef u16_from_upper_halves
INLINE vu16_half u16_from_upper_halves(vu32 words) {
    return __builtin_convertvector(words >> 16, vu16_half);
}
#endif

INLINE vi32 f32_is_nan(vf32 value) {
    return value != value; // NOLINT(misc-redundant-expression)
}

/* Rounds to the nearest bfloat16, ties to even, and leaves that in the upper half of each lane. A
 * NaN survives only if its lower half is zero, as is that of any NaN computed from bfloat16. */
INLINE vu32 bf16_round_in_place(vf32 value) {
    const vu32 bits = (vu32)value;
    return bits + 0x7fff + (bits >> 16 & 1);
}

/* Rounds to nearest, ties to even. A NaN stays one. */
INLINE vu16_half bf16_from_f32(vf32 value) {
    return u16_from_upper_halves(bf16_round_in_place(value) | (vu32)f32_is_nan(value));
}

#ifndef f32_load_bf16
INLINE vf32 f32_load_bf16(const void *from) {
    vu16_half half;
    memcpy(&half, from, sizeof half);
    return f32_from_bf16(half);
}
#endif

/* The plain definitions of these two suit only 16-byte vectors. They move pieces of a fixed size,
 * because a memcpy of any other size is a call, which spills every vector register. */
#ifndef floats_load_first
INLINE vu8 floats_load_first(const char *from, size_t bytes) {
    if (bytes & 16)
        return vec_load(from);
    uint64_t whole = 0;
    uint32_t word = 0;
    uint16_t half = 0;
    if (bytes & 8)
        memcpy(&whole, from, 8);
    if (bytes & 4)
        memcpy(&word, from + (bytes & 8), 4);
    if (bytes & 2)
        memcpy(&half, from + (bytes & 12), 2);
    const uint64_t rest = word | (uint64_t)half << 8 * (bytes & 4);
    return (vu8)(bytes & 8 ? (vu64){whole, rest} : (vu64){rest});
}
#endif

#ifndef floats_store_first
INLINE void floats_store_first(char *to, vu8 value, size_t bytes) {
    if (bytes & 16)
        vec_store(to, value);
    uint64_t rest = ((vu64)value)[0];
    if (bytes & 8) {
        memcpy(to, &rest, 8);
        rest = ((vu64)value)[1];
    }
    if (bytes & 4) {
        memcpy(to + (bytes & 8), &rest, 4);
        rest >>= 32;
    }
    if (bytes & 2)
        memcpy(to + (bytes & 12), &rest, 2);
}
#endif

/* Loads `count` elements, from 0 to LANES32, and zeroes the other lanes. Reads no others. */
INLINE vf32 f32_load_first(const void *from, int64_t count, om_dtype dtype) {
    const vu8 bytes = floats_load_first(from, (size_t)(count * float_bytes(dtype)));
    if (dtype == OM_FLOAT32)
        return (vf32)bytes;
    vu16_half half;
    memcpy(&half, &bytes, sizeof half);
    return dtype == OM_BFLOAT16 ? f32_from_bf16(half) : f32_from_f16(half);
}

INLINE vf32 f32_load(const void *from, om_dtype dtype) {
    if (dtype == OM_FLOAT32)
        return (vf32)vec_load(from);
    if (dtype == OM_BFLOAT16)
        return f32_load_bf16(from);
    vu16_half half;
    memcpy(&half, from, sizeof half);
    return f32_from_f16(half);
}

/* A vector whose lower half is `half`. The rest is unspecified. */
#ifndef vec_from_half
INLINE vu8 vec_from_half(vu16_half half) {
    return (vu8)(vu64){(uint64_t)half};
}
#endif

INLINE void f32_store_first(void *to, vf32 value, int64_t count, om_dtype dtype) {
    const vu8 bytes = dtype == OM_FLOAT32    ? (vu8)value
                      : dtype == OM_BFLOAT16 ? vec_from_half(bf16_from_f32(value))
                                             : vec_from_half(f16_from_f32(value));
    floats_store_first(to, bytes, (size_t)(count * float_bytes(dtype)));
}

INLINE void f32_store(void *to, vf32 value, om_dtype dtype) {
    if (dtype == OM_FLOAT32) {
        vec_store(to, (vu8)value);
        return;
    }
    const vu16_half half = dtype == OM_BFLOAT16 ? bf16_from_f32(value) : f16_from_f32(value);
    memcpy(to, &half, sizeof half);
}

#endif
