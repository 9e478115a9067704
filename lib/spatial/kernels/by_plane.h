/* The method "planes": samples a group of up to four planes, with one point per lane. It serves any
 * strides.
 *
 * Two neighbouring values come from one plain load per point, which is faster than the gather
 * instructions. Shuffles then sort them into one vector per corner of the patch:
 *
 *     loaded    a00 a01   b00 b01   c00 c01   d00 d01       the top rows of points a to d
 *     sorted    a00 b00 c00 d00     a01 b01 c01 d01
 *
 * The forward pass here uses masks. forward.h has the faster one, for the usual layouts. */
#ifndef OM_SPATIAL_KERNELS_BY_PLANE_H
#define OM_SPATIAL_KERNELS_BY_PLANE_H

#include "spatial/kernels/by_packed.h"

/* Which two values are neighbours in memory, so that one load fetches both. */
typedef enum pairing { PAIR_COLUMNS, PAIR_CHANNELS, PAIR_NONE } pairing;

/* Up to CHANNEL_GROUP planes of an image, and a span of their samples. */
typedef struct plane_group {
    real *pixels, *samples;
    int64_t channels;
    spatial_view images, out; /* for the strides */
    int64_t sweep;            /* the next address to prefetch, in bytes from `pixels` */
    int64_t advance;          /* of the sweep, in bytes per vector of points */
    bool follows_grid;        /* prefetching follows the grid's drift instead of a sweep */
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
                         (samples * sweep->advance + SWEEP_UNITS - 1) / SWEEP_UNITS,
                         job->rows_ahead > 0};
}

/* Whether this is the usual layout. as_dense then makes its strides constants. */
INLINE bool is_dense(const plane_group *group, const span_taps *taps) {
    return taps->small && group->images.column == 1 && group->out.column == 1;
}

INLINE plane_group as_dense(plane_group group) {
    group.images.column = group.out.column = 1;
    return group;
}

INLINE void prefetch_bytes(const real *base, int64_t bytes) {
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)bytes));
}

/* Moves group->sweep on for the next vector of points, given the offsets of its first and middle
 * patch. prefetch_channel will fetch that cache line in each plane. If the vector needs more lines
 * than one, they are prefetched here. */
INLINE void prefetch_for_vector(plane_group *group, grid_drift drift, int64_t first,
                                int64_t middle) {
    if (group->follows_grid) {
        enum { POINTS_PER_LINE = OM_CACHE_LINE / 2 / REAL_BYTES }; /* at two pixels per point */
        const int64_t onward = drift.onward, row = group->images.row;
        group->sweep = (first + onward + row) * REAL_BYTES;
        if (LANES <= POINTS_PER_LINE && __builtin_expect(!drift.sparse, true))
            return;
        for (int64_t c = 0; c < group->channels; c++) {
            const real *plane = group->pixels + c * group->images.channel;
            prefetch(plane, first + onward);
            prefetch(plane, middle + onward);
            prefetch(plane, middle + onward + row);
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

/* If the samples are channels-last, each channel prefetches its share of the vector's lines. */
INLINE void prefetch_channel(const plane_group *group, const real *pixels, const real *samples,
                             int64_t channel) {
    prefetch_bytes(pixels, group->sweep);
    prefetch(samples,
             POINTS_AHEAD * group->out.column +
                 (group->out.column != 1 && group->out.channel == 1 ? channel * LANES : 0));
}

/* Loads the patches of one channel, or of two with PAIR_CHANNELS. */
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
            if (backward) {
                add_scaled(&points->sum, load_values(points->samples, stride, points->count),
                           patches[c]);
            } else {
                store_values(points->samples, stride, interpolate(patches[c], &points->stencil),
                             points->count);
            }
            points->pixels += group->images.channel;
            points->samples += group->out.channel;
        }
    }
}

/* Takes points [first, end) of the span through a group of planes. The backward pass adds to
 * `sums`. With `whole`, the points are whole vectors and their offsets are small. */
INLINE void visit_points(plane_group group, const span_taps *taps, int64_t first, int64_t end,
                         bool whole, bool backward, vpoint *sums) {
    group.sweep += first / LANES * group.advance;
    for (int64_t k = first; k < end; k += LANES) {
        point_vector points = {group.pixels, group.samples + k * group.out.column,
                               .count = whole ? LANES : end - k};
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            points.offsets[lane] = offset_of(taps, k + lane, whole);
        if (!backward)
            points.stencil = stencil_of(weights_of_vector(taps, (uint64_t)k / LANES));
        prefetch_for_vector(&group, taps->drift, points.offsets[0], points.offsets[LANES / 2]);
        if (group.images.column == 1) {
            visit_channels(&points, &group, PAIR_COLUMNS, backward);
        } else {
            if (group.images.channel == 1)
                visit_channels(&points, &group, PAIR_CHANNELS, backward);
            visit_channels(&points, &group, PAIR_NONE, backward);
        }
        if (backward)
            add_differences(&sums[(uint64_t)k / LANES], points.sum,
                            weights_of_vector(taps, (uint64_t)k / LANES));
    }
}

NOINLINE void differentiate_dense(const plane_group *group, const span_taps *taps, int64_t end,
                                  vpoint *sums) {
    visit_points(as_dense(*group), taps, 0, end, true, true, sums);
}

/* The whole vectors of a span take a fast path, packed or dense, if there is one. The general path
 * takes the rest. */
INLINE void sum_planes(const sample_job *job, const sample_part *part, const span_taps *taps,
                       const spatial_span *span, vpoint *sums) {
    const spatial_range channels = part->channels;
    for (int64_t channel = channels.first; channel < channels.end; channel += CHANNEL_GROUP) {
        int64_t done = span->count / LANES * LANES;
        if (part->packed_x) {
            const packed_group packed = packed_group_at(job, part, part->packed_x, span, channel);
            differentiate_packed(&packed, taps, done, sums);
            if (done == span->count)
                continue;
        }
        const plane_group group =
            group_at(job, &job->problem.x, &job->x_sweep, span, channel, channels.end);
        if (!part->packed_x && done) {
            if (is_dense(&group, taps))
                differentiate_dense(&group, taps, done, sums);
            else
                done = 0;
        }
        if (done < span->count)
            visit_points(group, taps, done, span->count, false, true, sums);
    }
}

NOINLINE void sample_planes(const sample_job *job, const sample_part *part, const span_taps *taps,
                            const spatial_span *span) {
    const spatial_range channels = part->channels;
    for (int64_t channel = channels.first; channel < channels.end; channel += CHANNEL_GROUP)
        visit_points(group_at(job, &job->problem.x, &job->x_sweep, span, channel, channels.end),
                     taps, 0, span->count, false, false, NULL);
}

INLINE void store_sums(point_run grad_grid, const span_taps *taps, const vpoint *sums,
                       int64_t first, int64_t end, bool whole, bool last) {
    for (int64_t k = first, v = first / LANES; k < end; k += LANES, v++) {
        prefetch_points(grad_grid, k + SAMPLE_SPAN);
        store_points(grad_grid, k, last ? apply_slopes(taps, v, sums[v]) : sums[v],
                     whole ? LANES : end - k, false);
    }
}

/* Computes the grid's gradient. Between blocks of channels, grad_grid itself holds the running
 * sums, so the size of the blocks does not change the result. */
NOINLINE void differentiate_planes(const sample_job *job, const sample_part *part,
                                   const span_taps *taps, const spatial_span *span) {
    OM_ASSERT(part->channels.first % CHANNEL_GROUP == 0);
    const point_run grad_grid = points_of(&job->problem.grad_grid, span);
    const int64_t count = span->count;
    vpoint sums[SAMPLE_SPAN / LANES];
    memset(sums, 0, (size_t)om_ceil_div(count, LANES) * sizeof *sums);
    for (int64_t k = 0; part->channels.first && k < count; k += LANES)
        sums[k / LANES] = load_points(grad_grid, k, count - k);
    sum_planes(job, part, taps, span, sums);
    const bool last = part->channels.end == job->problem.channels;
    const bool usual = last && (grad_grid.stride == 1 || is_interleaved(grad_grid));
    const int64_t whole = usual ? count / LANES * LANES : 0;
    if (grad_grid.stride == 1)
        store_sums((point_run){grad_grid.start, 1, grad_grid.to_y}, taps, sums, 0, whole, true,
                   true);
    else
        store_sums((point_run){grad_grid.start, 2, 1}, taps, sums, 0, whole, true, true);
    store_sums(grad_grid, taps, sums, whole, count, false, last);
}

#endif
