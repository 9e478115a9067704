/* Converts exactly `count` elements from one dtype to another. The compiler vectorises the plain
 * loops. The 16-bit floats go through float32. */
#include "random/kernels/internal.h"

/* Rounds to nearest, with ties to even. A NaN gets its quiet bit set, so that it stays one. */
INLINE vu16_half bf16_from_f32(vf32 value) {
    const vu32 bits = (vu32)value;
    const vu32 rounded = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    return __builtin_convertvector(VEC_SELECT(value == value, rounded, bits >> 16 | 0x40),
                                   vu16_half);
}

INLINE void to_halves(uint16_t *to, bool is_bfloat16, const float *from, int count) {
    int i = 0;
    for (; i + LANES32 <= count; i += LANES32) {
        const vf32 value = (vf32)vec_load(from + i);
        const vu16_half half = is_bfloat16 ? bf16_from_f32(value) : f16_from_f32(value);
        memcpy(to + i, &half, sizeof half);
    }
    if (i < count) {
        const vf32 value = (vf32)vec_load_first(from + i, (size_t)(count - i) * sizeof *from);
        const vu16_half half = is_bfloat16 ? bf16_from_f32(value) : f16_from_f32(value);
        memcpy(to + i, &half, (size_t)(count - i) * sizeof *to);
    }
}

INLINE vf32 widen_half(vu16_half half, bool is_bfloat16) {
    return is_bfloat16 ? (vf32)(__builtin_convertvector(half, vu32) << 16) : f32_from_f16(half);
}

/* Fills whole vectors of `to`. */
INLINE void from_halves(float *to, bool is_bfloat16, const uint16_t *from, int count) {
    vu16_half half;
    int i = 0;
    for (; i + LANES32 <= count; i += LANES32) {
        memcpy(&half, from + i, sizeof half);
        vec_store(to + i, (vu8)widen_half(half, is_bfloat16));
    }
    if (i < count) {
        vu16_half last = {0};
        memcpy(&last, from + i, (size_t)(count - i) * sizeof *from);
        vec_store(to + i, (vu8)widen_half(last, is_bfloat16));
    }
}

/* Left to itself, the compiler would load whole vectors and shuffle them. */
INLINE void widen_floats(double *to, const float *from, int count) {
    int i = 0;
#pragma GCC unroll 4
    for (; i + LANES64 <= count; i += LANES64) {
        vf32_half narrow;
        memcpy(&narrow, from + i, sizeof narrow);
        vec_store(to + i, (vu8)f64_from_f32(narrow));
    }
    for (; i < count; i++)
        to[i] = from[i];
}

#define COPY(to_type, from_type)                                    \
    for (int i = 0; i < count; i++)                                 \
        ((to_type *)to)[i] = (to_type)((const from_type *)from)[i]; \
    break

/* The `case` labels for every dtype that C has a type for. `copy` takes it as its source or its
 * destination. */
#define EACH_TYPE(copy) \
    case OM_BOOL:       \
    case OM_UINT8:      \
        copy(uint8_t);  \
    case OM_INT8:       \
        copy(int8_t);   \
    case OM_UINT16:     \
        copy(uint16_t); \
    case OM_INT16:      \
        copy(int16_t);  \
    case OM_UINT32:     \
        copy(uint32_t); \
    case OM_INT32:      \
        copy(int32_t);  \
    case OM_UINT64:     \
        copy(uint64_t); \
    case OM_INT64:      \
        copy(int64_t);  \
    case OM_FLOAT32:    \
        copy(float);    \
    default:            \
        copy(double)

#define TO_F64(type) COPY(double, type)
#define TO_I64(type) COPY(int64_t, type)
#define FROM_F64(type) COPY(type, double)
#define FROM_I64(type) COPY(type, int64_t)
#define FROM_I32(type) COPY(type, int32_t)

// NOLINTBEGIN(bugprone-signed-char-misuse): int8 values are numbers here
static void convert_plain(void *restrict to, om_dtype to_dtype, const void *restrict from,
                          om_dtype from_dtype, int count) {
    if (to_dtype == from_dtype)
        memcpy(to, from, (size_t)count * om_dtype_size(to_dtype));
    else if (to_dtype == OM_FLOAT64 && from_dtype == OM_FLOAT32)
        widen_floats(to, from, count);
    else if (to_dtype == OM_FLOAT64)
        switch (from_dtype) { EACH_TYPE(TO_F64); }
    else if (to_dtype == OM_INT64)
        switch (from_dtype) { EACH_TYPE(TO_I64); }
    else if (from_dtype == OM_FLOAT64)
        switch (to_dtype) { EACH_TYPE(FROM_F64); }
    else if (from_dtype == OM_INT64)
        switch (to_dtype) { EACH_TYPE(FROM_I64); }
    else
        switch (to_dtype) { EACH_TYPE(FROM_I32); }
}
// NOLINTEND(bugprone-signed-char-misuse)

INLINE bool is_half(om_dtype dtype) {
    return dtype == OM_FLOAT16 || dtype == OM_BFLOAT16;
}

void KERNEL(convert)(void *to, om_dtype to_dtype, const void *from, om_dtype from_dtype,
                     int count) {
    OM_ASSERT(count <= OM_BATCH && from_dtype <= OM_FLOAT64 && to_dtype <= OM_FLOAT64);
    ALIGNED float floats[OM_BATCH];
    if (is_half(from_dtype) && to_dtype != from_dtype) {
        from_halves(floats, from_dtype == OM_BFLOAT16, from, count);
        convert_plain(to, to_dtype, floats, OM_FLOAT32, count);
    } else if (is_half(to_dtype) && to_dtype != from_dtype) {
        if (from_dtype != OM_FLOAT32)
            convert_plain(floats, OM_FLOAT32, from, from_dtype, count);
        to_halves(to, to_dtype == OM_BFLOAT16, from_dtype == OM_FLOAT32 ? from : floats, count);
    } else {
        convert_plain(to, to_dtype, from, from_dtype, count);
    }
}
