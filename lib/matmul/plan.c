#include "matmul/plan.h"

#include "core/arith.h"
#include "core/dispatch.h"
#include "core/method.h"

OM_DISPATCH_TABLE(matmul_copy_kernels, om_matmul_copy_kernels);
OM_DISPATCH_TABLE(matmul_small_kernels, om_matmul_small_kernels);
OM_DISPATCH_TABLE(matmul_tile_kernels, om_matmul_tile_kernels);
OM_DISPATCH_TABLE(matmul_stream_kernels, om_matmul_dot_kernels);
OM_DISPATCH_TABLE(matmul_stream_kernels, om_matmul_sweep_kernels);

enum {
    /* A sum is split into pieces for threads if the output is too small to share out. */
    MAX_PIECES = 64,
    MAX_PIECE_SUMS = 1 << 20,
};

/* Cycles to copy a vector's worth of a matrix to or from row-major scratch. */
static double copy_cost(matmul_matrix matrix, int64_t size, double turned, int lanes) {
    return matrix.column_stride == size ? 1.25 : matrix.row_stride == size ? turned : 2.0 * lanes;
}

/* Roughly the cycles that `tiles` takes, times the number of lanes. */
static double tile_cost(const matmul_plan *plan, om_dtype dtype, int64_t rows, int64_t columns,
                        int64_t depth, matmul_matrix out, matmul_matrix a, matmul_matrix b) {
    const int lanes = plan->copies->lanes;
    const int64_t size = om_element_size(dtype);
    const double m = (double)rows, n = (double)columns, k = (double)depth;
    const int64_t padded = (columns + lanes - 1) & -lanes;
    /* A last tile that is one vector wide waits for its additions. */
    const double width =
        (double)padded + (padded % plan->tiles->columns == lanes ? lanes / 3.0 : 0);
    double cost =
        (double)om_tiled_rows(rows, plan->tiles->rows, plan->tiles->short_rows) * width * k / 2;
    cost += (double)padded * k * copy_cost(b, size, 2.5, lanes) * (1 + m / 1024);
    if (!om_has_float_rows(a, dtype))
        cost += m * k * copy_cost(a, size, 2.5, lanes) * (1 + n / 512);
    if (!om_has_float_rows(out, dtype))
        cost += m * n * copy_cost(out, size, 4, lanes);
    return cost;
}

static void orient_tiles(const matmul_plan *plan, matmul_problem *problem) {
    const matmul_product *p = &problem->first;
    const double straight = tile_cost(plan, problem->dtype, problem->rows, problem->columns,
                                      p->depth, p->out, p->a, p->b);
    const double transposed = tile_cost(plan, problem->dtype, problem->columns, problem->rows,
                                        p->depth, om_matrix_transposed(p->out),
                                        om_matrix_transposed(p->b), om_matrix_transposed(p->a));
    if (transposed < straight)
        om_matmul_transpose(problem);
}

static bool is_small(const matmul_problem *problem, int lanes) {
    const int64_t depth = problem->first.depth;
    if (om_max(om_max(problem->rows, problem->columns), depth) > MATMUL_SMALL_SIDE)
        return false;
    const int64_t products =
        om_round_up(problem->rows, 4) * ((problem->columns + lanes - 1) & -lanes) * depth;
    return om_any_method_forced() ? om_method_forced("small") : products <= 512 * lanes;
}

/* The method for `few` rows times a `b` of `many` columns. */
static matmul_method choose_method(const matmul_problem *problem, int64_t few, int64_t many,
                                   matmul_matrix b, int lanes) {
    const int64_t size = om_element_size(problem->dtype), depth = problem->first.depth;
    if (few > MATMUL_MAX_STREAMED_ROWS || depth == 0)
        return MATMUL_TILES;
    /* Each dot product ends with a sum across lanes, and each sweep has a cost to start it. */
    const bool dots_pay = few <= 14 && (depth >= lanes * (2 * few + 3) || many <= 2);
    const bool sweeps_pay = few <= 3 || (few <= (size == 4 ? 16 : 12) && many >= 2 * lanes * few);
    if (b.row_stride == size && !om_method_forced("sweeps") &&
        om_prefer_method("dots", "tiles", dots_pay))
        return MATMUL_DOTS;
    if (b.column_stride == size && om_prefer_method("sweeps", "tiles", sweeps_pay))
        return MATMUL_SWEEPS;
    return MATMUL_TILES;
}

static int64_t choose_piece(const matmul_plan *plan, const matmul_problem *problem) {
    /* Sweeps are fastest on whole rows of `b`, so threads share its depth sooner. */
    const bool is_wide = problem->columns >= 512;
    const int64_t least =
        plan->method == MATMUL_TILES
            ? 16 * MATMUL_CHAIN
            : plan->streams->block * (plan->method == MATMUL_SWEEPS && is_wide ? 1 : 8);
    const int64_t depth = problem->first.depth;
    if (depth < 2 * least || problem->products > 1)
        return 0;
    const int64_t sums = problem->rows * om_round_up(problem->columns, plan->copies->lanes);
    const int64_t pieces = om_min(om_min(depth / least, MAX_PIECES), MAX_PIECE_SUMS / sums);
    return pieces < 2 ? 0 : om_round_up(om_ceil_div(depth, pieces), MATMUL_CHAIN);
}

matmul_plan om_matmul_plan(matmul_problem *problem, om_isa isa) {
    static const char *const names[][2] = {[MATMUL_TILES] = {"tiles", "tiles+split"},
                                           [MATMUL_DOTS] = {"dots", "dots+split"},
                                           [MATMUL_SWEEPS] = {"sweeps", "sweeps+split"}};
    matmul_plan plan = {.copies = om_matmul_copy_kernels[isa],
                        .tiles = om_matmul_tile_kernels[isa]};
    if (is_small(problem, plan.copies->lanes)) {
        if (problem->first.out.row_stride == om_element_size(problem->dtype) &&
            problem->rows > problem->columns)
            om_matmul_transpose(problem);
        return (matmul_plan){
            .method = MATMUL_SMALL, .name = "small", .small = om_matmul_small_kernels[isa]};
    }
    const bool is_tall = problem->rows > problem->columns;
    plan.method = choose_method(
        problem, om_min(problem->rows, problem->columns), om_max(problem->rows, problem->columns),
        is_tall ? om_matrix_transposed(problem->first.a) : problem->first.b, plan.copies->lanes);
    if (plan.method == MATMUL_TILES)
        orient_tiles(&plan, problem);
    else if (is_tall)
        om_matmul_transpose(problem);
    plan.streams =
        (plan.method == MATMUL_DOTS ? om_matmul_dot_kernels : om_matmul_sweep_kernels)[isa];
    plan.piece = choose_piece(&plan, problem);
    plan.name = names[plan.method][plan.piece > 0];
    return plan;
}
