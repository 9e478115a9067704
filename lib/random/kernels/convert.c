/* Converts exactly `count` elements from one dtype to another. The compiler vectorises the plain
 * loops. The 16-bit floats go through float32. */
#include "random/kernels/internal.h"
#include "simd/float_memory.h"

/* Pass constant dtypes. */
INLINE void convert_floats(char *to, om_dtype to_dtype, const char *from, om_dtype from_dtype,
                           int count) {
    for (; count >= LANES32; count -= LANES32) {
        f32_store(to, f32_load(from, from_dtype), to_dtype);
        to += LANES32 * float_bytes(to_dtype);
        from += LANES32 * float_bytes(from_dtype);
    }
    if (count > 0)
        f32_store_first(to, f32_load_first(from, count, from_dtype), count, to_dtype);
}

static void to_halves(void *to, om_dtype dtype, const void *from, int count) {
    if (dtype == OM_BFLOAT16)
        convert_floats(to, OM_BFLOAT16, from, OM_FLOAT32, count);
    else
        convert_floats(to, OM_FLOAT16, from, OM_FLOAT32, count);
}

static void from_halves(void *to, const void *from, om_dtype dtype, int count) {
    if (dtype == OM_BFLOAT16)
        convert_floats(to, OM_FLOAT32, from, OM_BFLOAT16, count);
    else
        convert_floats(to, OM_FLOAT32, from, OM_FLOAT16, count);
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
        from_halves(floats, from, from_dtype, count);
        convert_plain(to, to_dtype, floats, OM_FLOAT32, count);
    } else if (is_half(to_dtype) && to_dtype != from_dtype) {
        if (from_dtype != OM_FLOAT32)
            convert_plain(floats, OM_FLOAT32, from, from_dtype, count);
        to_halves(to, to_dtype, from_dtype == OM_FLOAT32 ? from : floats, count);
    } else {
        convert_plain(to, to_dtype, from, from_dtype, count);
    }
}
