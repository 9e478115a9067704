#include "random/categorical/invert.h"

#include <string.h>

#include "core/arith.h"

/* What one thread knows about its current row. */
typedef struct row_state {
    om_window window;
    int64_t row, group;  /* whose running sums and CDF are held; -1 at first */
    int rows;            /* how many rows are held, starting at `row` */
    double total, *ends; /* the running sum after each group; ends[-1] is 0 */
    double *logs;        /* the row's weights or, with a guide, their logarithms */
    om_table table;      /* of the row, or just the CDF of the group */
    om_tree tree;
} row_state;

static int group_size(const om_weights *weights, int64_t group) {
    return (int)om_min(weights->group, weights->classes - group * weights->group);
}

static const double *group_weights(const om_weights *weights, row_state *state, int64_t group) {
    return om_weights_at(weights, &state->window,
                         state->row * weights->classes + group * weights->group,
                         group_size(weights, group));
}

/* Whether the row's total is large enough to scale its weights to keys without overflow. */
static bool has_keys(const row_state *state) {
    return state->total > 0x1p-990;
}

/* Makes the row's CDF or its keys. */
static void tabulate_row(const draw_job *work, row_state *state) {
    const om_weights *weights = work->weights;
    const om_random_kernels *kernels = work->out.kernels;
    const double scale = has_keys(state) ? 0x1p30 / state->total : 0;
    int32_t key = 0;
    for (int done = 0; done < weights->classes; done += OM_BATCH) {
        const int count = (int)om_min(OM_BATCH, weights->classes - done);
        const double *values =
            om_weights_at(weights, &state->window, state->row * weights->classes + done, count);
        const double *ends = state->ends + done / weights->group;
        if (work->how == BY_TREE)
            key = kernels->tree_keys(values, count, ends, scale, key, state->tree.levels[0] + done);
        else
            kernels->groups_cdf(values, count, weights->group, ends, state->total,
                                state->table.cdf + done);
        if (work->wants_logs)
            memcpy(state->logs + done, values, count * sizeof *values);
    }
}

static void start_row(const draw_job *work, row_state *state, int64_t row) {
    state->row = row;
    state->rows = 1;
    state->group = -1;
    state->total = om_sum_row(work->weights, &state->window, row, state->ends);
    if (work->how != BY_GROUPS)
        tabulate_row(work, state);
    if (work->how == BY_TREE)
        work->out.kernels->build_tree(&state->tree, (int)work->weights->classes);
}

/* Short rows are tabulated many at a time, and without running sums. */
static void start_rows(const draw_job *work, row_state *state, int64_t row, int64_t most) {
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

static void draw_by_table(const draw_job *work, row_state *state, int64_t first, int64_t end) {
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
static int64_t search_groups(const draw_job *work, row_state *state, double *value) {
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
static void search_rows(const draw_job *work, row_state *state, int64_t first, int count,
                        double *values, int64_t *classes) {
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

static void draw_by_search(const draw_job *work, row_state *state, int64_t first, int64_t end) {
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

/* The class of the draw at `position`, from all the bits of its uniform. */
static int32_t draw_exactly(const draw_job *work, row_state *state, int64_t position) {
    _Alignas(64) double uniforms[OM_BATCH_ALIGN];
    const int dropped = (int)(position % OM_BATCH_ALIGN);
    work->out.kernels->fine_uniforms(&work->philox, position - dropped, dropped + 1, uniforms);
    return (int32_t)search_groups(work, state, &uniforms[dropped]);
}

/* For `count` draws of the current row, from position `first`. */
static void search_tree(const draw_job *work, row_state *state, int64_t first, int count,
                        const uint32_t *words, int32_t *classes) {
    const bool keyed = has_keys(state);
    if (keyed && work->out.kernels->search_tree(&state->tree, words, count, classes))
        return;
    for (int i = 0; i < count; i++)
        if (!keyed || classes[i] == OM_UNDECIDED)
            classes[i] = draw_exactly(work, state, first + i);
}

static void draw_by_tree(const draw_job *work, row_state *state, int64_t first, int64_t end) {
    _Alignas(64) uint32_t words[OM_BATCH + OM_PARAM_PAD];
    _Alignas(64) int32_t classes[OM_BATCH + OM_PARAM_PAD];
    _Alignas(64) double logs[OM_BATCH];
    const int64_t draws = work->weights->draws;
    start_row(work, state, first / draws);
    while (first < end) {
        const int dropped = (int)(first % OM_BATCH_ALIGN);
        const int count = (int)om_min(end - first, OM_BATCH - first % OM_BATCH);
        work->out.kernels->philox_words(&work->philox, PLANE_MAIN, first - dropped, count + dropped,
                                        words);
        memset(words + dropped + count, 0, OM_PARAM_PAD * sizeof *words);
        for (int i = 0, run; i < count; i += run) {
            if (first + i == (state->row + 1) * draws)
                start_row(work, state, state->row + 1);
            run = (int)om_min(count - i, (state->row + 1) * draws - first - i);
            search_tree(work, state, first + i, run, words + dropped + i, classes + i);
            for (int k = i; work->wants_logs && k < i + run; k++)
                logs[k] = state->logs[classes[k]];
        }
        om_operand_write(&work->out, first, count, classes, OM_INT32);
        if (work->wants_logs) {
            work->out.kernels->take_logs(logs, count);
            om_operand_write(&work->log_probs, first, count, logs, OM_FLOAT64);
        }
        first += count;
    }
}

bool om_draw_items(const void *context, int64_t begin, int64_t end, char *memory) {
    const draw_job *work = context;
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
    state.tree.levels[0] = state.table.guide;
    state.logs = state.table.cdf + work->padded;
    const int64_t last = om_min(end * work->item, weights->rows * weights->draws);
    (work->how == BY_GUIDE  ? draw_by_table
     : work->how == BY_TREE ? draw_by_tree
                            : draw_by_search)(work, &state, begin * work->item, last);
    return true;
}
