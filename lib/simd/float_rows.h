/* Moves rows of float32, bfloat16 or float16, at any stride, to and from buffers of float32. */
#ifndef OM_SIMD_FLOAT_ROWS_H
#define OM_SIMD_FLOAT_ROWS_H

#include "simd/float_memory.h"
#include "simd/segments.h"

/* Calls `function` with the dtype as a constant after the other arguments. */
#define WITH_FLOAT_DTYPE(dtype, function, ...)                     \
    ((dtype) == OM_FLOAT32    ? function(__VA_ARGS__, OM_FLOAT32)  \
     : (dtype) == OM_BFLOAT16 ? function(__VA_ARGS__, OM_BFLOAT16) \
                              : function(__VA_ARGS__, OM_FLOAT16))

/* Reads `count` elements that are `step` bytes apart. It fills
 * whole vectors, the last of them with zeros. */
INLINE void f32_read_row(float *to, const char *from, int64_t step, int64_t count, om_dtype dtype) {
    const int64_t size = float_bytes(dtype);
    int64_t k = 0;
    if (step == size) {
#pragma GCC unroll 2
        for (; k + LANES32 <= count; k += LANES32)
            vec_store(to + k, (vu8)f32_load(from + k * size, dtype));
        if (k < count)
            vec_store(to + k, (vu8)f32_load_first(from + k * size, count - k, dtype));
        return;
    }
    /* Gather into the upper part of each word, which completes all but float16. */
    if (count % LANES32)
        vec_store(to + count - count % LANES32, (vu8){0});
#pragma GCC unroll 2
    for (; k < count; k++) {
        const char *element = from + k * step;
        uint16_t half;
        memcpy(&half, element, sizeof half);
        const uint32_t word = (uint32_t)half << 16;
        memcpy(to + k, dtype == OM_FLOAT32 ? (const void *)element : &word, sizeof word);
    }
    for (k = 0; dtype == OM_FLOAT16 && k < count; k += LANES32)
        vec_store(to + k, (vu8)f32_from_f16(u16_from_upper_halves((vu32)vec_load(to + k))));
}

/* Stores the first `count` lanes, at least one and perhaps all, `step` bytes apart. */
INLINE void f32_store_strided(char *to, int64_t step, vf32 value, int64_t count, om_dtype dtype) {
    const int64_t size = float_bytes(dtype);
    if (step == size && count >= LANES32) {
        f32_store(to, value, dtype);
    } else if (step == size) {
        f32_store_first(to, value, count, dtype);
    } else {
        char elements[VEC_BYTES];
        f32_store(elements, value, dtype);
#pragma GCC unroll 1
        for (int64_t lane = 0; lane < LANES32 && lane < count; lane++)
            memcpy(to + lane * step, elements + lane * size, (size_t)size);
    }
}

/* Loads the first four columns of LANES32 rows of float32 that are `stride` elements apart. */
INLINE void f32_load_columns(vf32 columns[4], const float *from, int64_t stride) {
    vu8 rows[4];
    UNROLL
    for (int row = 0; row < 4; row++) {
        const char *parts[SEGMENTS];
        UNROLL
        for (int part = 0; part < SEGMENTS; part++)
            parts[part] = (const char *)(from + (row + 4 * part) * stride);
        rows[row] = seg_load_strided(parts);
    }
    UNROLL
    for (int column = 0; column < 4; column++)
        columns[column] = (vf32)seg_zip(seg_zip(rows[0], rows[1], 4, column / 2),
                                        seg_zip(rows[2], rows[3], 4, column / 2), 8, column % 2);
}

/* The reverse of that. Rows are written in their order, so they may overlap. */
INLINE void f32_store_columns(float *to, int64_t stride, const vf32 columns[4]) {
    segment rows[4][SEGMENTS];
    UNROLL
    for (int row = 0; row < 4; row++)
        seg_split(rows[row],
                  seg_zip(seg_zip((vu8)columns[0], (vu8)columns[1], 4, row / 2),
                          seg_zip((vu8)columns[2], (vu8)columns[3], 4, row / 2), 8, row % 2));
    UNROLL
    for (int row = 0; row < LANES32; row++)
        seg_store(to + row * stride, rows[row % 4][row / 4]);
}

#endif
