/* Transposes squares of LANES32 by LANES32 floats in registers. */
#ifndef OM_MATMUL_KERNELS_TURN_H
#define OM_MATMUL_KERNELS_TURN_H

#include "simd/fast_math.h"
#include "simd/float_memory.h"
#include "simd/segments.h"

enum { SEGMENT_FLOATS = SEGMENT_BYTES / sizeof(float) };

/* Transposes the 4 by 4 square in each segment of four vectors. */
INLINE void turn_segments(vf32 rows[SEGMENT_FLOATS]) {
    vu8 pairs[2][2];
    EACH (k, SEGMENT_FLOATS)
        pairs[k / 2][k % 2] = seg_zip((vu8)rows[k & 2], (vu8)rows[k | 1], 4, k % 2);
    EACH (k, SEGMENT_FLOATS)
        rows[k] = (vf32)seg_zip(pairs[0][k / 2], pairs[1][k / 2], 8, k % 2);
}

INLINE void turn_square(vf32 square[LANES32]) {
    EACH (k, SEGMENT_FLOATS) {
        vu8 group[SEGMENTS];
        EACH (s, SEGMENTS)
            group[s] = (vu8)square[s * SEGMENT_FLOATS + k];
        seg_transpose(group);
        EACH (s, SEGMENTS)
            square[s * SEGMENT_FLOATS + k] = (vf32)group[s];
    }
    EACH (s, SEGMENTS)
        turn_segments(square + s * SEGMENT_FLOATS);
}

#endif
