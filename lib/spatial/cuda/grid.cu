/* The grid generators on the GPU. kernels/grid.h has the formulas. Theta's gradient is summed in a
 * fixed order: one block per part of an image, and then one thread per term over the parts. */
#include <math.h>

#include "cuda/walk.cuh"

extern "C" {
#include "spatial/problem.h"
}

namespace om {
namespace {

constexpr int ROUNDS = 4;          /* points per thread */
constexpr int TERMS = 6;           /* of theta */
constexpr int PART = 16 * THREADS; /* points that one block sums */

struct Side {
    Divisor length;
    double half, radius; /* in pixels: half the length, and from the middle to the coordinate 1 */

    template <class Real> METHOD Real centre(int64_t index) const {
        return radius > 0 ? ((Real)index + (Real)0.5 - (Real)half) / (Real)radius : 0;
    }
};

struct Job {
    grid_problem problem;
    Side x, y;
    Divisor parts; /* of an image */
    double *sums;  /* of each part, if there are several */
};

template <class Real>
DEVICE Real &element(const spatial_view &view, int64_t image, int channel, int64_t row,
                     int64_t column) {
    return static_cast<Real *>(view.data)[image * view.image + channel * view.channel +
                                          row * view.row + column * view.column];
}

template <class Real> KERNEL(make_points, Job) {
    const grid_problem &problem = job.problem;
#pragma unroll
    for (int round = 0; round < ROUNDS; round++) {
        int64_t image = item_index(round, ROUNDS);
        const int64_t column = job.x.length.take(image), row = job.y.length.take(image);
        if (image >= problem.images)
            return;
        const Real x = job.x.centre<Real>(column), y = job.y.centre<Real>(row);
        Real point[2];
#pragma unroll
        for (int channel = 0; channel < 2; channel++) {
            if (problem.op == AFFINE) {
                const Real *theta = &element<Real>(problem.in, image, channel, 0, 0);
                const int64_t step = problem.in.column;
                point[channel] = fma(theta[0], x, fma(theta[step], y, theta[2 * step]));
            } else {
                const Real moved = element<Real>(problem.in, image, channel, row, column) /
                                   (Real)(channel ? job.y.radius : job.x.radius);
                point[channel] = problem.op == WARP_BACKWARD ? moved : moved + (channel ? y : x);
            }
        }
        element<Real>(problem.out, image, 0, row, column) = point[0];
        element<Real>(problem.out, image, 1, row, column) = point[1];
    }
}

template <class Real> DEVICE void write_term(const Job &job, int64_t image, int term, double sum) {
    element<Real>(job.problem.out, image, term / 3, 0, term % 3) = (Real)sum;
}

template <class Real> KERNEL(sum_parts, Job) {
    __shared__ double warp_sums[TERMS][WARPS];
    const grid_problem &problem = job.problem;
    int64_t image = block_index();
    const int64_t first = job.parts.take(image) * PART;
    const int64_t end = least_of(first + PART, problem.height * problem.width);
    Real sums[TERMS] = {};
#pragma unroll 4
    for (int64_t point = first + thread_index(); point < end; point += THREADS) {
        int64_t row = point;
        const int64_t column = job.x.length.take(row);
        const Real factors[] = {job.x.centre<Real>(column), job.y.centre<Real>(row), 1};
#pragma unroll
        for (int term = 0; term < TERMS; term++)
            sums[term] = fma(element<Real>(problem.in, image, term / 3, row, column),
                             factors[term % 3], sums[term]);
    }
#pragma unroll
    for (int term = 0; term < TERMS; term++) {
        const double sum = warp_total<double>(sums[term]);
        if (thread_index() % LANES == 0)
            warp_sums[term][thread_index() / LANES] = sum;
    }
    __syncthreads();
    const int term = thread_index();
    if (term >= TERMS)
        return;
    double sum = 0;
    for (int warp = 0; warp < WARPS; warp++)
        sum += warp_sums[term][warp];
    if (job.sums)
        job.sums[block_index() * TERMS + term] = sum;
    else
        write_term<Real>(job, image, term, sum);
}

template <class Real> KERNEL(add_parts, Job) {
    const int64_t image = item_index() / TERMS;
    const int term = (int)(item_index() % TERMS);
    if (image >= job.problem.images)
        return;
    double sum = 0;
    for (int64_t part = 0; part < job.parts.value; part++)
        sum += job.sums[(image * job.parts.value + part) * TERMS + term];
    write_term<Real>(job, image, term, sum);
}

Side side_of(int64_t length, bool align_corners) {
    return {Divisor(om_max(length, 1)), (double)length / 2, (double)(length - align_corners) / 2};
}

template <class Real> om_status run(om_place place, Job &job) {
    const int64_t images = job.problem.images, points = job.problem.height * job.problem.width;
    if (job.problem.op != AFFINE_BACKWARD)
        return launch(place, make_points<Real>, om_ceil_div(images * points, THREADS * ROUNDS),
                      job);
    job.parts = Divisor(om_max(om_ceil_div(points, PART), 1));
    Scratch scratch(place);
    if (job.parts.value > 1)
        OM_TRY(scratch.take(images * job.parts.value * TERMS, &job.sums));
    OM_TRY(launch(place, sum_parts<Real>, images * job.parts.value, job));
    return launch(place, add_parts<Real>, job.sums ? om_ceil_div(images * TERMS, THREADS) : 0, job);
}

} // namespace

om_status grid(om_place place, const grid_problem *problem) {
    Job job = {*problem, side_of(problem->width, problem->align_corners),
               side_of(problem->height, problem->align_corners), Divisor(), nullptr};
    return problem->dtype == OM_FLOAT32 ? run<float>(place, job) : run<double>(place, job);
}

} // namespace om

OM_CUDA_EXPORT(om_cuda_grid, om::grid);
