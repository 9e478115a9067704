/* Categorical draws on the GPU, by bisecting each row's running sums, and their backward pass. */
#include "cuda/elements.cuh"
#include "cuda/walk.cuh"
#include "random/cuda/tile.cuh"

namespace om {
namespace {

struct Job {
    Sequence probs, draws, log_probs, grad_probs;
    Divisor classes, per_row;
    om_philox philox;
    double *sums; /* running sums of the weights; in the backward pass, sums of the gradient */
    om_interval allowed;
    FaultNote note;

    METHOD double weight(int64_t position) const {
        return load_any<double>(probs.at(position), probs.dtype);
    }
};

DEVICE bool is_weight(double weight) {
    return weight >= 0 && weight <= DBL_MAX;
}

/* An invalid weight makes its row's total NaN, which draw_classes then reports. */
KERNEL(validate_weights, Job) {
    int64_t row = item_index();
    if (row >= job.probs.walk.count || is_weight(job.weight(row)))
        return;
    job.classes.take(row);
    job.sums[(row + 1) * job.classes.value - 1] = NAN;
}

/* The running sums are not added in order, so rounding can give a class of weight 0 a tiny
 * share. A draw that falls there moves to the nearest class with a weight. */
DEVICE int64_t nearest_with_weight(const Job &job, int64_t row_start, int64_t found) {
    for (int64_t above = found; above < job.classes.value; above++)
        if (job.weight(row_start + above) > 0)
            return above;
    while (found > 0 && !(job.weight(row_start + found) > 0))
        found--;
    return found;
}

KERNEL(draw_classes, Job) {
    __shared__ Tile<TILE> tile;
    tile.fill_fine_uniforms(job.philox);
    __syncthreads();
    const int64_t first = block_index() * TILE, classes = job.classes.value;
    for (int index = thread_index(); index < TILE && first + index < job.draws.walk.count;
         index += THREADS) {
        int64_t row = first + index, found = 0;
        job.per_row.take(row);
        const double *sums = job.sums + row * classes, total = sums[classes - 1];
        const bool valid = total > 0 && total >= job.allowed.least && total <= job.allowed.most;
        if (valid) {
            const double bound = tile.uniform(index) * total;
            for (int64_t left = classes; left > 1; left -= left / 2)
                found += sums[found + left / 2 - 1] <= bound ? left / 2 : 0;
            found = nearest_with_weight(job, row * classes, found);
        } else {
            job.note.write(BAD_WEIGHTS, row);
        }
        store_any(job.draws.at(first + index), job.draws.dtype, (unsigned long long)found);
        if (job.log_probs.data)
            store_any(job.log_probs.at(first + index), job.log_probs.dtype,
                      valid ? log(job.weight(row * classes + found)) : (double)NAN);
    }
}

KERNEL(add_gradients, Job) {
    const int64_t position = item_index();
    if (position >= job.draws.walk.count)
        return;
    int64_t row = position;
    job.per_row.take(row);
    const double drawn = load_any<double>(job.draws.at(position), job.draws.dtype);
    if (drawn >= 0 && drawn < (double)job.classes.value && drawn == floor(drawn))
        atomicAdd(job.sums + row * job.classes.value + (int64_t)drawn,
                  load_any<double>(job.log_probs.at(position), job.log_probs.dtype));
    else
        job.note.write(BAD_DRAW, position);
}

KERNEL(divide_by_weights, Job) {
    const int64_t position = item_index();
    if (position >= job.probs.walk.count)
        return;
    const double sum = job.sums[position], weight = job.weight(position);
    if (!is_weight(weight))
        job.note.write(BAD_WEIGHTS, long_division(position, job.classes.value));
    store_any(job.grad_probs.at(position), job.grad_probs.dtype,
              !is_weight(weight) ? (double)NAN
              : sum == 0         ? 0
                                 : sum / weight);
}

om_status describe(Job *job, const om_categorical_problem &problem) {
    job->probs = Sequence(*problem.probs);
    job->draws = Sequence(*problem.draws);
    if (problem.log_probs)
        job->log_probs = Sequence(*problem.log_probs);
    job->classes = Divisor(problem.classes);
    job->per_row = Divisor(om_max(problem.per_row, 1));
    job->philox = problem.philox;
    job->sums = problem.running_sums;
    job->allowed = problem.allowed;
    return find_fault_note(&job->note);
}

} // namespace

om_status categorical(om_place place, const om_categorical_problem *problem) {
    Job job = {};
    OM_TRY(describe(&job, *problem));
    OM_TRY(launch(place, validate_weights, om_ceil_div(job.probs.walk.count, THREADS), job));
    return launch(place, draw_classes, om_ceil_div(job.draws.walk.count, TILE), job);
}

om_status categorical_backward(om_place place, const om_categorical_problem *problem) {
    Job job = {};
    OM_TRY(describe(&job, *problem));
    job.grad_probs = Sequence(*problem->grad_probs);
    const int64_t weights = job.probs.walk.count;
    Scratch scratch(place);
    OM_TRY(scratch.take(weights, &job.sums));
    OM_TRY(clear(place, job.sums, (size_t)weights * sizeof *job.sums));
    OM_TRY(launch(place, add_gradients, om_ceil_div(job.draws.walk.count, THREADS), job));
    return launch(place, divide_by_weights, om_ceil_div(weights, THREADS), job);
}

} // namespace om

OM_CUDA_EXPORT(om_cuda_categorical, om::categorical);
OM_CUDA_EXPORT(om_cuda_categorical_backward, om::categorical_backward);
