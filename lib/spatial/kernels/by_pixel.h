/* Sampling channels-last images a pixel at a time, with channels in the lanes. Work goes in blocks
 * of LANES points by LANES channels, which are turned in registers if the samples are planar. */
#ifndef OM_SPATIAL_BY_PIXEL_H
#define OM_SPATIAL_BY_PIXEL_H

#include "spatial/kernels/taps.h"

typedef struct block_place {
    int64_t point, points, channel, channels; /* the first, and how many */
} block_place;

INLINE block_place place_block(const spatial_span *span, int64_t point, spatial_range channels,
                               int64_t channel) {
    return (block_place){point, om_min(span->count - point, LANES), channel,
                         om_min(channels.end - channel, LANES)};
}

/* block[k] holds the channels of point k. */
static void load_block(vreal block[LANES], const spatial_view *samples, const spatial_span *span,
                       const block_place *place) {
    const real *from = span_start(samples, span, place->channel) + place->point * samples->column;
    if (samples->column != 1) {
        for (int64_t k = 0; k < place->points; k++)
            block[k] = load_values(from + k * samples->column, samples->channel, place->channels);
        return;
    }
    vreal rows[LANES];
    UNROLL
    for (int c = 0; c < LANES; c++)
        rows[c] =
            c < place->channels ? load_dense(from + c * samples->channel, place->points) : splat(0);
    transpose_lanes(rows);
    UNROLL
    for (int k = 0; k < LANES; k++)
        block[k] = rows[k];
}

static void store_block(const vreal block[LANES], const spatial_view *view,
                        const spatial_span *span, block_place place, bool stream) {
    const spatial_view samples = *view;
    real *to = span_start(&samples, span, place.channel) + place.point * samples.column;
    if (samples.column != 1) {
        for (int64_t k = 0; k < place.points; k++)
            store_values(to + k * samples.column, samples.channel, block[k], place.channels,
                         stream);
        return;
    }
    vreal rows[LANES];
    UNROLL
    for (int k = 0; k < LANES; k++)
        rows[k] = block[k];
    transpose_lanes(rows);
    UNROLL
    for (int c = 0; c < LANES; c++)
        if (c < place.channels)
            store_dense(to + c * samples.channel, rows[c], place.points, stream);
}

INLINE vpatch load_patch(const real *pixel, const spatial_view *images, int64_t channels) {
    const real *below = pixel + images->row;
    return (vpatch){{{load_dense(pixel, channels), load_dense(pixel + images->column, channels)},
                     {load_dense(below, channels), load_dense(below + images->column, channels)}}};
}

static void sample_pixels(const sample_job *job, const span_taps *taps, const spatial_span *span,
                          spatial_range channels) {
    const spatial_view x = job->problem.x;
    for (int64_t point = 0; point < span->count; point += LANES) {
        for (int64_t channel = channels.first; channel < channels.end; channel += LANES) {
            const block_place place = place_block(span, point, channels, channel);
            const real *origin = plane_start(&x, span->image, channel);
            vreal block[LANES];
            for (int k = 0; k < LANES; k++)
                block[k] =
                    interpolate(load_patch(origin + taps->offsets[point + k], &x, place.channels),
                                weights_of_point(taps, point + k));
            store_block(block, &job->problem.samples, span, place,
                        job->stream && VEC_BYTES == OM_CACHE_LINE);
        }
    }
}

/* Takes all the channels at once. */
static void differentiate_pixels(const sample_job *job, const span_taps *taps,
                                 const spatial_span *span) {
    const sample_problem *problem = &job->problem;
    const spatial_view x = problem->x;
    const spatial_range channels = {0, problem->channels};
    for (int64_t point = 0; point < span->count; point += LANES) {
        vreal sums_x[LANES], sums_y[LANES];
        UNROLL
        for (int k = 0; k < LANES; k++)
            sums_x[k] = sums_y[k] = splat(0);
        for (int64_t channel = 0; channel < channels.end; channel += LANES) {
            const block_place place = place_block(span, point, channels, channel);
            const real *origin = plane_start(&x, span->image, channel);
            vreal grads[LANES];
            load_block(grads, &problem->samples, span, &place);
            for (int64_t k = 0; k < place.points; k++) {
                vpoint sum = {sums_x[k], sums_y[k]};
                add_steps(&sum, grads[k],
                          load_patch(origin + taps->offsets[point + k], &x, place.channels),
                          weights_of_point(taps, point + k));
                sums_x[k] = sum.x;
                sums_y[k] = sum.y;
            }
        }
        const vpoint sum = {sum_lanes(sums_x, LANES), sum_lanes(sums_y, LANES)};
        store_points(points_of(&problem->grad_grid, span), point,
                     apply_slopes(taps, point / LANES, sum), span->count - point, false);
    }
}

INLINE void add_to(real *to, vreal share, int64_t count) {
    store_dense(to, load_dense(to, count) + share, count, false);
}

static void scatter_pixels(const sample_problem *problem, const span_taps *taps,
                           const spatial_span *span, spatial_range channels) {
    const spatial_view grad_x = problem->grad_x;
    for (int64_t point = 0; point < span->count; point += LANES) {
        const unsigned hits = ~sign_bits(misses(weights_of_vector(taps, point / LANES))) &
                              ((1U << om_min(span->count - point, LANES)) - 1);
        for (int64_t channel = channels.first; hits && channel < channels.end; channel += LANES) {
            const block_place place = place_block(span, point, channels, channel);
            real *origin = plane_start(&grad_x, span->image, channel);
            vreal grads[LANES];
            load_block(grads, &problem->samples, span, &place);
            for (unsigned left = hits; left; left &= left - 1) {
                const int k = __builtin_ctz(left);
                const vpatch shares = spread(grads[k], weights_of_point(taps, point + k));
                real *pixel = origin + taps->offsets[point + k];
                UNROLL
                for (int corner = 0; corner < 4; corner++)
                    add_to(pixel + corner / 2 * grad_x.row + corner % 2 * grad_x.column,
                           shares.at[corner / 2][corner % 2], place.channels);
            }
        }
    }
}

#endif
