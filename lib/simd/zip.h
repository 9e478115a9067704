/* Transposes within segments, by interleaving vectors. */
#ifndef OM_SIMD_ZIP_H
#define OM_SIMD_ZIP_H

#include "simd/segments.h"

/* Interleaves the first half of `count` vectors with the second, `rounds` times. If a segment has
 * `count` elements, log2(count) rounds transpose it. For 4 x 4:
 *
 *     a0 a1 a2 a3        a0 c0 a1 c1        a0 b0 c0 d0
 *     b0 b1 b2 b3   ->   a2 c2 a3 c3   ->   a1 b1 c1 d1
 *     c0 c1 c2 c3        b0 d0 b1 d1        a2 b2 c2 d2
 *     d0 d1 d2 d3        b2 d2 b3 d3        a3 b3 c3 d3
 */
INLINE void seg_zip_rounds(vu8 *vectors, int count, int size, int rounds) {
    UNROLL
    for (int round = 0; round < rounds; round++) {
        vu8 zipped[SEGMENT_BYTES];
        UNROLL
        for (int k = 0; k < count; k++)
            zipped[k] = seg_zip(vectors[k / 2], vectors[k / 2 + count / 2], size, k % 2);
        UNROLL
        for (int k = 0; k < count; k++)
            vectors[k] = zipped[k];
    }
}

#endif
