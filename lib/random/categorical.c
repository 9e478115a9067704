/* Categorical draws invert a row's CDF. A row with many draws tabulates it; one with few finds the
 * group of classes for each draw and sums only that. Both compute the same CDF. */
#include <inttypes.h>
#include <opmark/scan.h>
#include <stdlib.h>

#include "core/arith.h"
#include "core/cuda.h"
#include "core/dtype.h"
#include "core/parallel.h"
#include "core/status.h"
#include "random/weights.h"

typedef struct job {
    om_philox philox;
    om_weights weights;
    om_operand out, log_probs;
    bool wants_logs, tabulated;
    int64_t groups, item; /* `item` draws are the unit of parallel work */
    atomic_bool out_of_memory;
} job;

/* One thread's view of the row in hand. */
typedef struct row_state {
    om_window window;
    int64_t row, group; /* whose running sums and CDF are held; -1 at first */
    double total, *ends, *logs;
    om_table table; /* of the row, or just the CDF of the group */
} row_state;

static int group_size(const om_weights *weights, int64_t group) {
    return (int)om_min(weights->group, weights->classes - group * weights->group);
}

static const double *group_weights(const om_weights *weights, row_state *state, int64_t group) {
    return om_weights_at(weights, &state->window,
                         state->row * weights->classes + group * weights->group,
                         group_size(weights, group));
}

static void find_group_cdf(const om_weights *weights, row_state *state, int64_t group,
                           double *cdf) {
    weights->operand.kernels->group_cdf(
        group_weights(weights, state, group), group_size(weights, group),
        group ? state->ends[group - 1] : 0, state->ends[group], state->total, cdf);
}

static void start_row(const job *work, row_state *state, int64_t row) {
    state->row = row;
    state->group = -1;
    state->total = om_sum_row(&work->weights, &state->window, row, state->ends);
}

static void tabulate_row(const job *work, row_state *state) {
    const om_weights *weights = &work->weights;
    for (int64_t group = 0; group < work->groups; group++) {
        find_group_cdf(weights, state, group, state->table.cdf + group * weights->group);
        const double *values = group_weights(weights, state, group);
        for (int k = 0; work->wants_logs && k < group_size(weights, group); k++)
            state->logs[group * weights->group + k] = values[k];
    }
    weights->operand.kernels->build_guide(&state->table);
    if (work->wants_logs)
        weights->operand.kernels->take_logs(state->logs, state->table.length);
}

static void draw_by_table(const job *work, row_state *state, int64_t first, int64_t end) {
    _Alignas(64) int32_t classes[OM_BATCH];
    _Alignas(64) double logs[OM_BATCH];
    const int64_t draws = work->weights.draws;
    while (first < end) {
        if (first / draws != state->row) {
            start_row(work, state, first / draws);
            tabulate_row(work, state);
        }
        const int dropped = (int)(first % OM_BATCH_ALIGN);
        const int count =
            (int)om_min(om_min(end, (state->row + 1) * draws) - first, OM_BATCH - first % OM_BATCH);
        work->out.kernels->look_up(&work->philox, first - dropped, count + dropped, &state->table,
                                   classes);
        om_operand_write(&work->out, first, count, classes + dropped, OM_INT32);
        if (work->wants_logs) {
            for (int i = 0; i < count; i++)
                logs[i] = state->logs[classes[dropped + i]];
            om_operand_write(&work->log_probs, first, count, logs, OM_FLOAT64);
        }
        first += count;
    }
}

static int64_t search_row(const job *work, row_state *state, double u, double *weight) {
    const om_weights *weights = &work->weights;
    int64_t group = 0;
    for (int64_t left = work->groups; left > 1; left -= left / 2)
        group += state->ends[group + left / 2 - 1] / state->total <= u ? left / 2 : 0;
    if (group != state->group)
        find_group_cdf(weights, state, state->group = group, state->table.cdf);
    const int within =
        work->out.kernels->count_up_to(state->table.cdf, group_size(weights, group) - 1, u);
    if (work->wants_logs)
        *weight = group_weights(weights, state, group)[within];
    return group * weights->group + within;
}

static void draw_by_search(const job *work, row_state *state, int64_t first, int64_t end) {
    _Alignas(64) int64_t classes[OM_BATCH];
    _Alignas(64) double values[OM_BATCH]; /* uniforms, replaced by weights */
    const int64_t draws = work->weights.draws;
    start_row(work, state, first / draws);
    while (first < end) {
        const int dropped = (int)(first % OM_BATCH_ALIGN);
        const int count = (int)om_min(end - first, OM_BATCH - first % OM_BATCH);
        double *value = values + dropped;
        work->out.kernels->fine_uniforms(&work->philox, first - dropped, count + dropped, values);
        for (int i = 0; i < count; i++) {
            if (first + i == (state->row + 1) * draws)
                start_row(work, state, state->row + 1);
            classes[i] = search_row(work, state, value[i], &value[i]);
        }
        om_operand_write(&work->out, first, count, classes, OM_INT64);
        if (work->wants_logs) {
            work->out.kernels->take_logs(value, count);
            om_operand_write(&work->log_probs, first, count, value, OM_FLOAT64);
        }
        first += count;
    }
}

static void draw_items(void *context, int64_t begin, int64_t end) {
    job *work = context;
    const om_weights *weights = &work->weights;
    const int64_t length = work->tabulated ? weights->classes : weights->group;
    const int bits = work->tabulated ? om_guide_bits(length, weights->draws) : 0;
    const size_t doubles = (size_t)(work->groups + length + 1 + (work->wants_logs ? length : 0));
    const size_t cells = ((size_t)1 << bits) + OM_GUIDE_SLACK;
    double *scratch = malloc(doubles * sizeof(double) + cells * sizeof(int32_t));
    if (!scratch) {
        work->out_of_memory = true;
        return;
    }
    row_state state;
    state.window.first = state.window.end = 0;
    state.row = -1;
    state.ends = scratch;
    state.table = (om_table){scratch + work->groups, (int32_t *)(scratch + doubles), (int)length,
                             bits, (int32_t)length - 1};
    state.logs = state.table.cdf + length + 1;
    const int64_t last = om_min(end * work->item, weights->rows * weights->draws);
    (work->tabulated ? draw_by_table : draw_by_search)(work, &state, begin * work->item, last);
    free(scratch);
}

static om_status run(job *work) {
    enum { LEAST_TABLE_DRAWS = 48, CLASSES_PER_SEARCH = 32, SEARCH_COST = 64 };
    const om_weights *weights = &work->weights;
    work->groups = om_ceil_div(weights->classes, weights->group);
    work->tabulated = weights->classes <= OM_MOST_TABULATED &&
                      weights->draws >= LEAST_TABLE_DRAWS &&
                      weights->draws >= weights->classes / CLASSES_PER_SEARCH;
    /* Each range starts its row afresh, so an item is a row unless its draws cost more than that.
     */
    const int64_t draw_cost = work->tabulated ? 2 : SEARCH_COST;
    const int64_t row_cost = weights->classes * (work->tabulated ? 8 : 1);
    work->item = om_min(weights->draws, om_round_up(2 * row_cost / draw_cost + 1, OM_BATCH));
    const int64_t item_cost = work->item * draw_cost + row_cost;
    atomic_init(&work->out_of_memory, false);
    om_parallel_for(om_ceil_div(weights->rows * weights->draws, work->item),
                    OM_CHEAP_GRAIN / item_cost, draw_items, work);
    return work->out_of_memory ? OM_FAIL(OM_ERROR_MEMORY, "no memory for a table of weights")
                               : OM_OK;
}

static om_status check_log_probs(const om_tensor *log_probs, const om_tensor *out,
                                 const om_extent *probs_extent, const om_extent *out_extent) {
    om_extent extent;
    OM_TRY(om_check_output(log_probs, "log_probs", &extent));
    OM_TRY(om_check_same_device(log_probs, "log_probs", out, "out"));
    if (!om_dtype_is_float(log_probs->dtype))
        return OM_FAIL(OM_ERROR_DTYPE, "log_probs is %s; it must be a float type",
                       om_dtype_name(log_probs->dtype));
    OM_TRY(om_check_shape(log_probs, "log_probs", out->rank, out->shape));
    OM_TRY(om_check_disjoint(&extent, "log_probs", probs_extent, "probs"));
    return om_check_disjoint(&extent, "log_probs", out_extent, "out");
}

static om_status check_classes_fit(int64_t classes, om_dtype dtype) {
    const int digits = om_limits_of(dtype)->digits;
    if (digits > 62 || classes - om_dtype_is_float(dtype) <= (int64_t)1 << digits)
        return OM_OK;
    return OM_FAIL(OM_ERROR_ARGUMENT, "probs has %" PRId64 " classes, which %s cannot tell apart",
                   classes, om_dtype_name(dtype));
}

static om_status run_on_gpu(const om_rng *rng, const om_weights *weights, const om_tensor *probs,
                            const om_tensor *out, const om_tensor *log_probs) {
    const int device = probs->device.index;
    om_tensor sums;
    OM_TRY(om_tensor_init(&sums, NULL, OM_FLOAT64, probs->rank, probs->shape, NULL));
    sums.device = probs->device;
    OM_TRY(om_cuda_alloc(device, (size_t)om_tensor_elements(probs) * sizeof(double), &sums.data));
    const om_categorical_problem problem = {
        .probs = probs,
        .draws = out,
        .log_probs = log_probs,
        .classes = weights->classes,
        .per_row = weights->draws,
        .philox = om_philox_for_call(rng),
        .running_sums = sums.data,
        .allowed = om_allowed_sums(probs->dtype, weights->classes, log_probs)};
    om_status status = om_cumsum(&sums, probs, -1, 0);
    if (status == OM_OK)
        status = OM_ON_CUDA(device, categorical, &problem);
    om_cuda_free(device, sums.data);
    return status;
}

om_status om_random_categorical(om_rng *rng, const om_tensor *probs, const om_tensor *out,
                                const om_tensor *log_probs) {
    if (!rng)
        return OM_FAIL(OM_ERROR_ARGUMENT, "rng is null");
    job work;
    om_extent probs_extent, out_extent;
    OM_TRY(om_check_rows(probs, out, "out", &work.weights, &probs_extent, &out_extent));
    OM_TRY(om_check_writable(out, "out"));
    OM_TRY(om_check_disjoint(&out_extent, "out", &probs_extent, "probs"));
    OM_TRY(check_classes_fit(work.weights.classes, out->dtype));
    if (log_probs)
        OM_TRY(check_log_probs(log_probs, out, &probs_extent, &out_extent));
    if (!om_on_gpu(out))
        OM_TRY(om_check_weights(probs, &work.weights, log_probs != NULL));
    if (out_extent.elements > 0 && om_on_gpu(out)) {
        OM_TRY(run_on_gpu(rng, &work.weights, probs, out, log_probs));
    } else if (out_extent.elements > 0) {
        work.philox = om_philox_for_call(rng);
        work.wants_logs = log_probs;
        om_operand_init(&work.out, work.weights.operand.kernels, out);
        if (log_probs)
            om_operand_init(&work.log_probs, work.weights.operand.kernels, log_probs);
        OM_TRY(run(&work));
    }
    rng->position++;
    return OM_OK;
}
