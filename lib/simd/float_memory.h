/* Loads and stores of float32, bfloat16 and float16 as vectors of float32, so that one kernel
 * serves all three. Pass a constant `dtype`. */
#ifndef OM_SIMD_FLOAT_MEMORY_H
#define OM_SIMD_FLOAT_MEMORY_H

#include <opmark/core.h>

#include "simd/vec.h"

INLINE int64_t float_bytes(om_dtype dtype) {
    return dtype == OM_FLOAT32 ? 4 : 2;
}

#ifndef f32_from_bf16
INLINE vf32 f32_from_bf16(vu16_half half) {
    return (vf32)(__builtin_convertvector(half, vu32) << 16);
}
#endif

/* Rounds to nearest, ties to even. A NaN stays one. */
#ifndef bf16_from_f32
INLINE vu16_half bf16_from_f32(vf32 value) {
    const vu32 bits = (vu32)value;
    const vu32 rounded = bits + 0x7fff + (bits >> 16 & 1);
    const vi32 is_nan = (vi32)(bits & 0x7fffffff) > 0x7f800000;
    return __builtin_convertvector(VEC_SELECT(is_nan, bits | 0x400000, rounded) >> 16, vu16_half);
}
#endif

/* Loads `count` elements, from 0 to LANES32, and zeroes the other lanes. Reads no others. */
INLINE vf32 f32_load_first(const void *from, int64_t count, om_dtype dtype) {
    if (dtype == OM_FLOAT32)
        return (vf32)vec_load_first(from, (size_t)count * 4);
    const vu8 bytes = vec_load_first(from, (size_t)count * 2);
    vu16_half half;
    memcpy(&half, &bytes, sizeof half);
    return dtype == OM_BFLOAT16 ? f32_from_bf16(half) : f32_from_f16(half);
}

INLINE vf32 f32_load(const void *from, om_dtype dtype) {
    if (dtype == OM_FLOAT32)
        return (vf32)vec_load(from);
    vu16_half half;
    memcpy(&half, from, sizeof half);
    return dtype == OM_BFLOAT16 ? f32_from_bf16(half) : f32_from_f16(half);
}

INLINE void f32_store_first(void *to, vf32 value, int64_t count, om_dtype dtype) {
    vu8 bytes = (vu8)value;
    if (dtype != OM_FLOAT32) {
        const vu16_half half = dtype == OM_BFLOAT16 ? bf16_from_f32(value) : f16_from_f32(value);
        memcpy(&bytes, &half, sizeof half);
    }
    vec_store_first(to, bytes, (size_t)(count * float_bytes(dtype)));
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
