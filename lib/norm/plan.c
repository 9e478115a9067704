#include "norm/plan.h"

#include "core/arith.h"
#include "core/method.h"
#include "core/parallel.h"
#include "core/seek.h"
#include "cpu/tuning.h"
#include "norm/fixed.h"

enum { LINE_FLOATS = OM_CACHE_LINE / sizeof(float) };

/* Returns false if the axes of a row do not merge into one. */
static bool find_loops(norm_plan *plan, const norm_problem *problem, const om_tensor *out,
                       const om_tensor *x) {
    const om_tensor *const tensors[NORM_OPERANDS] = {out, x, problem->mean, problem->rstd};
    const int64_t size = om_element_size(x->dtype);
    plan->row = (om_axis){1, {size, size}};
    plan->rows = 1;
    om_layout_init(&plan->outer, NORM_OPERANDS);
    for (int d = x->rank - 1; d >= 0; d--) {
        om_axis axis = {.length = x->shape[d]};
        if (axis.length == 1)
            continue;
        for (int k = 0; k < NORM_OPERANDS; k++)
            if (tensors[k])
                axis.stride[k] = tensors[k]->strides[d] * om_element_size(tensors[k]->dtype);
        if (d < problem->first_axis || d >= problem->end_axis) {
            om_layout_insert(&plan->outer, &axis);
            plan->rows *= axis.length;
        } else if (plan->row.length == 1) {
            plan->row = axis;
        } else if (om_axis_continues(&plan->row, &axis, NORM_X + 1)) {
            plan->row.length *= axis.length;
        } else {
            return false;
        }
    }
    om_layout_merge(&plan->outer);
    om_layout_pad(&plan->outer, 1);
    return true;
}

static bool is_softmax(norm_operator op) {
    return op == NORM_SOFTMAX || op == NORM_LOG_SOFTMAX;
}

static bool is_contiguous(const om_axis *axis, int64_t size) {
    return axis->stride[NORM_OUT] == size && axis->stride[NORM_X] == size;
}

static bool choose_method(norm_plan *plan, norm_operator op, int64_t size, int64_t lanes) {
    const int64_t length = plan->row.length;
    if (is_contiguous(&plan->row, size)) {
        const bool is_short =
            length <= (op == NORM_RMS ? NORM_LONGEST_SHORT_RMS_ROW : NORM_LONGEST_SHORT_ROW);
        if (length > NORM_LONGEST_WHOLE_ROW)
            plan->method = NORM_LONG_ROWS;
        else if (length < lanes || om_prefer_method("short-rows", "rows", is_short))
            plan->method = NORM_SHORT_ROWS;
        else
            plan->method = NORM_ROWS;
        return true;
    }
    /* A column has few accumulators, which is too coarse for the variance of a long row. */
    plan->method = NORM_COLUMNS;
    return is_softmax(op) && length <= NORM_LONGEST_COLUMN &&
           is_contiguous(&plan->outer.axes[0], size) &&
           plan->outer.axes[0].length >= NORM_FEWEST_COLUMNS;
}

/* A group stays in the L1 cache between its passes. But columns are read in runs of several cache
 * lines for as long as their tiles fit well in the last-level cache. */
static int64_t rows_per_group(const norm_plan *plan, norm_operator op, int64_t lanes) {
    const om_caches *caches = &om_get_tuning()->caches;
    const int64_t row_bytes = plan->row.length * (int64_t)sizeof(float);
    int64_t rows = caches->l1 / (plan->method == NORM_ROWS && !is_softmax(op) ? 2 : 4) / row_bytes;
    if (plan->method == NORM_LONG_ROWS)
        return 1;
    if (plan->method == NORM_SHORT_ROWS)
        rows = om_max(rows & -lanes, lanes);
    if (plan->method == NORM_COLUMNS) {
        rows = om_max(2 * rows, om_min(8 * LINE_FLOATS, caches->last / 16 / row_bytes));
        rows = om_min(rows & -(int64_t)LINE_FLOATS, om_ceil_div(plan->rows, om_call_threads()));
        rows = om_round_up(om_max(rows, 1), LINE_FLOATS);
    }
    return om_min(om_max(rows, 1), om_min(NORM_GROUP_ROWS, plan->outer.axes[0].length));
}

/* The exponentials hide the wait for the next group. The norms do so little arithmetic that
 * prefetching pays only when their data comes from memory. */
static void choose_prefetching(norm_plan *plan, norm_operator op, om_dtype dtype) {
    enum { WITHIN_A_ROW = 2048 };
    const om_caches *caches = &om_get_tuning()->caches;
    const int64_t row_bytes = plan->row.length * om_element_size(dtype);
    const int64_t *steps = plan->outer.axes[0].stride;
    const bool next_group_fits = plan->rows > 1 && row_bytes <= caches->last / 16;
    plan->x_ahead = plan->out_ahead = 0;
    if (2 * plan->rows * row_bytes <= (is_softmax(op) ? caches->l2 / 2 : caches->last / 4))
        return;
    plan->x_ahead = next_group_fits ? plan->group_rows * steps[NORM_X] : WITHIN_A_ROW;
    /* Only these exponentials go straight to `out`. Other passes fetch it for the pass after. */
    if (op == NORM_SOFTMAX && dtype == OM_FLOAT32)
        plan->out_ahead =
            row_bytes <= caches->l1 / 2 ? plan->group_rows * steps[NORM_OUT] : WITHIN_A_ROW;
}

bool om_norm_plan(norm_plan *plan, const norm_problem *problem, const om_tensor *out,
                  const om_tensor *x, int64_t lanes) {
    if (!find_loops(plan, problem, out, x) ||
        !choose_method(plan, problem->op, om_element_size(x->dtype), lanes))
        return false;
    plan->group_rows = plan->rows == 1 ? 1 : rows_per_group(plan, problem->op, lanes);
    choose_prefetching(plan, problem->op, x->dtype);
    const int64_t length = plan->row.length, vector_bytes = lanes * (int64_t)sizeof(float);
    plan->tile_step = plan->packed_offset = plan->scratch_bytes = 0;
    if (plan->method == NORM_SHORT_ROWS || plan->method == NORM_COLUMNS) {
        /* Short rows move four elements at a time. The gap keeps tiles in different cache sets. */
        plan->tile_step = om_round_up(length, 4) * vector_bytes + OM_CACHE_LINE;
        plan->packed_offset = om_ceil_div(plan->group_rows, lanes) * plan->tile_step;
        plan->scratch_bytes = plan->packed_offset;
        if (plan->method == NORM_SHORT_ROWS)
            plan->scratch_bytes += plan->packed_offset + vector_bytes;
    } else if (problem->op == NORM_SOFTMAX && x->dtype != OM_FLOAT32) {
        plan->scratch_bytes =
            plan->group_rows * om_round_up(length, LINE_FLOATS) * (int64_t)sizeof(float);
    }
    return true;
}
