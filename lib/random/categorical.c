/* Categorical draws invert a row's CDF. A row with many draws tabulates it with a guide, and one
 * with fewer bisects it. One with very few finds the group of classes for each draw and sums only
 * that. All compute the same CDF. */
#include <inttypes.h>
#include <opmark/scan.h>
#include <stdlib.h>
#include <string.h>

#include "core/arith.h"
#include "core/cuda.h"
#include "core/dtype.h"
#include "core/parallel.h"
#include "core/status.h"
#include "random/weights.h"

typedef enum method { BY_GROUPS, BY_BISECTION, BY_GUIDE } method;

typedef struct job {
    om_philox philox;
    om_weights weights;
    om_operand out, log_probs;
    bool wants_logs;
    method how;
    int64_t groups, item; /* `item` draws are the unit of parallel work */
    atomic_bool out_of_memory;
} job;

/* One thread's view of the row in hand. */
typedef struct row_state {
    om_window window;
    int64_t row, group;  /* whose running sums and CDF are held; -1 at first */
    int rows;            /* held from that one on */
    double total, *ends; /* ends[-1] is 0 */
    double *logs;        /* the row's weights, and their logarithms if there is a guide */
    om_table table;      /* of the row, or just the CDF of the group */
} row_state;

static int group_size(const om_weights *weights, int64_t group) {
    return (int)om_min(weights->group, weights->classes - group * weights->group);
}

static const double *group_weights(const om_weights *weights, row_state *state, int64_t group) {
    return om_weights_at(weights, &state->window,
                         state->row * weights->classes + group * weights->group,
                         group_size(weights, group));
}

static void tabulate_row(const job *work, row_state *state) {
    const om_weights *weights = &work->weights;
    const double *ends = state->ends;
    for (int done = 0; done < weights->classes; done += OM_BATCH) {
        const int count = (int)om_min(OM_BATCH, weights->classes - done);
        const double *values =
            om_weights_at(weights, &state->window, state->row * weights->classes + done, count);
        work->out.kernels->groups_cdf(values, count, weights->group, ends + done / weights->group,
                                      state->total, state->table.cdf + done);
        if (work->wants_logs)
            memcpy(state->logs + done, values, count * sizeof *values);
    }
}

static void start_row(const job *work, row_state *state, int64_t row) {
    state->row = row;
    state->rows = 1;
    state->group = -1;
    state->total = om_sum_row(&work->weights, &state->window, row, state->ends);
    if (work->how != BY_GROUPS)
        tabulate_row(work, state);
}

/* Short rows are tabulated many at a time, and without running sums. */
static void start_rows(const job *work, row_state *state, int64_t row, int64_t most) {
    const om_weights *weights = &work->weights;
    const int classes = (int)weights->classes, rows = (int)om_min(om_rows_together(weights), most);
    if (rows == 1) {
        start_row(work, state, row);
        return;
    }
    state->row = row;
    state->rows = rows;
    const double *values = om_weights_at(weights, &state->window, row * classes, rows * classes);
    work->out.kernels->rows_cdf(values, rows, classes, state->table.cdf);
    if (work->wants_logs)
        memcpy(state->logs, values, sizeof *values * rows * classes);
}

static void draw_by_table(const job *work, row_state *state, int64_t first, int64_t end) {
    _Alignas(64) int32_t classes[OM_BATCH];
    _Alignas(64) double logs[OM_BATCH];
    const int64_t draws = work->weights.draws;
    while (first < end) {
        if (first / draws != state->row) {
            start_row(work, state, first / draws);
            work->out.kernels->build_guide(&state->table);
            if (work->wants_logs)
                work->out.kernels->take_logs(state->logs, state->table.length);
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

/* The two searches replace a uniform by the weight of its class, if logarithms are wanted. */
static int64_t search_groups(const job *work, row_state *state, double *value) {
    const om_weights *weights = &work->weights;
    const om_random_kernels *kernels = work->out.kernels;
    int64_t group = 0, within;
    for (int64_t left = work->groups; left > 1; left -= left / 2)
        group += state->ends[group + left / 2 - 1] / state->total <= *value ? left / 2 : 0;
    const int size = group_size(weights, group);
    if (group != state->group)
        kernels->groups_cdf(group_weights(weights, state, group), size, weights->group,
                            state->ends + group, state->total, state->table.cdf);
    state->group = group;
    kernels->bisect(state->table.cdf, &(int32_t){0}, size, value, 1, &within);
    if (work->wants_logs)
        *value = group_weights(weights, state, group)[within];
    return group * weights->group + within;
}

/* For draws from `first` on, of the rows in hand. */
static void search_rows(const job *work, row_state *state, int64_t first, int count, double *values,
                        int64_t *classes) {
    if (work->how == BY_GROUPS) {
        for (int i = 0; i < count; i++)
            classes[i] = search_groups(work, state, &values[i]);
        return;
    }
    int32_t starts[OM_BATCH];
    const int length = (int)work->weights.classes, draws = (int)work->weights.draws;
    const int done = (int)(first - state->row * draws);
    for (int i = 0, row = done / draws; i < count; row++)
        for (const int end = (int)om_min(count, (row + 1) * draws - done); i < end; i++)
            starts[i] = row * length;
    work->out.kernels->bisect(state->table.cdf, starts, length, values, count, classes);
    for (int i = 0; work->wants_logs && i < count; i++)
        values[i] = state->logs[starts[i] + classes[i]];
}

static void draw_by_search(const job *work, row_state *state, int64_t first, int64_t end) {
    _Alignas(64) int64_t classes[OM_BATCH];
    _Alignas(64) double values[OM_BATCH]; /* uniforms, replaced by weights */
    const int64_t draws = work->weights.draws;
    const int64_t end_row = om_ceil_div(end, draws);
    start_rows(work, state, first / draws, end_row - first / draws);
    while (first < end) {
        const int dropped = (int)(first % OM_BATCH_ALIGN);
        const int count = (int)om_min(end - first, OM_BATCH - first % OM_BATCH);
        double *value = values + dropped;
        work->out.kernels->fine_uniforms(&work->philox, first - dropped, count + dropped, values);
        for (int i = 0, run; i < count; i += run) {
            const int64_t next = state->row + state->rows;
            if (first + i == next * draws)
                start_rows(work, state, next, end_row - next);
            run = (int)om_min(count - i, (state->row + state->rows) * draws - first - i);
            search_rows(work, state, first + i, run, value + i, classes + i);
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
    const int64_t length = work->how == BY_GROUPS ? weights->group : weights->classes;
    const int bits = work->how == BY_GUIDE ? om_guide_bits(length, weights->draws) : 0;
    const int64_t padded =
        length * (work->how == BY_BISECTION ? om_rows_together(weights) : 1) + OM_PARAM_PAD;
    const size_t doubles = (size_t)(1 + work->groups + padded * (1 + work->wants_logs));
    const size_t cells = ((size_t)1 << bits) + OM_GUIDE_SLACK;
    double *scratch = malloc(doubles * sizeof(double) + cells * sizeof(int32_t));
    if (!scratch) {
        work->out_of_memory = true;
        return;
    }
    row_state state;
    state.window.first = state.window.end = 0;
    state.row = -1;
    scratch[0] = 0;
    state.ends = scratch + 1;
    state.table = (om_table){state.ends + work->groups, (int32_t *)(scratch + doubles), (int)length,
                             bits, (int32_t)length - 1};
    state.logs = state.table.cdf + padded;
    const int64_t last = om_min(end * work->item, weights->rows * weights->draws);
    (work->how == BY_GUIDE ? draw_by_table : draw_by_search)(work, &state, begin * work->item,
                                                             last);
    free(scratch);
}

static method choose_method(const om_weights *weights) {
    enum { CLASSES_PER_SEARCH = 128 };
    const int64_t classes = weights->classes;
    if (classes > OM_MOST_TABULATED || weights->draws <= classes / CLASSES_PER_SEARCH)
        return BY_GROUPS;
    /* A guide pays sooner for a CDF that has outgrown the first cache. */
    const int64_t least_guided = om_min(48 + 3 * classes / 2, 2048 + classes / 2);
    return weights->draws < least_guided ? BY_BISECTION : BY_GUIDE;
}

static om_status run(job *work) {
    static const struct {
        int64_t a_draw, a_class;
    } costs[] = {[BY_GROUPS] = {64, 1}, [BY_BISECTION] = {8, 3}, [BY_GUIDE] = {2, 8}};
    const om_weights *weights = &work->weights;
    work->groups = om_ceil_div(weights->classes, weights->group);
    work->how = choose_method(weights);
    /* Each range starts its row afresh, so an item is a row unless its draws cost more than that.
     */
    const int64_t draw_cost = costs[work->how].a_draw;
    const int64_t row_cost = weights->classes * costs[work->how].a_class;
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
