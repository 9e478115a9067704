/* Bilinear sampling on the GPU. Each thread finds one point's patch, and applies it to all the
 * channels. The gradient of the images is added with atomic operations. */
#include <math.h>

#include "cuda/walk.cuh"

extern "C" {
#include "spatial/problem.h"
}

namespace om {
namespace {

constexpr int CHANNELS_AT_ONCE = 4; /* whose loads are in flight together */

struct Job {
    sample_problem problem;
    Divisor columns, rows, channels;
};

/* A point's two neighbours along one side. */
template <class Real> struct Taps {
    int64_t first = 0;
    Real weight[2] = {}, slope = 0;
    bool present[2] = {};

    METHOD Taps(const sample_problem &problem, Real coordinate, int64_t length) {
        const Real shift = problem.align_corners ? 0 : (Real)0.5, last = (Real)(length - 1);
        /* With one pixel, border padding clamps to it at any extent. The true extent may be 0,
         * which would turn an infinite coordinate into NaN. */
        const bool is_lone = length == 1 && problem.padding == OM_PADDING_BORDER;
        const Real extent = is_lone ? 1 : last + 2 * shift;
        Real rate = extent / 2;
        if (problem.padding == OM_PADDING_REFLECTION) { /* an exact triangle wave of period 4 */
            const Real distance = fabs(coordinate), phase = distance - 4 * floor(distance / 4);
            const Real inside = phase <= 1 ? phase : phase < 3 ? 2 - phase : phase - 4;
            rate = phase > 1 && phase < 3 ? -rate : rate;
            coordinate = coordinate < 0 ? -inside : inside;
        }
        Real position = (coordinate + 1) * (extent / 2) - shift;
        if (problem.padding != OM_PADDING_ZEROS) { /* NaN stays NaN */
            rate = position > 0 && position < last ? rate : 0;
            position = position < 0 ? 0 : position > last ? last : position;
        }
        if (!(position >= -1 && position < last + 1))
            return;
        const Real before = floor(position);
        first = (int64_t)before;
        weight[1] = position - before;
        weight[0] = 1 - weight[1];
        present[0] = first >= 0 && first < length;
        present[1] = first + 1 < length;
        slope = rate;
    }
};

template <class Real> struct Point {
    int64_t image, column, row;
    Taps<Real> x, y;

    METHOD Point(const Job &job, int64_t at_image, int64_t at_column, int64_t at_row)
        : image(at_image), column(at_column), row(at_row),
          x(job.problem, in(job.problem.grid)[0], job.problem.width),
          y(job.problem, in(job.problem.grid)[job.problem.grid.channel], job.problem.height) {
    }

    /* This point's element in a tensor that has one element per point. */
    METHOD Real *in(const spatial_view &view) const {
        return static_cast<Real *>(view.data) + image * view.image + row * view.row +
               column * view.column;
    }

    METHOD bool touches(int corner) const {
        return y.present[corner / 2] && x.present[corner % 2];
    }

    METHOD Real weight(int corner) const {
        return y.weight[corner / 2] * x.weight[corner % 2];
    }

    METHOD Real *pixel(const spatial_view &view, int64_t channel, int corner) const {
        return static_cast<Real *>(view.data) +
               (image * view.image + y.first * view.row + x.first * view.column +
                channel * view.channel + corner / 2 * view.row + corner % 2 * view.column);
    }

    METHOD Real value(const spatial_view &view, int64_t channel, int corner) const {
        return touches(corner) ? __ldg(pixel(view, channel, corner)) : 0;
    }
};

template <class Real> KERNEL(interpolate, Job) {
    const sample_problem &problem = job.problem;
    int64_t image = item_index();
    const int64_t column = job.columns.take(image), row = job.rows.take(image);
    if (image >= problem.images)
        return;
    const Point<Real> point(job, image, column, row);
    Real *out = point.in(problem.samples);
    for (int64_t first = 0; first < problem.channels; first += CHANNELS_AT_ONCE) {
        Real sums[CHANNELS_AT_ONCE] = {};
#pragma unroll
        for (int k = 0; k < CHANNELS_AT_ONCE; k++)
#pragma unroll
            for (int corner = 0; corner < 4; corner++)
                if (first + k < problem.channels)
                    sums[k] = fma(point.value(problem.x, first + k, corner), point.weight(corner),
                                  sums[k]);
#pragma unroll
        for (int k = 0; k < CHANNELS_AT_ONCE; k++)
            if (first + k < problem.channels)
                out[(first + k) * problem.samples.channel] = sums[k];
    }
}

template <class Real> KERNEL(scatter, Job) {
    const sample_problem &problem = job.problem;
    int64_t image = item_index();
    const int64_t column = job.columns.take(image), row = job.rows.take(image);
    if (image >= problem.images)
        return;
    const Point<Real> point(job, image, column, row);
    /* The grid's gradient is linear in the pixels, so channels are summed before weights apply. */
    Real patch[4] = {};
#pragma unroll 2
    for (int64_t channel = 0; channel < problem.channels; channel++) {
        const Real grad = __ldg(point.in(problem.samples) + channel * problem.samples.channel);
#pragma unroll
        for (int corner = 0; corner < 4; corner++) {
            if (point.touches(corner) && problem.grad_grid.data)
                patch[corner] = fma(grad, point.value(problem.x, channel, corner), patch[corner]);
            if (point.touches(corner) && problem.grad_x.data)
                atomicAdd(point.pixel(problem.grad_x, channel, corner),
                          grad * point.weight(corner));
        }
    }
    if (!problem.grad_grid.data)
        return;
    const Real *across = point.x.weight, *down = point.y.weight;
    Real *out = point.in(problem.grad_grid);
    out[0] = point.x.slope * (down[0] * (patch[1] - patch[0]) + down[1] * (patch[3] - patch[2]));
    out[problem.grad_grid.channel] =
        point.y.slope * (across[0] * (patch[2] - patch[0]) + across[1] * (patch[3] - patch[1]));
}

template <class Real> KERNEL(clear_images, Job) {
    const spatial_view &view = job.problem.grad_x;
    int64_t image = item_index();
    const int64_t column = job.columns.take(image), row = job.rows.take(image);
    const int64_t channel = job.channels.take(image);
    if (image < job.problem.images)
        static_cast<Real *>(view.data)[image * view.image + channel * view.channel +
                                       row * view.row + column * view.column] = 0;
}

template <class Real> om_status clear_gradient(om_place place, const sample_problem &problem) {
    const spatial_view &view = problem.grad_x;
    const int64_t lengths[] = {problem.images, problem.channels, problem.height, problem.width};
    const int64_t strides[] = {view.image, view.channel, view.row, view.column};
    int64_t elements = 1, span = 1;
    for (int axis = 0; axis < 4; axis++) {
        elements *= lengths[axis];
        span += (lengths[axis] - 1) * om_max(strides[axis], 0);
    }
    if (!view.data || elements == 0)
        return OM_OK;
    if (span == elements &&
        om_min(om_min(view.image, view.channel), om_min(view.row, view.column)) >= 0)
        return clear(place, view.data, (size_t)elements * sizeof(Real));
    const Job job = {problem, Divisor(problem.width), Divisor(problem.height),
                     Divisor(problem.channels)};
    return launch(place, clear_images<Real>, om_ceil_div(elements, THREADS), job);
}

om_status over_points(om_place place, void (*kernel)(Job), const sample_problem &problem) {
    const int64_t points = problem.images * problem.grid_height * problem.grid_width;
    if (points == 0)
        return OM_OK;
    const Job job = {problem, Divisor(problem.grid_width), Divisor(problem.grid_height), Divisor()};
    return launch(place, kernel, om_ceil_div(points, THREADS), job);
}

} // namespace

om_status sample(om_place place, const sample_problem *problem) {
    return over_points(
        place, problem->dtype == OM_FLOAT32 ? interpolate<float> : interpolate<double>, *problem);
}

om_status sample_backward(om_place place, const sample_problem *problem) {
    const bool single = problem->dtype == OM_FLOAT32;
    OM_TRY(single ? clear_gradient<float>(place, *problem)
                  : clear_gradient<double>(place, *problem));
    return over_points(place, single ? scatter<float> : scatter<double>, *problem);
}

} // namespace om

OM_CUDA_EXPORT(om_cuda_sample, om::sample);
OM_CUDA_EXPORT(om_cuda_sample_backward, om::sample_backward);
