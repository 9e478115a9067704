/* The method "pixels": samples channels-last images one point at a time, with the channels in the
 * lanes. Each corner of a patch is then a plain vector load, and the weights are the same in all
 * lanes. Samples that are not channels-last are transposed through a small buffer. */
#ifndef OM_SPATIAL_KERNELS_BY_PIXEL_H
#define OM_SPATIAL_KERNELS_BY_PIXEL_H

#include "spatial/kernels/taps.h"

enum {
    BUFFER_CHANNELS = 64,
    SAMPLES_AHEAD = 2 * LANES32, /* the prefetch distance in each plane of samples */
};

/* The samples of up to LANES points of a span, in a range of channels. */
typedef struct sample_block {
    int64_t point, points, channel, channels; /* the first, and how many */
    real *samples;                            /* in the tensor */
    real *rows;     /* one row of channels per point: in the tensor itself, or in the buffer */
    int64_t stride; /* from row to row */
} sample_block;

typedef struct block_buffer {
    _Alignas(VEC_BYTES) real values[LANES * BUFFER_CHANNELS];
} block_buffer;

INLINE sample_block place_block(const sample_problem *problem, const spatial_span *span,
                                int64_t point, int64_t channel, block_buffer *buffer) {
    const spatial_view *view = &problem->samples;
    const bool direct = view->channel == 1;
    real *samples = span_start(view, span, channel) + point * view->column;
    const int64_t left = problem->channels - channel;
    return (sample_block){.point = point,
                          .points = om_min(span->count - point, LANES),
                          .channel = channel,
                          .channels = direct ? left : om_min(left, BUFFER_CHANNELS),
                          .samples = samples,
                          .rows = direct ? samples : buffer->values,
                          .stride = direct ? view->column : BUFFER_CHANNELS};
}

static void fill_buffer(const sample_block *block, spatial_view samples) {
    for (int64_t first = 0; first < block->channels; first += LANES) {
        const int64_t channels = block->channels - first;
        vreal square[LANES];
        UNROLL
        for (int c = 0; c < LANES; c++) {
            const real *from =
                block->samples + om_min(first + c, block->channels - 1) * samples.channel;
            prefetch(from, SAMPLES_AHEAD);
            square[c] = c < channels ? load_values(from, samples.column, block->points) : splat(0);
        }
        transpose_lanes(square);
        UNROLL
        for (int k = 0; k < LANES; k++)
            vec_store(block->rows + k * BUFFER_CHANNELS + first, (vu8)square[k]);
    }
}

INLINE void store_square(const sample_block *block, const spatial_view *samples, int64_t first,
                         int64_t points) {
    const int64_t channels = block->channels - first;
    real *to = block->samples + first * samples->channel;
    vreal square[LANES];
    UNROLL
    for (int k = 0; k < LANES; k++)
        square[k] = load_dense(block->rows + (k < points ? k : 0) * BUFFER_CHANNELS + first, LANES);
    transpose_lanes(square);
    UNROLL
    for (int c = 0; c < LANES; c++)
        if (c < channels) {
            prefetch(to, c * samples->channel + SAMPLES_AHEAD);
            store_values(to + c * samples->channel, samples->column, square[c], points);
        }
}

static void empty_buffer(const sample_block *block, spatial_view samples) {
    const spatial_view planar = {.channel = samples.channel, .column = 1};
    for (int64_t first = 0; first < block->channels; first += LANES) {
        if (block->points == LANES && samples.column == 1)
            store_square(block, &planar, first, LANES);
        else
            store_square(block, &samples, first, block->points);
    }
}

INLINE vpatch load_patch(const real *pixel, const spatial_view *images, int64_t channels) {
    const real *below = pixel + images->row;
    return (vpatch){{{load_dense(pixel, channels), load_dense(pixel + images->column, channels)},
                     {load_dense(below, channels), load_dense(below + images->column, channels)}}};
}

/* `vectors` counts the whole vectors of channels. A partial one after them is stored whole if it
 * goes to the buffer, which has room for that. */
INLINE void sample_block_points(sample_block block, const real *origin, const spatial_view *x,
                                const span_taps *taps, sweeper *sweep, int64_t vectors) {
    const int64_t rest = block.channels % LANES, end = vectors * LANES;
    const int64_t rest_stored = block.rows == block.samples ? rest : LANES;
    for (int64_t k = 0; k < block.points; k++) {
        const vstencil stencil = stencil_of(weights_of_point(taps, block.point + k));
        const real *pixel = origin + offset_of(taps, block.point + k, false);
        real *row = block.rows + k * block.stride;
        if (vectors > 1)
            advance_sweep(sweep, block.channels);
        for (int64_t c = 0; c < end; c += LANES)
            store_dense(row + c, interpolate(load_patch(pixel + c, x, LANES), &stencil), LANES);
        if (rest > 0)
            store_dense(row + end, interpolate(load_patch(pixel + end, x, rest), &stencil),
                        rest_stored);
    }
    if (vectors <= 1)
        advance_sweep(sweep, block.channels * block.points);
}

NOINLINE void sample_pixels(const sample_job *job, const span_taps *taps,
                            const spatial_span *span) {
    OM_ASSERT(job->problem.x.channel == 1);
    const sample_problem *problem = &job->problem;
    const spatial_view x = problem->x;
    sweeper sweep = start_sweep(job, &job->x_sweep, &x, span, 0);
    block_buffer buffer;
    for (int64_t point = 0; point < span->count; point += LANES) {
        for (int64_t channel = 0; channel < problem->channels;) {
            const sample_block block = place_block(problem, span, point, channel, &buffer);
            const real *origin = plane_start(&x, span->image, channel);
            const int64_t vectors = block.channels / LANES;
            if (vectors == 0)
                sample_block_points(block, origin, &x, taps, &sweep, 0);
            else if (vectors == 1)
                sample_block_points(block, origin, &x, taps, &sweep, 1);
            else
                sample_block_points(block, origin, &x, taps, &sweep, vectors);
            if (block.rows != block.samples)
                empty_buffer(&block, problem->samples);
            channel += block.channels;
        }
    }
}

INLINE void add_to(real *to, vreal share, int64_t count) {
    store_dense(to, load_dense(to, count) + share, count);
}

INLINE void scatter_channels(real *pixel, const spatial_view *grad_x, const real *grad,
                             const vstencil *stencil, int64_t channels) {
    const vreal grads = load_dense(grad, channels);
    UNROLL
    for (int corner = 0; corner < 4; corner++)
        add_to(pixel + corner / 2 * grad_x->row + corner % 2 * grad_x->column,
               share_of(grads, stencil, corner / 2, corner % 2), channels);
}

INLINE void scatter_point(real *pixel, const spatial_view *grad_x, const real *grad,
                          vweights weights, int64_t channels) {
    const vstencil stencil = stencil_of(weights);
    int64_t c = 0;
    for (; c + LANES <= channels; c += LANES)
        scatter_channels(pixel + c, grad_x, grad + c, &stencil, LANES);
    if (c < channels)
        scatter_channels(pixel + c, grad_x, grad + c, &stencil, channels - c);
}

INLINE vpoint add_point_differences(vpoint sum, const real *pixel, const spatial_view *x,
                                    const real *grad, vweights weights, int64_t channels) {
    vpatch total = {0};
    int64_t c = 0;
    for (; c + LANES <= channels; c += LANES)
        add_scaled(&total, load_dense(grad + c, LANES), load_patch(pixel + c, x, LANES));
    if (c < channels)
        add_scaled(&total, load_dense(grad + c, channels - c),
                   load_patch(pixel + c, x, channels - c));
    add_differences(&sum, total, weights);
    return sum;
}

/* Computes either gradient or both. Points that miss the image are skipped. */
NOINLINE void pixels_backward(const sample_job *job, const span_taps *taps,
                              const spatial_span *span, bool want_x, bool want_grid) {
    OM_ASSERT(!want_grid || job->problem.x.channel == 1);
    OM_ASSERT(!want_x || job->problem.grad_x.channel == 1);
    const sample_problem *problem = &job->problem;
    const spatial_view x = problem->x, grad_x = problem->grad_x;
    sweeper x_sweep = start_sweep(job, &job->x_sweep, &x, span, 0);
    sweeper grad_x_sweep = start_sweep(job, &job->grad_x_sweep, want_x ? &grad_x : &x, span, 0);
    block_buffer buffer;
    for (int64_t point = 0; point < span->count; point += LANES) {
        const unsigned hits = ~sign_bits(misses(weights_of_vector(taps, point / LANES))) &
                              ((1U << om_min(span->count - point, LANES)) - 1);
        vreal sums_x[LANES], sums_y[LANES];
        UNROLL
        for (int k = 0; k < LANES; k++)
            sums_x[k] = sums_y[k] = splat(0);
        for (int64_t channel = 0; hits && channel < problem->channels;) {
            const sample_block block = place_block(problem, span, point, channel, &buffer);
            if (block.rows != block.samples)
                fill_buffer(&block, problem->samples);
            /* The sweep must advance for all the points, but only the hits advance it. */
            const int64_t pace = block.channels * block.points / __builtin_popcount(hits);
            for (unsigned left = hits; left; left &= left - 1) {
                const int k = __builtin_ctz(left);
                const vweights weights = weights_of_point(taps, point + k);
                const real *grad = block.rows + k * block.stride;
                const int64_t offset = offset_of(taps, point + k, false);
                if (want_grid) {
                    advance_sweep(&x_sweep, pace);
                    const vpoint sum =
                        add_point_differences((vpoint){sums_x[k], sums_y[k]},
                                              plane_start(&x, span->image, channel) + offset, &x,
                                              grad, weights, block.channels);
                    sums_x[k] = sum.x;
                    sums_y[k] = sum.y;
                }
                if (want_x) {
                    advance_sweep(&grad_x_sweep, pace);
                    scatter_point(plane_start(&grad_x, span->image, channel) + offset, &grad_x,
                                  grad, weights, block.channels);
                }
            }
            channel += block.channels;
        }
        if (want_grid) {
            const vpoint sum = {sum_lanes(sums_x, LANES), sum_lanes(sums_y, LANES)};
            store_points(points_of(&problem->grad_grid, span), point,
                         apply_slopes(taps, point / LANES, sum), span->count - point, false);
        }
    }
}

#endif
