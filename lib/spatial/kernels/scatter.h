/* The gradient of planar or packed images. Each point adds grad * weight to the four pixels of its
 * patch.
 *
 * Points may share pixels, so they are taken one at a time, and the lanes hold the patch instead. A
 * point's quad is its four weights, row by row. Two pairs of pixels are loaded into one vector, the
 * quad times the gradient is added, and the pairs are stored back. */
#ifndef OM_SPATIAL_KERNELS_SCATTER_H
#define OM_SPATIAL_KERNELS_SCATTER_H

#include "simd/compress.h"
#include "spatial/kernels/by_plane.h"

/* Transposes a matrix of 8 by 8 bits that has one row per byte. Round r swaps the off-diagonal
 * squares of side 2^r, whose bits lie 7 * 2^r apart. */
INLINE uint64_t transpose_bits(uint64_t bits) {
    static const uint64_t corners[] = {0x00aa00aa00aa00aa, 0x0000cccc0000cccc, 0x00000000f0f0f0f0};
    UNROLL
    for (int round = 0; round < 3; round++) {
        const uint64_t swapped = (bits ^ bits >> (7 << round)) & corners[round];
        bits ^= swapped ^ swapped << (7 << round);
    }
    return bits;
}

/* Lists the points that touch a pixel, and returns their number. Neighbouring points of a smooth
 * grid share pixels, and a load that partly overlaps a store in flight stalls. So within each run
 * of 64 points, whose pixels stay in the L1 cache, the order is
 *
 *     0 8 16 ... 56   1 9 17 ... 57   ...   7 15 ... 63
 *
 * That is the transpose of the run's 8 by 8 mask. Each byte of the transpose gives up to eight
 * point numbers at once, as the bytes of one word. */
INLINE int64_t list_hits(uint8_t *hits, const span_taps *taps) {
    int64_t listed = 0;
    for (int64_t run = 0; run < taps->count; run += WORD_POINTS) {
        const int64_t left = taps->count - run;
        const uint64_t beyond = left < WORD_POINTS ? UINT64_MAX << left : 0;
        const uint64_t columns = transpose_bits(~(taps->missed[run / WORD_POINTS] | beyond));
        UNROLL
        for (int column = 0; column < 8; column++) {
            const uint8_t rows = (uint8_t)(columns >> 8 * column);
            const uint64_t points =
                places_of_bits[rows] * 8 + (uint64_t)(run + column) * (UINT64_MAX / 0xff);
            memcpy(hits + listed, &points, sizeof points);
            listed += __builtin_popcount(rows);
        }
    }
    return listed;
}

/* The weights of absent pixels are zero. In marked quads, those weights, and only those, also have
 * their sign bit set. */
typedef struct span_hits {
    vreal128 quads[SAMPLE_SPAN][QUAD_PIECES];
    uint8_t points[SAMPLE_SPAN + sizeof(uint64_t)]; /* written a word at a time */
    int64_t count;
} span_hits;

INLINE vu8 signed_product(vreal a, vreal b, bool marked) {
    if (!marked)
        return (vu8)(a * b);
    return (vu8)((vbits)(a * b) | (vbits)sign_of((vreal)((vbits)a | (vbits)b)));
}

/* Turns a vector of points' weights into one quad per point. The shuffles stay within 16-byte
 * segments, and each segment is stored separately. */
INLINE void store_quads(vreal128 (*quads)[QUAD_PIECES], vweights weights, bool marked) {
    UNROLL
    for (int half = 0; half < 2; half++) {
        vu8 rows[2];
        UNROLL
        for (int row = 0; row < 2; row++)
            rows[row] = seg_zip(signed_product(weights.row[row], weights.column[0], marked),
                                signed_product(weights.row[row], weights.column[1], marked),
                                REAL_BYTES, half);
        UNROLL
        for (int k = 0; k < 2; k++) {
            segment parts[SEGMENTS];
            seg_split(parts, QUAD_PIECES == 2 ? rows[k] : seg_zip(rows[0], rows[1], 8, k));
            UNROLL
            for (int part = 0; part < SEGMENTS; part++)
                quads[part * SEGMENT_LANES + (2 * half + k) / QUAD_PIECES][k % QUAD_PIECES] =
                    (vreal128)parts[part];
        }
    }
}

INLINE void find_quads(span_hits *hits, const span_taps *taps, bool marked) {
    const int64_t vectors = om_ceil_div(taps->count, LANES);
    for (int64_t v = 0; v < vectors; v++)
        store_quads(hits->quads + v * LANES, weights_of_vector(taps, v), marked);
}

NOINLINE void find_marked_quads(span_hits *hits, const span_taps *taps) {
    find_quads(hits, taps, true);
}

INLINE void scatter_point_shares(real *top, const spatial_view *grad_x, const vreal128 *weights,
                                 real grad) {
    vreal128 shares[QUAD_PIECES];
    UNROLL
    for (int piece = 0; piece < QUAD_PIECES; piece++)
        shares[piece] =
            (vreal128)((vbits128)(weights[piece] * grad) & ~((vbits128)weights[piece] < 0));
    if (grad_x->column == 1) {
        add_quad(top, top + grad_x->row, shares);
        return;
    }
    UNROLL
    for (int corner = 0; corner < 4; corner++)
        top[corner / 2 * grad_x->row + corner % 2 * grad_x->column] +=
            shares[corner * QUAD_PIECES / 4][corner % (4 / QUAD_PIECES)];
}

INLINE void scatter_group(plane_group group, const span_hits *hits, const span_taps *taps,
                          int64_t channels, bool dense) {
    const int64_t count = hits->count;
    _Pragma("GCC unroll 2") for (int64_t k = 0; k < count; k++) {
        const int64_t point = hits->points[k];
        vreal128 weights[QUAD_PIECES];
        memcpy(weights, hits->quads[point], sizeof weights);
        real *top = group.pixels + offset_of(taps, point, dense);
        const real *grad = group.samples + point * group.out.column;
        _Pragma("GCC unroll 4") for (int64_t c = 0; c < channels; c++) scatter_point_shares(
            top + c * group.images.channel, &group.images, weights, grad[c * group.out.channel]);
    }
}

NOINLINE void scatter_any_group(const plane_group *group, const span_hits *hits,
                                const span_taps *taps) {
    if (!is_dense(group, taps))
        scatter_group(*group, hits, taps, group->channels, false);
    else if (group->channels == 1)
        scatter_group(as_dense(*group), hits, taps, 1, true);
    else if (group->channels == 2)
        scatter_group(as_dense(*group), hits, taps, 2, true);
    else if (group->channels == 3)
        scatter_group(as_dense(*group), hits, taps, 3, true);
    else
        scatter_group(as_dense(*group), hits, taps, CHANNEL_GROUP, true);
}

/* One row of a packed patch is two packed pixels, and fills one or more segments. This gives the
 * weight for each value in segment `piece`. */
INLINE vreal128 spread_weights(const vreal128 *quad, int row, int piece, int depth) {
#if REAL_BYTES == 4
    if (depth == 2)
        return row ? __builtin_shufflevector(*quad, *quad, 2, 2, 3, 3)
                   : __builtin_shufflevector(*quad, *quad, 0, 0, 1, 1);
#endif
    return VEC_SPLAT(vreal128, ((const real *)quad)[2 * row + piece * SEGMENT_LANES / depth]);
}

/* For the same segment, the gradient of each value's channel. */
INLINE vreal128 spread_gradients(const real *values, int piece, int depth) {
    if (depth >= SEGMENT_LANES)
        return (vreal128)seg_load(values + piece * SEGMENT_LANES % depth);
    double pair;
    memcpy(&pair, values, sizeof pair);
    return (vreal128)(VECTOR_OF(double, 2)){pair, pair};
}

#if REAL_BYTES == 4 && VEC_BYTES >= 32
/* A row of a patch of depth 4: two pixels of four channels. */
typedef VECTOR_OF(float, 8) vrow;

INLINE vrow load_twice(const void *four_floats) {
    const vreal all = (vreal)seg_broadcast(four_floats);
    return __builtin_shufflevector(all, all, 0, 1, 2, 3, 4, 5, 6, 7);
}

/* add_to_packed for depth 4 without masks, with one vector per row. */
INLINE void add_to_wide_rows(real *const rows[2], const vreal128 *quad, const real *grads) {
    const vrow weights = load_twice(quad), grad = load_twice(grads);
    vrow top, bottom;
    memcpy(&top, rows[0], sizeof top);
    memcpy(&bottom, rows[1], sizeof bottom);
    top += __builtin_shufflevector(weights, weights, 0, 0, 0, 0, 5, 5, 5, 5) * grad;
    bottom += __builtin_shufflevector(weights, weights, 2, 2, 2, 2, 7, 7, 7, 7) * grad;
    memcpy(rows[0], &top, sizeof top);
    memcpy(rows[1], &bottom, sizeof bottom);
}
#endif

/* Adds a point's shares to the two rows of its packed patch. */
INLINE void add_to_packed(real *const rows[2], const vreal128 *quad, const real *grads, int depth,
                          bool masked) {
#if REAL_BYTES == 4 && VEC_BYTES >= 32
    if (depth == 4 && !masked) {
        add_to_wide_rows(rows, quad, grads);
        return;
    }
#endif
    const int pieces = 2 * depth / SEGMENT_LANES;
    vreal128 sums[4 * CHANNEL_GROUP / SEGMENT_LANES];
    UNROLL
    for (int k = 0; k < 2 * pieces; k++) {
        const vreal128 weights = spread_weights(quad, k / pieces, k % pieces, depth);
        vreal128 shares = weights * spread_gradients(grads, k % pieces, depth);
        if (masked)
            shares = (vreal128)((vbits128)shares & ~((vbits128)weights < 0));
        sums[k] = (vreal128)seg_load(rows[k / pieces] + k % pieces * SEGMENT_LANES) + shares;
    }
    UNROLL
    for (int k = 0; k < 2 * pieces; k++)
        seg_store(rows[k / pieces] + k % pieces * SEGMENT_LANES, (segment)sums[k]);
}

INLINE void scatter_to_packed(const packed_group *group, const real *grads, const span_hits *hits,
                              const span_taps *taps, int depth, bool masked) {
    const int64_t count = hits->count;
    real *top = group->packed, *bottom = opaque(top + group->width * depth);
    _Pragma("GCC unroll 2") for (int64_t k = 0; k < count; k++) {
        const int64_t point = hits->points[k], offset = offset_of(taps, point, true) * depth;
        add_to_packed((real *const[]){top + offset, bottom + offset}, hits->quads[point],
                      grads + point * depth, depth, masked);
    }
}

/* Absent pixels have the weight 0, so masks are needed only if a gradient is not finite. */
NOINLINE void scatter_packed_group(const packed_group *group, span_hits *hits,
                                   const span_taps *taps) {
    _Alignas(VEC_BYTES) real grads[SAMPLE_SPAN * CHANNEL_GROUP];
    const bool pairs = packed_depth(group->samples.channels) == 2;
    const bool finite = is_finite(pack_runs(grads, &group->samples));
    if (!finite)
        find_marked_quads(hits, taps);
    if (pairs && finite)
        scatter_to_packed(group, grads, hits, taps, 2, false);
    else if (finite)
        scatter_to_packed(group, grads, hits, taps, CHANNEL_GROUP, false);
    else if (pairs)
        scatter_to_packed(group, grads, hits, taps, 2, true);
    else
        scatter_to_packed(group, grads, hits, taps, CHANNEL_GROUP, true);
}

NOINLINE void scatter_planes(const sample_job *job, const sample_part *part, const span_taps *taps,
                             const spatial_span *span) {
    const spatial_range channels = part->channels;
    span_hits hits;
    _Static_assert(SAMPLE_SPAN <= UINT8_MAX + 1, "points are listed as bytes");
    hits.count = list_hits(hits.points, taps);
    if (hits.count == 0)
        return;
    if (part->packed_grad_x) {
        find_quads(&hits, taps, false);
        for (int64_t channel = channels.first; channel < channels.end; channel += CHANNEL_GROUP) {
            const packed_group group =
                packed_group_at(job, part, part->packed_grad_x, span, channel);
            scatter_packed_group(&group, &hits, taps);
        }
        return;
    }
    find_marked_quads(&hits, taps);
    for (int64_t channel = channels.first; channel < channels.end; channel += CHANNEL_GROUP) {
        plane_group group =
            group_at(job, &job->problem.grad_x, &job->grad_x_sweep, span, channel, channels.end);
        for (int64_t k = 0; (group.advance || group.follows_grid) && k < taps->count; k += LANES) {
            prefetch_for_vector(&group, taps->drift, offset_of(taps, k, false),
                                offset_of(taps, k + LANES / 2, false));
            for (int64_t c = 0; c < group.channels; c++)
                prefetch_bytes(group.pixels + c * group.images.channel, group.sweep);
        }
        scatter_any_group(&group, &hits, taps);
    }
}

#endif
