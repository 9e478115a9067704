/* Transposes squares of LANES32 by LANES32 floats in registers. */
#ifndef OM_MATMUL_KERNELS_TURN_H
#define OM_MATMUL_KERNELS_TURN_H

#include "simd/float_memory.h"
#include "simd/segments.h"

enum { SEGMENT_FLOATS = SEGMENT_BYTES / sizeof(float) };

/* Transposes the 4 by 4 square in each segment of four vectors. */
INLINE void turn_segments(vf32 rows[SEGMENT_FLOATS]) {
    vu8 pairs[2][2];
    UNROLL
    for (int k = 0; k < SEGMENT_FLOATS; k++)
        pairs[k / 2][k % 2] = seg_zip((vu8)rows[k & 2], (vu8)rows[k | 1], 4, k % 2);
    UNROLL
    for (int k = 0; k < SEGMENT_FLOATS; k++)
        rows[k] = (vf32)seg_zip(pairs[0][k / 2], pairs[1][k / 2], 8, k % 2);
}

INLINE void turn_square(vf32 square[LANES32]) {
    UNROLL
    for (int k = 0; k < SEGMENT_FLOATS; k++) {
        vu8 group[SEGMENTS];
        UNROLL
        for (int s = 0; s < SEGMENTS; s++)
            group[s] = (vu8)square[s * SEGMENT_FLOATS + k];
        seg_transpose(group);
        UNROLL
        for (int s = 0; s < SEGMENTS; s++)
            square[s * SEGMENT_FLOATS + k] = (vf32)group[s];
    }
    UNROLL
    for (int s = 0; s < SEGMENTS; s++)
        turn_segments(square + s * SEGMENT_FLOATS);
}

/* Lane j of vector k becomes element k of the row at from + j * stride. */
INLINE void load_turned_square(vf32 square[LANES32], const char *from, int64_t stride,
                               om_dtype dtype) {
    UNROLL
    for (int k = 0; k < LANES32; k++)
        square[k] = f32_load(from + k * stride, dtype);
    turn_square(square);
}

#endif
