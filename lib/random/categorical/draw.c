/* Categorical draws invert the CDF of a row of weights. There are three methods, which compute
 * the same CDF and so give the same draws:
 *
 *     BY_GUIDE       many draws per row: tabulate the CDF, and look up each draw in a guide table
 *     BY_BISECTION   fewer draws: tabulate the CDF, and bisect it
 *     BY_GROUPS      very few: total each group of classes, bisect the totals, and tabulate only
 *                    the group that holds the draw
 */
#include "random/categorical/draw.h"

#include <string.h>

#include "core/arith.h"
#include "core/method.h"
#include "core/scratch.h"
#include "core/status.h"
#include "cpu/tuning.h"

typedef enum method { BY_GROUPS, BY_BISECTION, BY_GUIDE } method;

typedef struct job {
    om_philox philox;
    const om_weights *weights;
    om_operand out, log_probs;
    bool wants_logs;
    method how;
    int64_t groups, item; /* groups per row; draws per item of parallel work */
    /* A thread's scratch holds 0 and the running sums, the CDF, perhaps the logarithms, and the
     * guide. */
    int64_t length, padded; /* of the CDF, and of its array */
    int64_t doubles;        /* all that comes before the guide */
    int guide_bits;
} job;

/* What one thread knows about its current row. */
typedef struct row_state {
    om_window window;
    int64_t row, group;  /* whose running sums and CDF are held; -1 at first */
    int rows;            /* how many rows are held, starting at `row` */
    double total, *ends; /* the running sum after each group; ends[-1] is 0 */
    double *logs;        /* the row's weights or, with a guide, their logarithms */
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
    const om_weights *weights = work->weights;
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
    state->total = om_sum_row(work->weights, &state->window, row, state->ends);
    if (work->how != BY_GROUPS)
        tabulate_row(work, state);
}

/* Short rows are tabulated many at a time, and without running sums. */
static void start_rows(const job *work, row_state *state, int64_t row, int64_t most) {
    const om_weights *weights = work->weights;
    const int classes = (int)weights->classes, rows = (int)om_min(om_rows_together(weights), most);
    if (rows == 1 || work->how == BY_GROUPS) {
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
    const int64_t draws = work->weights->draws;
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

/* Returns the class of the uniform `*value`. If logarithms are wanted, it replaces that by the
 * class's weight. */
static int64_t search_groups(const job *work, row_state *state, double *value) {
    const om_weights *weights = work->weights;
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

/* The same for `count` draws from position `first`, which belong to the rows that are held. */
static void search_rows(const job *work, row_state *state, int64_t first, int count, double *values,
                        int64_t *classes) {
    if (work->how == BY_GROUPS) {
        for (int i = 0; i < count; i++)
            classes[i] = search_groups(work, state, &values[i]);
        return;
    }
    int32_t starts[OM_BATCH];
    const int length = (int)work->weights->classes, draws = (int)work->weights->draws;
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
    const int64_t draws = work->weights->draws;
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

static bool draw_items(const void *context, int64_t begin, int64_t end, char *memory) {
    const job *work = context;
    const om_weights *weights = work->weights;
    double *scratch = (double *)memory;
    row_state state;
    state.window.first = state.window.end = 0;
    state.row = -1;
    scratch[0] = 0;
    state.ends = scratch + 1;
    state.table = (om_table){.cdf = state.ends + work->groups,
                             .guide = (int32_t *)(scratch + work->doubles),
                             .length = (int)work->length,
                             .bits = work->guide_bits,
                             .beyond = (int32_t)work->length - 1};
    state.logs = state.table.cdf + work->padded;
    const int64_t last = om_min(end * work->item, weights->rows * weights->draws);
    (work->how == BY_GUIDE ? draw_by_table : draw_by_search)(work, &state, begin * work->item,
                                                             last);
    return true;
}

/* Returns the bytes of scratch per thread. */
static int64_t lay_out_scratch(job *work) {
    const om_weights *weights = work->weights;
    work->length = work->how == BY_GROUPS ? weights->group : weights->classes;
    work->guide_bits = work->how == BY_GUIDE ? om_guide_bits(work->length, weights->draws) : 0;
    work->padded =
        work->length * (work->how == BY_BISECTION ? om_rows_together(weights) : 1) + OM_PARAM_PAD;
    work->doubles = 1 + work->groups + work->padded * (1 + work->wants_logs);
    const int64_t cells = ((int64_t)1 << work->guide_bits) + OM_GUIDE_SLACK;
    return work->doubles * (int64_t)sizeof(double) + cells * (int64_t)sizeof(int32_t);
}

static method choose_method(const om_weights *weights) {
    enum {
        CLASSES_PER_SEARCH =
            128, /* one search of the groups costs as much as tabulating this many */
        MAX_BISECTED_DRAWS = 1 << 20, /* search_rows counts in an int */
    };
    const int64_t classes = weights->classes;
    if (classes > OM_MAX_TABULATED || om_method_forced("groups"))
        return BY_GROUPS;
    if (om_method_forced("guide"))
        return BY_GUIDE;
    if (om_method_forced("bisection") && weights->draws <= MAX_BISECTED_DRAWS)
        return BY_BISECTION;
    if (weights->draws <= classes / CLASSES_PER_SEARCH)
        return BY_GROUPS;
    /* The draws from which a guide repays building it. That is fewer per class once the CDF has
     * outgrown L1. */
    const int64_t least_guided = om_min(48 + 3 * classes / 2, 2048 + classes / 2);
    return weights->draws < least_guided ? BY_BISECTION : BY_GUIDE;
}

static om_status run(job *work) {
    static const struct {
        const char *name;
        int64_t per_draw, per_class; /* costs, in the units of OM_GRAIN_RANDOM_ELEMENTS */
    } methods[] = {[BY_GROUPS] = {.name = "groups", .per_draw = 64, .per_class = 1},
                   [BY_BISECTION] = {.name = "bisection", .per_draw = 8, .per_class = 3},
                   [BY_GUIDE] = {.name = "guide", .per_draw = 2, .per_class = 8}};
    const om_weights *weights = work->weights;
    work->groups = om_ceil_div(weights->classes, weights->group);
    work->how = choose_method(weights);
    OM_TRY(om_use_method(methods[work->how].name));
    /* Each range of items tabulates its first row again. So an item is a whole row, unless a
     * part of the row's draws costs at least twice as much as that. */
    const int64_t draw_cost = methods[work->how].per_draw;
    const int64_t row_cost = weights->classes * methods[work->how].per_class;
    work->item = om_min(weights->draws, om_round_up(2 * row_cost / draw_cost + 1, OM_BATCH));
    const int64_t item_cost = work->item * draw_cost + row_cost;
    if (!om_parallel_for_with_scratch(om_ceil_div(weights->rows * weights->draws, work->item),
                                      om_grain(OM_GRAIN_RANDOM_ELEMENTS) / item_cost,
                                      lay_out_scratch(work), draw_items, work))
        return OM_FAIL(OM_ERROR_MEMORY, "no memory for a table of weights");
    return OM_OK;
}

om_status om_draw_classes(om_philox philox, const om_weights *weights, const om_tensor *out,
                          const om_tensor *log_probs) {
    job work;
    work.philox = philox;
    work.weights = weights;
    work.wants_logs = log_probs;
    om_operand_init(&work.out, weights->operand.kernels, out);
    if (log_probs)
        om_operand_init(&work.log_probs, weights->operand.kernels, log_probs);
    return run(&work);
}
