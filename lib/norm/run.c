#include "norm/run.h"

#include <string.h>

#include "core/arith.h"
#include "core/dispatch.h"
#include "core/method.h"
#include "core/parallel.h"
#include "core/seek.h"
#include "core/status.h"
#include "cpu/tuning.h"
#include "norm/pieces.h"
#include "norm/plan.h"
#include "norm/weights.h"
#include "transpose/staging.h"

OM_DISPATCH_TABLE(norm_pass_kernels, om_norm_pass_kernels);
OM_DISPATCH_TABLE(norm_operator_kernels, om_norm_operator_kernels);
OM_DISPATCH_TABLE(norm_tile_kernels, om_norm_tile_kernels);

typedef struct norm_job {
    const norm_problem *problem;
    om_isa isa;
    bool is_copied;
    norm_plan plan;
    char *out;
    const char *x;
    norm_weight_store weights;
} norm_job;

/* All but the addresses and counts, which differ from group to group. */
static norm_group start_group(const norm_job *job, om_dtype dtype) {
    norm_group group;
    group.row_length = job->plan.row.length;
    group.dtype = dtype;
    group.eps = job->problem->eps;
    group.sweep = om_norm_pass_kernels[job->isa]->sweep[OM_FLOAT_INDEX(dtype)];
    group.sweep_in_pieces = job->plan.method == NORM_LONG_ROWS ? om_norm_sweep_in_pieces : NULL;
    group.lines.weights = job->weights.ready;
    return group;
}

static void run_directly(const norm_job *job, char *out, const char *x, int64_t rows, char *scratch,
                         norm_statistics *statistics) {
    const norm_plan *plan = &job->plan;
    const om_axis *across = &plan->outer.axes[0];
    norm_group group = start_group(job, job->problem->x->dtype);
    norm_lines *lines = &group.lines;
    group.rows = lines->count = rows;
    lines->length = plan->row.length;
    lines->interleaved = false;
    lines->out = lines->kept = out;
    lines->x = x;
    lines->out_step = lines->kept_step = across->stride[NORM_OUT];
    lines->x_step = across->stride[NORM_X];
    if (plan->scratch_bytes) {
        lines->kept = scratch;
        lines->kept_step = om_round_up(lines->length * (int64_t)sizeof(float), OM_CACHE_LINE);
    }
    lines->x_ahead = plan->x_ahead;
    lines->out_ahead = plan->out_ahead;
    om_norm_operator_kernels[job->isa]->apply[job->problem->op](&group, statistics);
}

static void run_in_tiles(const norm_job *job, char *out, const char *x, int64_t rows, char *scratch,
                         norm_statistics *statistics) {
    const norm_plan *plan = &job->plan;
    const norm_tile_kernels *kernels = om_norm_tile_kernels[job->isa];
    const bool side_by_side = plan->method == NORM_COLUMNS;
    const om_axis *stepped = side_by_side ? &plan->row : &plan->outer.axes[0];
    norm_tiles tiles = {.tiles = scratch,
                        .tile_step = plan->tile_step,
                        .rows = rows,
                        .length = plan->row.length,
                        .step = stepped->stride[NORM_X],
                        .dtype = job->problem->x->dtype,
                        .packed = (float *)(scratch + plan->packed_offset)};
    kernels->gather[side_by_side](&tiles, x);

    norm_group group = start_group(job, OM_FLOAT32);
    norm_lines *lines = &group.lines;
    lines->count = om_ceil_div(rows, kernels->lanes);
    group.rows = lines->count * kernels->lanes;
    lines->length = plan->row.length * kernels->lanes;
    lines->interleaved = true;
    lines->x = lines->out = lines->kept = scratch;
    lines->x_step = lines->out_step = lines->kept_step = plan->tile_step;
    lines->x_ahead = lines->out_ahead = 0;
    om_norm_operator_kernels[job->isa]->apply[job->problem->op](&group, statistics);

    tiles.step = stepped->stride[NORM_OUT];
    kernels->scatter[side_by_side](&tiles, out);
}

static void write_statistic(const norm_job *job, const om_tensor *tensor, int operand,
                            const int64_t *offsets, const float *values, int64_t rows) {
    const int64_t step = job->plan.outer.axes[0].stride[operand];
    const int64_t run = step == om_element_size(tensor->dtype) ? rows : 1;
    char *to = (char *)tensor->data + offsets[operand];
    for (int64_t row = 0; row < rows; row += run)
        om_norm_tile_kernels[job->isa]->narrow(to + row * step, values + row, run, tensor->dtype);
}

static bool run_groups(const void *context, int64_t begin, int64_t end, char *scratch) {
    const norm_job *job = context;
    const norm_plan *plan = &job->plan;
    const norm_problem *problem = job->problem;
    norm_statistics statistics;
    const int64_t end_row = om_min(end * plan->group_rows, plan->rows);
    for (int64_t row = begin * plan->group_rows, rows; row < end_row; row += rows) {
        int64_t at[NORM_OPERANDS];
        const int64_t left = om_layout_seek(&plan->outer, 0, row, NORM_OPERANDS, at);
        rows = om_min(plan->group_rows, om_min(left, end_row - row));
        (plan->tile_step ? run_in_tiles : run_directly)(
            job, job->out + at[NORM_OUT], job->x + at[NORM_X], rows, scratch, &statistics);
        if (problem->mean)
            write_statistic(job, problem->mean, NORM_MEAN, at, statistics.sum, rows);
        if (problem->rstd)
            write_statistic(job, problem->rstd, NORM_RSTD, at, statistics.scale, rows);
    }
    return true;
}

static bool plan_job(void *context, const om_tensor *out, const om_tensor *x) {
    norm_job *job = context;
    return om_norm_plan(&job->plan, job->problem, out, x, om_norm_tile_kernels[job->isa]->lanes);
}

/* In groups. A few long rows are taken one by one, and the threads share the pieces of each. */
static int64_t grain_of(const norm_plan *plan) {
    if (plan->rows == 1 || (plan->method == NORM_LONG_ROWS && plan->rows < 4 * om_call_threads() &&
                            plan->rows % om_call_threads() != 0 &&
                            plan->row.length >= 2 * om_grain(OM_GRAIN_NORM_ELEMENTS)))
        return plan->rows;
    return om_ceil_div(om_grain(OM_GRAIN_NORM_ELEMENTS), plan->group_rows * plan->row.length);
}

static om_status run_job(void *context, void *out, const void *x) {
    static const char *const names[][2] = {[NORM_ROWS] = {"rows", "rows+copied"},
                                           [NORM_LONG_ROWS] = {"long-rows", "long-rows+copied"},
                                           [NORM_SHORT_ROWS] = {"short-rows", "short-rows+copied"},
                                           [NORM_COLUMNS] = {"columns", "columns+copied"}};
    norm_job *job = context;
    const norm_plan *plan = &job->plan;
    const norm_tile_kernels *kernels = om_norm_tile_kernels[job->isa];
    OM_TRY(om_use_method(names[plan->method][job->is_copied]));
    job->out = out;
    job->x = x;
    OM_TRY(om_norm_prepare_weights(&job->weights, job->problem, plan, kernels));
    const bool done =
        om_parallel_for_with_scratch(om_ceil_div(plan->rows, plan->group_rows), grain_of(plan),
                                     plan->scratch_bytes, run_groups, job);
    om_scratch_give(job->weights.scratch);
    return done ? OM_OK : OM_FAIL(OM_ERROR_MEMORY, "there is no memory for a float32 copy of rows");
}

om_status om_norm_run(const norm_problem *problem) {
    norm_job job; /* not cleared, as that would be most of a tiny call's time */
    job.problem = problem;
    OM_TRY(om_get_isa(&job.isa));
    job.is_copied = !plan_job(&job, problem->out, problem->x);
    if (!job.is_copied)
        return run_job(&job, problem->out->data, problem->x->data);
    return om_run_staged(&(om_staged_operator){plan_job, run_job}, &job, problem->out, problem->x,
                         problem->end_axis - 1);
}
