/* Sampling a few planes at a time, with points in the lanes. Serves any strides. */
#ifndef OM_SPATIAL_BY_PLANE_H
#define OM_SPATIAL_BY_PLANE_H

#include "spatial/kernels/by_cell.h"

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

/* Each visit to a plane prefetches its line at `sweep`. This aims that for a vector of points,
 * given the offsets of two of them, and prefetches any more lines that the vector needs. */
INLINE void keep_pace(plane_group *group, const span_taps *taps, int64_t first, int64_t middle) {
    if (group->follows) {
        enum { POINTS_PER_LINE = 32 / REAL_BYTES };
        const int64_t onward = taps->drift.onward, row = group->images.row;
        group->sweep = (first + onward + row) * REAL_BYTES;
        if (LANES <= POINTS_PER_LINE && __builtin_expect(!taps->drift.sparse, true))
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

/* If the samples are channels-last, each channel takes its share of a vector's lines. */
INLINE void prefetch_channel(const plane_group *group, const real *pixels, const real *samples,
                             int64_t channel) {
    prefetch_bytes(pixels, group->sweep);
    prefetch(samples,
             2 * SAMPLE_SPAN * group->out.column +
                 (group->out.column != 1 && group->out.channel == 1 ? channel * LANES : 0));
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
    bool masked;
    vreal total; /* of the samples, unless masked */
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
                const vreal sample = points->masked
                                         ? interpolate(patches[c], &points->stencil)
                                         : interpolate_finite(patches[c], points->stencil.weights);
                store_values(points->samples, stride, sample, points->count);
                points->total += sample;
            }
            points->pixels += group->images.channel;
            points->samples += group->out.channel;
        }
    }
}

/* Points [first, end) of the span. Only the backward pass has `sums`. The forward pass takes
 * `whole` vectors without masks, and returns the samples' total: they hold only if that is finite.
 */
INLINE vreal visit_points(plane_group group, const span_taps *taps, int64_t first, int64_t end,
                          bool whole, bool backward, vpoint *sums) {
    vreal total = splat(0);
    group.sweep += first / LANES * group.advance;
    for (int64_t k = first; k < end; k += LANES) {
        point_vector points = {group.pixels, group.samples + k * group.out.column,
                               .count = whole ? LANES : end - k, .masked = !whole, .total = total};
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            points.offsets[lane] = offset_of(taps, k + lane, whole);
        if (!backward)
            points.stencil = stencil_of(weights_of_vector(taps, (uint64_t)k / LANES));
        keep_pace(&group, taps, points.offsets[0], points.offsets[LANES / 2]);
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
        total = points.total;
    }
    return total;
}

OUTLINE bool sample_dense(const plane_group *group, const span_taps *taps, int64_t end) {
    return is_finite(visit_points(as_dense(*group), taps, 0, end, true, false, NULL));
}

OUTLINE void differentiate_dense(const plane_group *group, const span_taps *taps, int64_t end,
                                 vpoint *sums) {
    visit_points(as_dense(*group), taps, 0, end, true, true, sums);
}

INLINE void visit_planes(const sample_job *job, const sample_part *part, const span_taps *taps,
                         const spatial_span *span, bool backward, vpoint *sums) {
    const spatial_range channels = part->channels;
    for (int64_t channel = channels.first; channel < channels.end; channel += CHANNEL_GROUP) {
        int64_t done = span->count / LANES * LANES;
        if (part->x_cells) {
            const cell_group cells = cell_group_at(job, part, part->x_cells, span, channel);
            if (backward)
                differentiate_cells(&cells, taps, done, sums);
            else if (!sample_cells(&cells, taps, done))
                done = 0;
            if (done == span->count)
                continue;
        }
        const plane_group group =
            group_at(job, &job->problem.x, &job->x_sweep, span, channel, channels.end);
        if (!part->x_cells && done) {
            if (backward && is_dense(&group, taps))
                differentiate_dense(&group, taps, done, sums);
            else if (!is_dense(&group, taps) || !sample_dense(&group, taps, done))
                done = 0;
        }
        if (done < span->count)
            visit_points(group, taps, done, span->count, false, backward, sums);
    }
}

OUTLINE void sample_planes(const sample_job *job, const sample_part *part, const span_taps *taps,
                           const spatial_span *span) {
    visit_planes(job, part, taps, span, false, NULL);
}

INLINE void store_sums(point_run grad_grid, const span_taps *taps, const vpoint *sums,
                       int64_t first, int64_t end, bool whole, bool last) {
    for (int64_t k = first, v = first / LANES; k < end; k += LANES, v++) {
        prefetch_points(grad_grid, k + SAMPLE_SPAN);
        store_points(grad_grid, k, last ? apply_slopes(taps, v, sums[v]) : sums[v],
                     whole ? LANES : end - k, false);
    }
}

/* Between blocks of channels grad_grid holds the running sums, so the blocks change no bit. */
OUTLINE void differentiate_planes(const sample_job *job, const sample_part *part,
                                  const span_taps *taps, const spatial_span *span) {
    const point_run grad_grid = points_of(&job->problem.grad_grid, span);
    const int64_t count = span->count;
    vpoint sums[SAMPLE_SPAN / LANES];
    memset(sums, 0, (size_t)om_ceil_div(count, LANES) * sizeof *sums);
    for (int64_t k = 0; part->channels.first && k < count; k += LANES)
        sums[k / LANES] = load_points(grad_grid, k, count - k);
    visit_planes(job, part, taps, span, true, sums);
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
