/* The backward pass of categorical log-probabilities: a weighted histogram of each row's draws,
 * summed in float64 and in order, divided by the weights. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/arith.h"
#include "core/cuda.h"
#include "core/dtype.h"
#include "core/parallel.h"
#include "core/status.h"
#include "random/weights.h"

/* A tile is many short rows, one row, or a part of a row that is too long for the scratch. */
typedef struct job {
    om_weights weights;
    om_operand grad, draws, grad_probs;
    int64_t tile_rows, tile_classes, tiles_across;
    om_first_fault bad_draw;
    atomic_bool out_of_memory;
} job;

typedef struct tile {
    int64_t row, rows, first_class, classes;
} tile;

/* Draws as int32 or int64, in place where the tensor has them so. */
typedef struct drawn_classes {
    const void *data;
    bool narrow;
} drawn_classes;

static drawn_classes read_draws(const om_operand *draws, int64_t first, int count, int64_t *buffer,
                                double *scratch) {
    const void *span = om_operand_span(draws, first, count);
    if (span && (draws->dtype == OM_INT32 || draws->dtype == OM_INT64))
        return (drawn_classes){span, draws->dtype == OM_INT32};
    if (om_dtype_is_integer(draws->dtype)) {
        om_operand_read(draws, first, count, buffer, OM_INT64);
    } else {
        om_operand_read(draws, first, count, scratch, OM_FLOAT64);
        draws->kernels->to_classes(scratch, count, buffer);
    }
    return (drawn_classes){buffer, false};
}

/* Adds the draws from `i` up to `end`. Returns where it stopped: early at one that is no class. */
static inline __attribute__((always_inline)) int64_t add_draws(const void *draws, bool narrow,
                                                               const double *grad, int64_t i,
                                                               int64_t end, int64_t classes,
                                                               tile part, double *sums) {
#pragma GCC unroll 4
    for (; i < end; i++) {
        const uint64_t drawn = narrow ? ((const int32_t *)draws)[i] : ((const int64_t *)draws)[i];
        const uint64_t offset = drawn - (uint64_t)part.first_class;
        if (__builtin_expect(offset < (uint64_t)part.classes, 1))
            sums[offset] += grad[i];
        else if (drawn >= (uint64_t)classes)
            break;
    }
    return i;
}

static bool sum_tile(job *work, tile part, double *sums) {
    _Alignas(64) double grad[OM_BATCH];
    _Alignas(64) int64_t buffer[OM_BATCH];
    const int64_t per_row = work->weights.draws, end = (part.row + part.rows) * per_row;
    const int64_t classes = work->weights.classes;
    int64_t left_in_row = per_row;
    for (int64_t first = part.row * per_row; first < end; first += OM_BATCH) {
        const int count = (int)om_min(OM_BATCH, end - first);
        const drawn_classes draws = read_draws(&work->draws, first, count, buffer, grad);
        om_operand_read(&work->grad, first, count, grad, OM_FLOAT64);
        for (int64_t i = 0; i < count;) {
            const int64_t run_end = om_min(count, i + left_in_row);
            left_in_row -= run_end - i;
            i = draws.narrow ? add_draws(draws.data, true, grad, i, run_end, classes, part, sums)
                             : add_draws(draws.data, false, grad, i, run_end, classes, part, sums);
            if (i < run_end) {
                om_note_fault(&work->bad_draw, first + i);
                return false;
            }
            if (left_in_row == 0)
                left_in_row = per_row, sums += part.classes;
        }
    }
    return true;
}

/* Leaves the sums 0. */
static void write_tile(const job *work, tile part, double *sums) {
    _Alignas(64) double values[OM_BATCH];
    const om_random_kernels *kernels = work->grad_probs.kernels;
    const int64_t start = part.row * work->weights.classes + part.first_class;
    const int64_t total = part.rows * part.classes;
    for (int64_t done = 0; done < total; done += OM_BATCH) {
        const int count = (int)om_min(OM_BATCH, total - done);
        const bool drawn = kernels->any_nonzero(sums + done, count);
        if (drawn) {
            om_operand_read(&work->weights.operand, start + done, count, values, OM_FLOAT64);
            kernels->divide_sums(sums + done, values, count);
        }
        om_operand_write(&work->grad_probs, start + done, count, drawn ? values : sums + done,
                         OM_FLOAT64);
    }
}

static void run_tiles(void *context, int64_t begin, int64_t end) {
    job *work = context;
    double *sums = calloc((size_t)(work->tile_rows * work->tile_classes), sizeof *sums);
    if (!sums)
        work->out_of_memory = true;
    for (int64_t k = begin; sums && k < end; k++) {
        tile part = {.row = k / work->tiles_across * work->tile_rows,
                     .first_class = k % work->tiles_across * work->tile_classes};
        part.rows = om_min(work->tile_rows, work->weights.rows - part.row);
        part.classes = om_min(work->tile_classes, work->weights.classes - part.first_class);
        if (!sum_tile(work, part, sums))
            break;
        write_tile(work, part, sums);
    }
    free(sums);
}

static om_status run(job *work, const om_tensor *draws) {
    const om_weights *weights = &work->weights;
    work->tile_classes = om_min(weights->classes, OM_MOST_TABULATED);
    work->tiles_across = om_ceil_div(weights->classes, work->tile_classes);
    work->tile_rows = om_max(OM_BATCH / om_max(weights->classes, weights->draws), 1);
    atomic_init(&work->bad_draw, INT64_MAX);
    atomic_init(&work->out_of_memory, false);
    const int64_t tile_cost = work->tile_rows * (work->tile_classes + weights->draws);
    om_parallel_for(om_ceil_div(weights->rows, work->tile_rows) * work->tiles_across,
                    OM_CHEAP_GRAIN / 4 / tile_cost, run_tiles, work);
    if (work->out_of_memory)
        return OM_FAIL(OM_ERROR_MEMORY, "no memory for the sums of the gradient");
    if (work->bad_draw == INT64_MAX)
        return OM_OK;
    double value;
    om_operand_read(&work->draws, work->bad_draw, 1, &value, OM_FLOAT64);
    return OM_FAIL(OM_ERROR_ARGUMENT, "draws%s is %.15g; it must be a class from 0 to %" PRId64,
                   om_format_index(draws->rank, draws->shape, work->bad_draw).text, value,
                   weights->classes - 1);
}

static om_status check_gradient(const om_tensor *gradient, const char *name, const om_tensor *like,
                                om_extent *extent) {
    OM_TRY(om_check_input(gradient, name, extent));
    OM_TRY(om_check_same_device(gradient, name, like, "probs"));
    if (!om_dtype_is_float(gradient->dtype))
        return OM_FAIL(OM_ERROR_DTYPE, "%s is %s; it must be a float type", name,
                       om_dtype_name(gradient->dtype));
    return om_check_shape(gradient, name, like->rank, like->shape);
}

om_status om_random_categorical_backward(const om_tensor *grad, const om_tensor *probs,
                                         const om_tensor *draws, const om_tensor *grad_probs) {
    job work;
    om_extent probs_extent, draws_extent, grad_extent, extent;
    OM_TRY(om_check_rows(probs, draws, "draws", &work.weights, &probs_extent, &draws_extent));
    OM_TRY(check_gradient(grad, "grad", draws, &grad_extent));
    OM_TRY(check_gradient(grad_probs, "grad_probs", probs, &extent));
    OM_TRY(om_check_writable(grad_probs, "grad_probs"));
    OM_TRY(om_check_disjoint(&extent, "grad_probs", &grad_extent, "grad"));
    OM_TRY(om_check_disjoint(&extent, "grad_probs", &probs_extent, "probs"));
    OM_TRY(om_check_disjoint(&extent, "grad_probs", &draws_extent, "draws"));
    if (extent.elements == 0)
        return OM_OK;
    if (om_on_gpu(probs)) {
        const om_categorical_problem problem = {.probs = probs,
                                                .draws = draws,
                                                .log_probs = grad,
                                                .grad_probs = grad_probs,
                                                .classes = work.weights.classes,
                                                .per_row = work.weights.draws};
        return OM_ON_CUDA(probs->device.index, categorical_backward, &problem);
    }
    OM_TRY(om_check_weights(probs, &work.weights, false));
    const om_random_kernels *kernels = work.weights.operand.kernels;
    om_operand_init(&work.grad_probs, kernels, grad_probs);
    if (work.weights.draws > 0) {
        om_operand_init(&work.grad, kernels, grad);
        om_operand_init(&work.draws, kernels, draws);
    }
    return run(&work, draws);
}
