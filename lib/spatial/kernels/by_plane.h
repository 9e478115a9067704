/* Sampling a few planes at a time, with points in the lanes. Serves any strides. */
#ifndef OM_SPATIAL_BY_PLANE_H
#define OM_SPATIAL_BY_PLANE_H

#include "simd/segments.h"
#include "spatial/kernels/taps.h"

/* Which two values one load fetches. */
typedef enum pairing { PAIR_COLUMNS, PAIR_CHANNELS, PAIR_NONE } pairing;

/* Up to CHANNEL_GROUP planes of an image, and a span of their samples. */
typedef struct plane_group {
    real *pixels, *samples;
    int64_t channels;
    spatial_view images, out; /* for the strides */
    int64_t sweep, advance;   /* an image_sweep, in bytes from `pixels` and for each vector */
    bool follows;             /* the grid's drift, in place of a sweep */
} plane_group;

INLINE plane_group group_at(const sample_job *job, const spatial_view *images,
                            const image_sweep *sweep, const spatial_span *span, int64_t channel,
                            int64_t end) {
    const sample_problem *problem = &job->problem;
    real *pixels = plane_start(images, span->image, channel);
    const int64_t samples = images->channel == 1 ? LANES * problem->channels : LANES;
    return (plane_group){pixels,
                         span_start(&problem->samples, span, channel),
                         om_min(end - channel, CHANNEL_GROUP),
                         *images,
                         problem->samples,
                         (int64_t)(start_sweep(job, sweep, images, span, 0).line -
                                   (uintptr_t)plane_start(images, span->image, 0)),
                         (samples * sweep->advance + 15) / 16,
                         job->rows_ahead > 0};
}

/* The usual layout, whose strides then become constants. */
INLINE bool is_dense(const plane_group *group) {
    return group->images.column == 1 && group->out.column == 1;
}

INLINE plane_group as_dense(plane_group group) {
    group.images.column = group.out.column = 1;
    return group;
}

INLINE void prefetch_bytes(const real *base, int64_t bytes) {
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)bytes));
}

/* Each visit to a plane prefetches its line at `sweep`. This aims that for a vector of points, and
 * prefetches any more lines that the vector needs. */
INLINE void keep_pace(plane_group *group, const span_taps *taps, const int64_t *offsets) {
    if (group->follows) {
        enum { POINTS_PER_LINE = 32 / REAL_BYTES };
        const int64_t onward = taps->drift.onward, row = group->images.row;
        group->sweep = (offsets[0] + onward + row) * REAL_BYTES;
        if (LANES <= POINTS_PER_LINE && __builtin_expect(!taps->drift.sparse, true))
            return;
        for (int64_t c = 0; c < group->channels; c++) {
            const real *plane = group->pixels + c * group->images.channel;
            prefetch(plane, offsets[0] + onward);
            prefetch(plane, offsets[LANES / 2] + onward);
            prefetch(plane, offsets[LANES / 2] + onward + row);
        }
        return;
    }
    group->sweep += group->advance;
    if (__builtin_expect(group->advance <= OM_CACHE_LINE, true))
        return;
    for (int64_t c = 0; c < (group->images.channel == 1 ? 1 : group->channels); c++)
        for (int64_t done = OM_CACHE_LINE; done < group->advance; done += OM_CACHE_LINE)
            prefetch_bytes(group->pixels + c * group->images.channel, group->sweep + done);
}

/* If the samples are channels-last, each channel takes its share of a vector's lines. */
INLINE void prefetch_channel(const plane_group *group, const real *pixels, const real *samples,
                             int64_t channel) {
    prefetch_bytes(pixels, group->sweep);
    prefetch(samples,
             2 * SAMPLE_SPAN * group->out.column +
                 (group->out.column != 1 && group->out.channel == 1 ? channel * LANES : 0));
}

/* Keeps the compiler from giving each address a register and an addition of its own. */
INLINE const real *opaque(const real *pointer) {
    __asm__("" : "+r"(pointer));
    return pointer;
}

/* Gives the patches of one channel, or with PAIR_CHANNELS of two. */
INLINE void gather_patches(vpatch patches[2], const real *top, const spatial_view *images,
                           const int64_t *offsets, pairing pairs) {
    const real *const rows[] = {opaque(top), opaque(top + images->row)};
    if (pairs == PAIR_COLUMNS) {
        gather_pairs(rows, offsets, patches[0].at);
        return;
    }
    UNROLL
    for (int row = 0; row < 2; row++) {
        const real *const columns[] = {rows[row], rows[row] + images->column};
        vreal values[2][2];
        if (pairs == PAIR_CHANNELS)
            gather_pairs(columns, offsets, values);
        UNROLL
        for (int column = 0; column < 2; column++) {
            if (pairs == PAIR_CHANNELS) {
                patches[0].at[row][column] = values[column][0];
                patches[1].at[row][column] = values[column][1];
            } else {
                patches[0].at[row][column] = gather_singles(columns[column], offsets);
            }
        }
    }
}

/* A vector of points on its way through the channels of a group. The forward pass interpolates;
 * the backward pass sums the patches, scaled by the samples' gradients. */
typedef struct point_vector {
    const real *pixels;
    real *samples;
    int64_t offsets[LANES], count, channel;
    vstencil stencil;
    vpatch sum;
} point_vector;

INLINE void visit_channels(point_vector *points, const plane_group *group, pairing pairs,
                           bool backward) {
    const int at_once = pairs == PAIR_CHANNELS ? 2 : 1;
    _Pragma("GCC unroll 1") while (points->channel + at_once <= group->channels) {
        vpatch patches[2];
        gather_patches(patches, points->pixels, &group->images, points->offsets, pairs);
        UNROLL
        for (int c = 0; c < at_once; c++) {
            const int64_t stride = group->out.column;
            prefetch_channel(group, points->pixels, points->samples, points->channel++);
            if (backward)
                add_scaled(&points->sum, load_values(points->samples, stride, points->count),
                           patches[c]);
            else
                store_values(points->samples, stride, interpolate(patches[c], &points->stencil),
                             points->count);
            points->pixels += group->images.channel;
            points->samples += group->out.channel;
        }
    }
}

/* Points [first, end) of the span. Only the backward pass has `sums`. */
INLINE void visit_points(plane_group group, const span_taps *taps, int64_t first, int64_t end,
                         bool whole, bool backward, vpoint *sums) {
    group.sweep += first / LANES * group.advance;
    for (int64_t k = first; k < end; k += LANES) {
        point_vector points = {group.pixels, group.samples + k * group.out.column,
                               .count = whole ? LANES : end - k};
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            points.offsets[lane] = taps->offsets[k + lane];
        if (!backward)
            points.stencil = stencil_of(weights_of_vector(taps, (uint64_t)k / LANES));
        keep_pace(&group, taps, taps->offsets + k);
        if (group.images.column == 1) {
            visit_channels(&points, &group, PAIR_COLUMNS, backward);
        } else {
            if (group.images.channel == 1)
                visit_channels(&points, &group, PAIR_CHANNELS, backward);
            visit_channels(&points, &group, PAIR_NONE, backward);
        }
        if (backward)
            add_steps(&sums[(uint64_t)k / LANES], points.sum,
                      weights_of_vector(taps, (uint64_t)k / LANES));
    }
}

OUTLINE void sample_dense(const plane_group *group, const span_taps *taps, int64_t end) {
    visit_points(as_dense(*group), taps, 0, end, true, false, NULL);
}

OUTLINE void differentiate_dense(const plane_group *group, const span_taps *taps, int64_t end,
                                 vpoint *sums) {
    visit_points(as_dense(*group), taps, 0, end, true, true, sums);
}

INLINE void visit_planes(const sample_job *job, const span_taps *taps, const spatial_span *span,
                         spatial_range channels, bool backward, vpoint *sums) {
    for (int64_t channel = channels.first; channel < channels.end; channel += CHANNEL_GROUP) {
        const plane_group group =
            group_at(job, &job->problem.x, &job->x_sweep, span, channel, channels.end);
        const int64_t dense = is_dense(&group) ? span->count / LANES * LANES : 0;
        if (dense && backward)
            differentiate_dense(&group, taps, dense, sums);
        else if (dense)
            sample_dense(&group, taps, dense);
        if (dense < span->count)
            visit_points(group, taps, dense, span->count, false, backward, sums);
    }
}

OUTLINE void sample_planes(const sample_job *job, const span_taps *taps, const spatial_span *span,
                           spatial_range channels) {
    visit_planes(job, taps, span, channels, false, NULL);
}

/* Between blocks of channels grad_grid holds the running sums, so the blocks change no bit. */
OUTLINE void differentiate_planes(const sample_job *job, const span_taps *taps,
                                  const spatial_span *span, spatial_range channels) {
    const sample_problem *problem = &job->problem;
    const point_run grad_grid = points_of(&problem->grad_grid, span);
    const int64_t count = span->count;
    vpoint sums[SAMPLE_SPAN / LANES];
    for (int64_t k = 0; k < count; k += LANES) {
        prefetch_points(grad_grid, k + SAMPLE_SPAN);
        sums[k / LANES] =
            channels.first ? load_points(grad_grid, k, count - k) : (vpoint){{0}, {0}};
    }
    visit_planes(job, taps, span, channels, true, sums);
    const bool last = channels.end == problem->channels;
    for (int64_t k = 0; k < count; k += LANES) {
        const vpoint sum = sums[k / LANES];
        store_points(grad_grid, k, last ? apply_slopes(taps, k / LANES, sum) : sum, count - k,
                     false);
    }
}

/* Lists the points that touch a pixel. Neighbours on a smooth grid share half a pair, and a load
 * that overlaps a store in flight stalls, so the list takes every eighth point in turn. It does
 * so within runs, whose pixels stay in the first cache. */
INLINE int64_t list_hits(uint16_t *hits, const span_taps *taps) {
    enum { APART = 8, RUN = 64 };
    const int64_t count = taps->count;
    union {
        vbits vectors[SAMPLE_SPAN / LANES];
        real_bits values[SAMPLE_SPAN];
    } hit; /* -1 or 0 */
    vbits all = ~(vbits){0};
    for (int64_t v = 0; v * LANES < count; v++) {
        hit.vectors[v] = ~((vbits)misses(weights_of_vector(taps, v)) < 0);
        all &= hit.vectors[v];
    }
    if (count == SAMPLE_SPAN && sign_bits((vreal)~all) == 0) {
        for (int k = 0; k < SAMPLE_SPAN; k++)
            hits[k] =
                (uint16_t)(k / RUN * RUN + k % (RUN / APART) * APART + k % RUN / (RUN / APART));
        return count;
    }
    int64_t listed = 0;
    for (int64_t run = 0; run < count; run += RUN) {
        const int64_t end = om_min(run + RUN, count);
        for (int64_t first = run; first < om_min(run + APART, end); first++) {
#pragma GCC unroll 8
            for (int64_t k = first; k < end; k += APART) {
                hits[listed] = (uint16_t)k;
                listed -= hit.values[k];
            }
        }
    }
    return listed;
}

/* A point's quad has the weights of its patch, row by row. Those of absent pixels are -0. */
typedef struct span_hits {
    vreal128 quads[SAMPLE_SPAN][QUAD_PIECES];
    uint16_t points[SAMPLE_SPAN];
    int64_t count;
} span_hits;

INLINE vu8 signed_product(vreal a, vreal b) {
    return (vu8)((vbits)(a * b) | (vbits)sign_of((vreal)((vbits)a | (vbits)b)));
}

/* Shuffles stay within segments, whose quads are then stored apart. */
INLINE void store_quads(vreal128 (*quads)[QUAD_PIECES], vweights weights) {
    enum { SEGMENT_LANES = SEGMENT_BYTES / REAL_BYTES };
    UNROLL
    for (int half = 0; half < 2; half++) {
        vu8 rows[2];
        UNROLL
        for (int row = 0; row < 2; row++)
            rows[row] =
                seg_zip(signed_product(weights.row[row], weights.column[0]),
                        signed_product(weights.row[row], weights.column[1]), REAL_BYTES, half);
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

INLINE void scatter_group(plane_group group, const span_hits *hits, const int64_t *offsets,
                          int64_t channels) {
    const int64_t count = hits->count;
    _Pragma("GCC unroll 2") for (int64_t k = 0; k < count; k++) {
        const int64_t point = hits->points[k];
        vreal128 weights[QUAD_PIECES];
        memcpy(weights, hits->quads[point], sizeof weights);
        real *top = group.pixels + offsets[point];
        const real *grad = group.samples + point * group.out.column;
        _Pragma("GCC unroll 4") for (int64_t c = 0; c < channels; c++) scatter_point_shares(
            top + c * group.images.channel, &group.images, weights, grad[c * group.out.channel]);
    }
}

OUTLINE void scatter_any_group(const plane_group *group, const span_hits *hits,
                               const int64_t *offsets) {
    if (!is_dense(group))
        scatter_group(*group, hits, offsets, group->channels);
    else if (group->channels == 1)
        scatter_group(as_dense(*group), hits, offsets, 1);
    else if (group->channels == 2)
        scatter_group(as_dense(*group), hits, offsets, 2);
    else if (group->channels == 3)
        scatter_group(as_dense(*group), hits, offsets, 3);
    else
        scatter_group(as_dense(*group), hits, offsets, CHANNEL_GROUP);
}

OUTLINE void scatter_planes(const sample_job *job, const span_taps *taps, const spatial_span *span,
                            spatial_range channels) {
    span_hits hits;
    hits.count = list_hits(hits.points, taps);
    if (hits.count == 0)
        return;
    for (int64_t v = 0; v * LANES < span->count; v++)
        store_quads(hits.quads + v * LANES, weights_of_vector(taps, v));
    for (int64_t channel = channels.first; channel < channels.end; channel += CHANNEL_GROUP) {
        plane_group group =
            group_at(job, &job->problem.grad_x, &job->grad_x_sweep, span, channel, channels.end);
        for (int64_t k = 0; (group.advance || group.follows) && k < taps->count; k += LANES) {
            keep_pace(&group, taps, taps->offsets + k);
            for (int64_t c = 0; c < group.channels; c++)
                prefetch_bytes(group.pixels + c * group.images.channel, group.sweep);
        }
        scatter_any_group(&group, &hits, taps->offsets);
    }
}

#endif
