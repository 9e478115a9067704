/* Interpolates one vector of points, without masks, from images in which a pixel's channels lie
 * side by side. Each point takes as many lanes as it has channels, up to a segment of 16 bytes, so
 * the pixels are used as they are loaded. It is the weights that are shuffled to match:
 *
 *     pixels    a00.0 a00.1 a00.2 a00.3 | e00.0 e00.1 e00.2 e00.3      points a and e, 4 channels
 *     weights   a00   a00   a00   a00   | e00   e00   e00   e00
 *
 * Segment s of every result belongs to the points in segment s of the weights. The arithmetic is
 * that of the other methods, and so are the results. */
#ifndef OM_SPATIAL_KERNELS_BLEND_H
#define OM_SPATIAL_KERNELS_BLEND_H

#include "spatial/kernels/packing.h"
#include "spatial/kernels/taps.h"

/* Fills each segment with its lane `k`. */
INLINE vreal spread_lane(vreal a, int k) {
#define LANE_0(lane) IN_SEGMENT(lane, 0)
#define LANE_1(lane) IN_SEGMENT(lane, 1)
#define LANE_2(lane) IN_SEGMENT(lane, 2)
#define LANE_3(lane) IN_SEGMENT(lane, 3)
    return k == 0   ? __builtin_shufflevector(a, a, EACH_LANE(LANE_0))
           : k == 1 ? __builtin_shufflevector(a, a, EACH_LANE(LANE_1))
           : k == 2 ? __builtin_shufflevector(a, a, EACH_LANE(LANE_2))
                    : __builtin_shufflevector(a, a, EACH_LANE(LANE_3));
}

/* Each segment becomes its lanes i and j of `a`, and then its lanes k and l of `b`. */
#define PICK_FOUR(first, i, j, k, l) \
    (first) + (i), (first) + (j), (first) + LANES + (k), (first) + LANES + (l)
#if VEC_BYTES == 16
#define EACH_SEGMENT(...) PICK_FOUR(0, __VA_ARGS__)
#elif VEC_BYTES == 32
#define EACH_SEGMENT(...) PICK_FOUR(0, __VA_ARGS__), PICK_FOUR(4, __VA_ARGS__)
#else
#define EACH_SEGMENT(...)                                                            \
    PICK_FOUR(0, __VA_ARGS__), PICK_FOUR(4, __VA_ARGS__), PICK_FOUR(8, __VA_ARGS__), \
        PICK_FOUR(12, __VA_ARGS__)
#endif
#define PICK_LANES(a, b, i, j, k, l) \
    (vu8) __builtin_shufflevector((vf32)(a), (vf32)(b), EACH_SEGMENT(i, j, k, l))

/* Loads 16 bytes for point `k` of each segment. */
INLINE vu8 load_pixels(const real *from, const int32_t *offsets, int k) {
    segment parts[SEGMENTS];
    UNROLL
    for (int part = 0; part < SEGMENTS; part++)
        parts[part] = seg_load(from + offsets[part * SEGMENT_LANES + k]);
    return seg_join(parts);
}

/* values[k] gets a segment of channels for point k of each segment. With a `column` stride of 3,
 * the last lane is spare. The right pixel is then loaded one value early, so that no load leaves
 * the patch. */
INLINE void blend_pixels(vu8 values[SEGMENT_LANES], const real *const rows[2], int64_t column,
                         bool triples, const int32_t *offsets, vpatch weights) {
    UNROLL
    for (int k = 0; k < SEGMENT_LANES; k++) {
        vpatch patch, spread;
        UNROLL
        for (int row = 0; row < 2; row++) {
            vu8 right = load_pixels(rows[row] + column - triples, offsets, k);
#if REAL_BYTES == 4
            if (triples)
                right = PICK_LANES(right, right, 1, 2, 3, 3);
#endif
            patch.at[row][0] = (vreal)load_pixels(rows[row], offsets, k);
            patch.at[row][1] = (vreal)right;
            spread.at[row][0] = spread_lane(weights.at[row][0], k);
            spread.at[row][1] = spread_lane(weights.at[row][1], k);
        }
        values[k] = (vu8)interpolate_finite(patch, spread);
        VEC_KEEP_ORDER(values[k]);
    }
}

/* For two channels of float32, where one load holds a row of the patch. values[k] gets points 2k
 * and 2k + 1 of each segment. */
INLINE void blend_pairs(vu8 values[2], const real *const rows[2], const int32_t *offsets,
                        vpatch weights) {
    UNROLL
    for (int k = 0; k < 2; k++) {
        vpatch patch, spread;
        UNROLL
        for (int corner = 0; corner < 4; corner++) {
            const int row = corner / 2, column = corner % 2;
            const vu8 weight = (vu8)weights.at[row][column];
            patch.at[row][column] =
                (vreal)seg_zip(load_pixels(rows[row], offsets, 2 * k),
                               load_pixels(rows[row], offsets, 2 * k + 1), 8, column);
            spread.at[row][column] = (vreal)seg_zip(weight, weight, REAL_BYTES, k);
        }
        values[k] = (vu8)interpolate_finite(patch, spread);
    }
}

/* Drops the spare lanes of four pixels of three float32 channels:
 *
 *     a0 a1 a2 .   b0 b1 b2 .   c0 c1 c2 .   d0 d1 d2 .   ->   a0 a1 a2 b0   b1 b2 c0 c1   c2 d0 d1
 * d2 */
INLINE void close_up_triples(vu8 *values) {
#if REAL_BYTES == 4
    const vu8 a = values[0], b = values[1], c = values[2], d = values[3];
    vu8 ab = PICK_LANES(a, b, 2, 2, 0, 0), cd = PICK_LANES(c, d, 2, 2, 0, 0);
    VEC_OPAQUE(ab);
    VEC_OPAQUE(cd);
    values[0] = PICK_LANES(a, ab, 0, 1, 0, 2);
    values[1] = PICK_LANES(b, c, 1, 2, 0, 1);
    values[2] = PICK_LANES(cd, d, 0, 2, 1, 2);
#else
    (void)values;
#endif
}

#endif
