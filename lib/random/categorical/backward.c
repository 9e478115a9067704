/* The backward pass of categorical log-probabilities:
 *
 *     grad_probs[row][c] = sum(grad[row][j] for each j with draws[row][j] = c) / probs[row][c]
 *
 * The sums are a weighted histogram, and are added in float64 and in order. */
#include "random/categorical/backward.h"

#include <inttypes.h>
#include <string.h>

#include "core/arith.h"
#include "core/dtype.h"
#include "core/method.h"
#include "core/scratch.h"
#include "core/status.h"
#include "cpu/tuning.h"
#include "random/fault.h"

/* The unit of work is a tile: many short rows, one row, or a part of a row that is too long for
 * the scratch. */
typedef struct job {
    const om_weights *weights;
    om_operand grad, draws, grad_probs;
    int64_t tile_rows, tile_classes, tiles_across;
    om_first_fault *bad_draw;
} job;

typedef struct tile {
    int64_t row, rows, first_class, classes;
} tile;

/* Draws as int32 (`narrow`) or int64. They are the tensor's own memory if it has that form. */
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

/* Adds the draws from `i` to `end` - 1. Returns `end`, or the index of the first draw that is
 * not a class. */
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

static bool sum_tile(const job *work, tile part, double *sums) {
    _Alignas(64) double grad[OM_BATCH];
    _Alignas(64) int64_t buffer[OM_BATCH];
    const int64_t per_row = work->weights->draws, end = (part.row + part.rows) * per_row;
    const int64_t classes = work->weights->classes;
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
                om_note_fault(work->bad_draw, first + i);
                return false;
            }
            if (left_in_row == 0)
                left_in_row = per_row, sums += part.classes;
        }
    }
    return true;
}

/* Divides the sums by the weights, stores the results, and clears the sums for the next tile. */
static void write_tile(const job *work, tile part, double *sums) {
    _Alignas(64) double values[OM_BATCH];
    const om_random_kernels *kernels = work->grad_probs.kernels;
    const int64_t start = part.row * work->weights->classes + part.first_class;
    const int64_t total = part.rows * part.classes;
    for (int64_t done = 0; done < total; done += OM_BATCH) {
        const int count = (int)om_min(OM_BATCH, total - done);
        const bool drawn = kernels->any_nonzero(sums + done, count);
        if (drawn) {
            om_operand_read(&work->weights->operand, start + done, count, values, OM_FLOAT64);
            kernels->divide_sums(sums + done, values, count);
        }
        om_operand_write(&work->grad_probs, start + done, count, drawn ? values : sums + done,
                         OM_FLOAT64);
    }
}

static int64_t tile_bytes(const job *work) {
    return work->tile_rows * work->tile_classes * (int64_t)sizeof(double);
}

static bool run_tiles(const void *context, int64_t begin, int64_t end, char *scratch) {
    const job *work = context;
    double *sums = memset(scratch, 0, (size_t)tile_bytes(work));
    for (int64_t k = begin; k < end; k++) {
        tile part = {.row = k / work->tiles_across * work->tile_rows,
                     .first_class = k % work->tiles_across * work->tile_classes};
        part.rows = om_min(work->tile_rows, work->weights->rows - part.row);
        part.classes = om_min(work->tile_classes, work->weights->classes - part.first_class);
        if (!sum_tile(work, part, sums))
            break;
        write_tile(work, part, sums);
    }
    return true;
}

static om_status run(job *work, const om_tensor *draws) {
    enum { COST_PER_ELEMENT = 4 }; /* in the units of OM_GRAIN_RANDOM_ELEMENTS */
    const om_weights *weights = work->weights;
    work->tile_classes = om_min(weights->classes, OM_MAX_TABULATED);
    work->tiles_across = om_ceil_div(weights->classes, work->tile_classes);
    work->tile_rows = om_max(OM_BATCH / om_max(weights->classes, weights->draws), 1);
    const int64_t tile_cost = work->tile_rows * (work->tile_classes + weights->draws);
    const int64_t tiles = om_ceil_div(weights->rows, work->tile_rows) * work->tiles_across;
    const int64_t grain = om_grain(OM_GRAIN_RANDOM_ELEMENTS) / COST_PER_ELEMENT / tile_cost;
    if (!om_parallel_for_with_scratch(tiles, grain, tile_bytes(work), run_tiles, work))
        return OM_FAIL(OM_ERROR_MEMORY, "no memory for the sums of the gradient");
    const int64_t bad_draw = atomic_load(work->bad_draw);
    if (bad_draw == INT64_MAX)
        return OM_OK;
    double value;
    om_operand_read(&work->draws, bad_draw, 1, &value, OM_FLOAT64);
    return OM_FAIL(OM_ERROR_ARGUMENT, "draws%s is %.15g; it must be a class from 0 to %" PRId64,
                   om_format_index(draws->rank, draws->shape, bad_draw).text, value,
                   weights->classes - 1);
}

om_status om_sum_gradients(const om_weights *weights, const om_tensor *grad, const om_tensor *draws,
                           const om_tensor *grad_probs) {
    OM_TRY(om_use_method("histogram"));
    const om_random_kernels *kernels = weights->operand.kernels;
    om_first_fault bad_draw = INT64_MAX;
    job work;
    work.weights = weights;
    work.bad_draw = &bad_draw;
    om_operand_init(&work.grad_probs, kernels, grad_probs);
    if (weights->draws > 0) {
        om_operand_init(&work.grad, kernels, grad);
        om_operand_init(&work.draws, kernels, draws);
    }
    return run(&work, draws);
}
