/* Sampling a plane at a time, with points in the lanes. Serves any strides. */
#ifndef OM_SPATIAL_BY_PLANE_H
#define OM_SPATIAL_BY_PLANE_H

#include "spatial/kernels/taps.h"

/* Which two values one load fetches. */
typedef enum pairing { PAIR_COLUMNS, PAIR_CHANNELS, PAIR_NONE } pairing;

INLINE pairing pairing_of(const spatial_view *images, int64_t channels_left) {
    return images->column == 1                         ? PAIR_COLUMNS
           : images->channel == 1 && channels_left > 1 ? PAIR_CHANNELS
                                                       : PAIR_NONE;
}

INLINE int channels_at_once(pairing pairs) {
    return pairs == PAIR_CHANNELS ? 2 : 1;
}

/* The corners of the patch at offset 0. */
typedef struct corners {
    const real *at[2][2];
} corners;

INLINE corners corners_of(const spatial_view *images, int64_t image, int64_t channel) {
    const real *top = plane_start(images, image, channel), *bottom = top + images->row;
    return (corners){{{top, top + images->column}, {bottom, bottom + images->column}}};
}

/* Gives a patch for each of channels_at_once. */
INLINE void gather_patches(vpatch patches[2], const corners *plane, const int64_t *offsets,
                           pairing pairs) {
    if (pairs == PAIR_COLUMNS) {
        gather_pairs((const real *[]){plane->at[0][0], plane->at[1][0]}, offsets, patches[0].at);
        return;
    }
    UNROLL
    for (int row = 0; row < 2; row++) {
        vreal values[2][2];
        if (pairs == PAIR_CHANNELS)
            gather_pairs(plane->at[row], offsets, values);
        UNROLL
        for (int column = 0; column < 2; column++) {
            if (pairs == PAIR_CHANNELS) {
                patches[0].at[row][column] = values[column][0];
                patches[1].at[row][column] = values[column][1];
            } else {
                patches[0].at[row][column] = gather_singles(plane->at[row][column], offsets);
            }
        }
    }
}

/* If the samples are channels-last, each channel takes its share of a vector's lines. */
INLINE void prefetch_samples(const real *start, const spatial_view *samples, int64_t point,
                             int64_t channel, pairing pairs) {
    UNROLL
    for (int c = 0; c < channels_at_once(pairs); c++)
        prefetch(start, (point + 2 * SAMPLE_SPAN) * samples->column +
                            (samples->channel == 1 ? (channel + c) * LANES : c * samples->channel));
}

INLINE void sample_plane(const sample_job *job, const span_taps *taps, const spatial_span *span,
                         int64_t channel, pairing pairs) {
    const spatial_view samples = job->problem.samples;
    const corners plane = corners_of(&job->problem.x, span->image, channel);
    const int64_t count = span->count;
    sweeper sweep = start_sweep(job, &job->x_sweep, &job->problem.x, span, channel);
    real *out = span_start(&samples, span, channel);
    for (int64_t k = 0; k < count; k += LANES) {
        prefetch_samples(out, &samples, k, channel, pairs);
        sweep_on(&sweep, LANES * channels_at_once(pairs));
        vpatch patches[2];
        gather_patches(patches, &plane, taps->offsets + k, pairs);
        UNROLL
        for (int c = 0; c < channels_at_once(pairs); c++)
            store_values(out + k * samples.column + c * samples.channel, samples.column,
                         interpolate(patches[c], weights_of_vector(taps, k / LANES)), count - k);
    }
}

OUTLINE void sample_planes(const sample_job *job, const span_taps *taps, const spatial_span *span,
                           spatial_range channels) {
    for (int64_t channel = channels.first; channel < channels.end;) {
        const pairing pairs = pairing_of(&job->problem.x, channels.end - channel);
        if (pairs == PAIR_COLUMNS)
            sample_plane(job, taps, span, channel, PAIR_COLUMNS);
        else if (pairs == PAIR_CHANNELS)
            sample_plane(job, taps, span, channel, PAIR_CHANNELS);
        else
            sample_plane(job, taps, span, channel, PAIR_NONE);
        channel += channels_at_once(pairs);
    }
}

INLINE void add_plane_steps(vpoint *sums, const sample_job *job, const span_taps *taps,
                            const spatial_span *span, int64_t channel, pairing pairs) {
    const sample_problem *problem = &job->problem;
    const spatial_view samples = problem->samples;
    sweeper sweep = start_sweep(job, &job->x_sweep, &problem->x, span, channel);
    const corners plane = corners_of(&problem->x, span->image, channel);
    const real *grad = span_start(&samples, span, channel);
    const int64_t count = span->count;
    for (int64_t k = 0; k < count; k += LANES) {
        prefetch_samples(grad, &samples, k, channel, pairs);
        vreal grads[2];
        UNROLL
        for (int c = 0; c < channels_at_once(pairs); c++)
            grads[c] = load_values(grad + k * samples.column + c * samples.channel, samples.column,
                                   count - k);
        sweep_on(&sweep, LANES * channels_at_once(pairs));
        vpatch patches[2];
        gather_patches(patches, &plane, taps->offsets + k, pairs);
        UNROLL
        for (int c = 0; c < channels_at_once(pairs); c++)
            add_steps(&sums[k / LANES], grads[c], patches[c], weights_of_vector(taps, k / LANES));
    }
}

/* Between blocks of channels grad_grid holds the running sums, so the blocks change no bit. */
OUTLINE void differentiate_planes(const sample_job *job, const span_taps *taps,
                                  const spatial_span *span, spatial_range channels) {
    const sample_problem *problem = &job->problem;
    const point_run grad_grid = points_of(&problem->grad_grid, span);
    const int64_t count = span->count;
    vpoint sums[SAMPLE_SPAN / LANES];
    for (int64_t k = 0; k < count; k += LANES)
        sums[k / LANES] =
            channels.first ? load_points(grad_grid, k, count - k) : (vpoint){{0}, {0}};
    for (int64_t channel = channels.first; channel < channels.end;) {
        const pairing pairs = pairing_of(&problem->x, channels.end - channel);
        if (pairs == PAIR_COLUMNS)
            add_plane_steps(sums, job, taps, span, channel, PAIR_COLUMNS);
        else if (pairs == PAIR_CHANNELS)
            add_plane_steps(sums, job, taps, span, channel, PAIR_CHANNELS);
        else
            add_plane_steps(sums, job, taps, span, channel, PAIR_NONE);
        channel += channels_at_once(pairs);
    }
    const bool last = channels.end == problem->channels;
    for (int64_t k = 0; k < count; k += LANES) {
        const vpoint sum = sums[k / LANES];
        store_points(grad_grid, k, last ? apply_slopes(taps, k / LANES, sum) : sum, count - k,
                     false);
    }
}

/* Lists the points that touch a pixel. Neighbours on a smooth grid share half a pair, and a load
 * that overlaps a store in flight stalls, so the list takes every eighth point in turn. */
INLINE int64_t list_hits(uint16_t *hits, const span_taps *taps) {
    enum { APART = 8 };
    const int64_t count = taps->count;
    union {
        vbits vectors[SAMPLE_SPAN / LANES];
        real_bits values[SAMPLE_SPAN];
    } hit; /* -1 or 0 */
    for (int64_t k = 0; k < count; k += LANES)
        hit.vectors[k / LANES] = ~(vbits)misses(weights_of_vector(taps, k / LANES)) < 0;
    int64_t listed = 0;
    for (int64_t first = 0; first < om_min(APART, count); first++) {
#pragma GCC unroll 4
        for (int64_t k = first; k < count; k += APART) {
            hits[listed] = (uint16_t)k;
            listed -= hit.values[k];
        }
    }
    return listed;
}

INLINE void add_to_row(real *to, int64_t stride, const real shares[2]) {
    if (stride == 1) {
        add_pair(to, shares);
    } else {
        to[0] += shares[0];
        to[stride] += shares[1];
    }
}

/* For each row of a patch, the shares of its two pixels, point by point. */
typedef union span_shares {
    vreal vectors[2][SAMPLE_SPAN / LANES][2];
    real pairs[2][SAMPLE_SPAN][2];
} span_shares;

INLINE void add_shares(real *top, real *bottom, int64_t column, const span_shares *shares,
                       const int64_t *offsets, const uint16_t *hits, int64_t count) {
#pragma GCC unroll 4
    for (int64_t k = 0; k < count; k++) {
        const int64_t point = hits[k], offset = offsets[point];
        add_to_row(top + offset, column, shares->pairs[0][point]);
        add_to_row(bottom + offset, column, shares->pairs[1][point]);
    }
}

OUTLINE void scatter_shares(real *plane, const spatial_view *grad_x, const span_shares *shares,
                            const int64_t *offsets, const uint16_t *hits, int64_t count) {
    if (grad_x->column == 1)
        add_shares(plane, plane + grad_x->row, 1, shares, offsets, hits, count);
    else
        add_shares(plane, plane + grad_x->row, grad_x->column, shares, offsets, hits, count);
}

OUTLINE void scatter_planes(const sample_job *job, const span_taps *taps, const spatial_span *span,
                            spatial_range channels) {
    const sample_problem *problem = &job->problem;
    const spatial_view grad_x = problem->grad_x;
    const int64_t count = span->count, stride = problem->samples.column;
    uint16_t hits[SAMPLE_SPAN];
    const int64_t hit_count = list_hits(hits, taps);
    for (int64_t channel = channels.first; hit_count && channel < channels.end; channel++) {
        const real *grad = span_start(&problem->samples, span, channel);
        sweeper sweep = start_sweep(job, &job->grad_x_sweep, &grad_x, span, channel);
        span_shares shares;
        for (int64_t k = 0; k < count; k += LANES) {
            const vreal grads = load_values(grad + k * stride, stride, count - k);
            prefetch_samples(grad, &problem->samples, k, channel, PAIR_NONE);
            sweep_on(&sweep, LANES);
            const vpatch patch = spread(grads, weights_of_vector(taps, k / LANES));
            UNROLL
            for (int row = 0; row < 2; row++) {
                vreal *zipped = shares.vectors[row][k / LANES];
                zip(patch.at[row][0], patch.at[row][1], &zipped[0], &zipped[1]);
            }
        }
        real *plane = plane_start(&grad_x, span->image, channel);
        scatter_shares(plane, &grad_x, &shares, taps->offsets, hits, hit_count);
    }
}

#endif
