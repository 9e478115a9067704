#include "matmul/run.h"

#include "core/arith.h"
#include "core/method.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "core/status.h"
#include "cpu/tuning.h"
#include "matmul/direct.h"
#include "matmul/streams.h"
#include "matmul/tiles.h"

static bool multiply(const matmul_problem *problem, const matmul_plan *plan) {
    if (plan->method == MATMUL_TILES)
        return om_matmul_by_tiles(problem, plan);
    if (plan->method == MATMUL_DOTS || plan->method == MATMUL_SWEEPS)
        return om_matmul_by_streams(problem, plan);
    return om_matmul_directly(problem, plan);
}

/* The results of the pieces of a split sum: one row-major float32 matrix after another. */
typedef struct pieces {
    const matmul_problem *problem;
    const matmul_plan *plan;
    float *sums;
    int64_t count, stride;
} pieces;

static void add_pieces(void *context, int64_t begin, int64_t end) {
    const pieces *split = context;
    const matmul_problem *problem = split->problem;
    float *restrict sums = split->sums + begin * split->stride;
    for (int64_t piece = 1; piece < split->count; piece++) {
        const float *restrict added = split->sums + (piece * problem->rows + begin) * split->stride;
        for (int64_t at = 0; at < (end - begin) * split->stride; at += split->stride)
            for (int64_t c = 0; c < problem->columns; c++)
                sums[at + c] += added[at + c];
    }
    const matmul_matrix out = om_matrix_from(problem->first.out, begin, 0);
    const matmul_matrix bias = om_matrix_from(problem->first.bias, begin, 0);
    split->plan->copies->store(&out, &bias, sums, split->stride, end - begin, problem->columns,
                               problem->out_dtype);
}

/* Treats the pieces of one deep product as a batch of products, and then adds them in order. */
static bool multiply_in_pieces(const matmul_problem *problem, const matmul_plan *plan) {
    const matmul_product *whole = &problem->first;
    pieces split = {.problem = problem,
                    .plan = plan,
                    .count = om_ceil_div(whole->depth, plan->piece),
                    .stride = om_round_up(problem->columns, plan->copies->lanes)};
    const int64_t row_bytes = split.stride * (int64_t)sizeof(float);
    const om_scratch scratch = om_scratch_take(split.count * problem->rows * row_bytes);
    if (!scratch.memory)
        return false;
    split.sums = (float *)scratch.memory;

    matmul_problem parts = *problem;
    parts.out_dtype = OM_FLOAT32;
    parts.products = split.count;
    parts.first.out = (matmul_matrix){scratch.memory, row_bytes, sizeof(float)};
    parts.first.bias = (matmul_matrix){0};
    parts.first.depth = plan->piece;
    parts.last_depth = whole->depth - (split.count - 1) * plan->piece;
    om_layout_append(&parts.batch, &(om_axis){split.count,
                                              {[MATMUL_OUT] = problem->rows * row_bytes,
                                               [MATMUL_A] = plan->piece * whole->a.column_stride,
                                               [MATMUL_B] = plan->piece * whole->b.row_stride}});
    const bool done = multiply(&parts, plan);
    if (done)
        om_parallel_for(problem->rows,
                        om_ceil_div(om_grain(OM_GRAIN_MATMUL_PRODUCTS), split.count * row_bytes),
                        add_pieces, &split);
    om_scratch_give(scratch);
    return done;
}

om_status om_matmul_run(matmul_problem *problem, om_isa isa) {
    const matmul_plan plan = om_matmul_plan(problem, isa);
    OM_TRY(om_use_method(plan.name));
    if (!(plan.piece > 0 ? multiply_in_pieces(problem, &plan) : multiply(problem, &plan)))
        return OM_FAIL(OM_ERROR_MEMORY, "matmul ran out of memory for its scratch");
    return OM_OK;
}
