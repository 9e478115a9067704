#include "matmul/plan.h"

#include "core/arith.h"
#include "core/dispatch.h"
#include "matmul/costs.h"

OM_DISPATCH_TABLE(matmul_copy_kernels, om_matmul_copy_kernels);
OM_DISPATCH_TABLE(matmul_direct_kernels, om_matmul_direct_kernels);
OM_DISPATCH_TABLE(matmul_tile_kernels, om_matmul_tile_kernels);
OM_DISPATCH_TABLE(matmul_stream_kernels, om_matmul_dot_kernels);
OM_DISPATCH_TABLE(matmul_stream_kernels, om_matmul_sweep_kernels);

enum {
    /* A sum is split into pieces for threads if the output is too small to share out. */
    MAX_PIECES = 64,
    SWEEP_PIECE = 128, /* the least depth of any piece */
    MAX_PIECE_SUMS = 1 << 20,
};

/* Sweeps of few rows wait for memory, and are slow on short parts of the rows of `b`. So threads
 * should share its depth, unless the rows are long. */
static bool sweeps_share_depth(const matmul_problem *problem) {
    const int64_t columns = problem->columns, size = om_element_size(problem->dtype);
    return problem->rows <= 2 * size && columns >= 128 && columns * size <= 8192 &&
           problem->first.depth >= (1 << 16) / columns;
}

static int64_t choose_piece(const matmul_plan *plan, const matmul_problem *problem) {
    const int64_t depth = problem->first.depth;
    if (problem->products > 1 || depth < 2 * SWEEP_PIECE)
        return 0;
    const bool by_dots = plan->method == MATMUL_DOTS || plan->method == MATMUL_FEW_DOTS;
    const bool by_sweeps = plan->method == MATMUL_SWEEPS;
    int64_t pieces = depth / (by_dots ? 4 * MATMUL_TILE_PIECE : MATMUL_TILE_PIECE);
    if (by_sweeps && sweeps_share_depth(problem))
        pieces = om_max(2, depth / (4 * SWEEP_PIECE));
    const int64_t sums = problem->rows * om_round_up(problem->columns, plan->copies->lanes);
    pieces = om_min(om_min(pieces, MAX_PIECES), MAX_PIECE_SUMS / sums);
    pieces -= pieces % 2; /* so that two threads get equal shares */
    if (pieces == 0)
        return 0;
    /* An odd multiple of 8 leaves no rows over after the 8 streams of a sweep. */
    return om_round_up(om_ceil_div(depth, pieces), 8) | (by_sweeps ? 8 : 0);
}

matmul_plan om_matmul_plan(matmul_problem *problem, om_isa isa) {
    matmul_plan plan = {.copies = om_matmul_copy_kernels[isa],
                        .direct = om_matmul_direct_kernels[isa],
                        .tiles = om_matmul_tile_kernels[isa],
                        .dots = om_matmul_dot_kernels[isa],
                        .sweeps = om_matmul_sweep_kernels[isa]};
    const matmul_choice choice = om_matmul_choose(problem, &plan);
    if (choice.transposes)
        om_matmul_transpose(problem);
    plan.method = choice.method;
    plan.rest = choice.rest;
    problem->columns -= plan.rest;
    plan.piece = choose_piece(&plan, problem);
    const int64_t depth = plan.piece > 0 ? plan.piece : om_max(problem->first.depth, 1);
    plan.block =
        om_even_part(depth, plan.method == MATMUL_DIRECT ? MATMUL_DIRECT_BLOCK : MATMUL_CHAIN, 8);
    plan.name = plan.rest > 0 ? "tiles+dots" : om_matmul_names[plan.method][plan.piece > 0];
    return plan;
}
