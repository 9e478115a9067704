/* The gradient of planar images: each point adds its shares to the planes, or to their cells. */
#ifndef OM_SPATIAL_SCATTER_H
#define OM_SPATIAL_SCATTER_H

#include "simd/compress.h"
#include "spatial/kernels/by_plane.h"

/* Of a matrix of 8 x 8 bits, with a row in each byte. */
INLINE uint64_t transpose_bits(uint64_t bits) {
    static const uint64_t corners[] = {0x00aa00aa00aa00aa, 0x0000cccc0000cccc, 0x00000000f0f0f0f0};
    UNROLL
    for (int round = 0; round < 3; round++) {
        const uint64_t swapped = (bits ^ bits >> (7 << round)) & corners[round];
        bits ^= swapped ^ swapped << (7 << round);
    }
    return bits;
}

/* Lists the points that touch a pixel. Neighbours on a smooth grid share half a pair, and a load
 * that overlaps a store in flight stalls, so the list takes every eighth point in turn. It does
 * so within runs, whose pixels stay in the first cache. */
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

/* A point's quad has the weights of its patch, row by row. Those of absent pixels are zero, and
 * if the quads are marked, only they have their sign bit set. */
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

/* Shuffles stay within segments, whose quads are then stored apart. */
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

OUTLINE void find_marked_quads(span_hits *hits, const span_taps *taps) {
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

OUTLINE void scatter_any_group(const plane_group *group, const span_hits *hits,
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

/* Segment `piece` of a row's two cells, filled with their weights. */
INLINE vreal128 spread_weights(const vreal128 *quad, int row, int piece, int cell) {
#if REAL_BYTES == 4
    if (cell == 2)
        return row ? __builtin_shufflevector(*quad, *quad, 2, 2, 3, 3)
                   : __builtin_shufflevector(*quad, *quad, 0, 0, 1, 1);
#endif
    return VEC_SPLAT(vreal128, ((const real *)quad)[2 * row + piece * SEGMENT_LANES / cell]);
}

/* The same segment, with the values of one cell in both. */
INLINE vreal128 spread_cell(const real *values, int piece, int cell) {
    if (cell >= SEGMENT_LANES)
        return (vreal128)seg_load(values + piece * SEGMENT_LANES % cell);
    double pair;
    memcpy(&pair, values, sizeof pair);
    return (vreal128)(VECTOR_OF(double, 2)){pair, pair};
}

/* Adds a point's shares to the pairs of cells at `rows`. */
INLINE void add_to_cells(real *const rows[2], const vreal128 *quad, const real *grads, int cell,
                         bool masked) {
#if REAL_BYTES == 4 && VEC_BYTES >= 32
    if (cell == 4 && !masked) {
        const __m256 weights = _mm256_broadcast_ps((const __m128 *)quad);
        const __m256 grad = _mm256_broadcast_ps((const __m128 *)grads);
        const __m256 top = _mm256_permutevar_ps(weights, _mm256_setr_epi32(0, 0, 0, 0, 1, 1, 1, 1));
        const __m256 bottom =
            _mm256_permutevar_ps(weights, _mm256_setr_epi32(2, 2, 2, 2, 3, 3, 3, 3));
        const __m256 lower = _mm256_loadu_ps(rows[1]) + bottom * grad;
        _mm256_storeu_ps(rows[0], _mm256_loadu_ps(rows[0]) + top * grad);
        _mm256_storeu_ps(rows[1], lower);
        return;
    }
#endif
    const int pieces = 2 * cell / SEGMENT_LANES;
    vreal128 sums[4 * CHANNEL_GROUP / SEGMENT_LANES];
    UNROLL
    for (int k = 0; k < 2 * pieces; k++) {
        const vreal128 weights = spread_weights(quad, k / pieces, k % pieces, cell);
        vreal128 shares = weights * spread_cell(grads, k % pieces, cell);
        if (masked)
            shares = (vreal128)((vbits128)shares & ~((vbits128)weights < 0));
        sums[k] = (vreal128)seg_load(rows[k / pieces] + k % pieces * SEGMENT_LANES) + shares;
    }
    UNROLL
    for (int k = 0; k < 2 * pieces; k++)
        seg_store(rows[k / pieces] + k % pieces * SEGMENT_LANES, (segment)sums[k]);
}

INLINE void scatter_to_cells(const cell_group *group, const real *grads, const span_hits *hits,
                             const span_taps *taps, int cell, bool masked) {
    const int64_t count = hits->count;
    real *top = group->cells, *bottom = opaque(top + group->width * cell);
    _Pragma("GCC unroll 2") for (int64_t k = 0; k < count; k++) {
        const int64_t point = hits->points[k], offset = offset_of(taps, point, true) * cell;
        add_to_cells((real *const[]){top + offset, bottom + offset}, hits->quads[point],
                     grads + point * cell, cell, masked);
    }
}

/* Finite gradients need no masks, as absent pixels have the weight 0. */
OUTLINE void scatter_cell_group(const cell_group *group, span_hits *hits, const span_taps *taps) {
    _Alignas(VEC_BYTES) real grads[SAMPLE_SPAN * CHANNEL_GROUP];
    const bool pairs = cell_length(group->samples.channels) == 2;
    const bool finite = is_finite(pack_runs(grads, &group->samples));
    if (!finite)
        find_marked_quads(hits, taps);
    if (pairs && finite)
        scatter_to_cells(group, grads, hits, taps, 2, false);
    else if (finite)
        scatter_to_cells(group, grads, hits, taps, CHANNEL_GROUP, false);
    else if (pairs)
        scatter_to_cells(group, grads, hits, taps, 2, true);
    else
        scatter_to_cells(group, grads, hits, taps, CHANNEL_GROUP, true);
}

OUTLINE void scatter_planes(const sample_job *job, const sample_part *part, const span_taps *taps,
                            const spatial_span *span) {
    const spatial_range channels = part->channels;
    span_hits hits;
    hits.count = list_hits(hits.points, taps);
    if (hits.count == 0)
        return;
    if (part->grad_x_cells) {
        find_quads(&hits, taps, false);
        for (int64_t channel = channels.first; channel < channels.end; channel += CHANNEL_GROUP) {
            const cell_group group = cell_group_at(job, part, part->grad_x_cells, span, channel);
            scatter_cell_group(&group, &hits, taps);
        }
        return;
    }
    find_marked_quads(&hits, taps);
    for (int64_t channel = channels.first; channel < channels.end; channel += CHANNEL_GROUP) {
        plane_group group =
            group_at(job, &job->problem.grad_x, &job->grad_x_sweep, span, channel, channels.end);
        for (int64_t k = 0; (group.advance || group.follows) && k < taps->count; k += LANES) {
            keep_pace(&group, taps, offset_of(taps, k, false),
                      offset_of(taps, k + LANES / 2, false));
            for (int64_t c = 0; c < group.channels; c++)
                prefetch_bytes(group.pixels + c * group.images.channel, group.sweep);
        }
        scatter_any_group(&group, &hits, taps);
    }
}

#endif
