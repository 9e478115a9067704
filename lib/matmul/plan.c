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
    TILE_PIECE = 16 * MATMUL_CHAIN, /* the least depth of a piece */
    /* With more sums or more vectors to multiply, it pays to load each factor only once. */
    MAX_FEW_DOTS = 9,
    FEW_DOTS_VECTORS = 128,
};

/* Each dot product ends with a sum across lanes, which must be a small part of its work. */
static bool is_deep_enough_for_dots(int64_t rows, int64_t depth, int lanes) {
    return depth >= lanes * (2 * rows + 3);
}

/* Cycles to copy a vector's worth of a matrix to or from row-major scratch. */
static double copy_cost(matmul_matrix matrix, int64_t size, double dense_rows, double dense_columns,
                        int lanes) {
    return matrix.column_stride == size ? dense_rows
           : matrix.row_stride == size  ? dense_columns
                                        : 8 + 2.0 * lanes;
}

/* The number of columns that would take as long at full speed. A last tile that is one vector wide
 * waits for its additions. */
static double tiled_columns(const matmul_plan *plan, int64_t columns) {
    const int lanes = plan->copies->lanes;
    const int64_t padded = (columns + lanes - 1) & -lanes;
    return (double)padded + (padded % plan->tiles->columns == lanes ? lanes / 3.0 : 0);
}

typedef struct estimate {
    double cost; /* roughly the cycles, times the number of lanes */
    int64_t rest;
} estimate;

static estimate estimate_tiles(const matmul_plan *plan, const matmul_product *p, int64_t rows,
                               int64_t columns, om_dtype dtype) {
    const int lanes = plan->copies->lanes;
    const int64_t size = om_element_size(dtype), left = columns & (lanes - 1);
    const double m = (double)rows, n = (double)columns, k = (double)p->depth;
    /* A dot product takes a third longer than a tile does, and one to three take about as long. */
    const double padded = tiled_columns(plan, columns);
    const double with_dots = tiled_columns(plan, columns - left) + 1.35 * (double)om_max(left, 3);
    const bool has_rest = with_dots < padded && columns > left && p->a.column_stride == size &&
                          is_deep_enough_for_dots(left, p->depth / 2, lanes) &&
                          p->depth < 2 * TILE_PIECE;
    const int64_t height = om_tiled_rows(rows, plan->tiles->rows, plan->tiles->short_rows);
    double cost = (double)height * (has_rest ? with_dots : padded) * k / 2;
    /* Panels go to the L2 cache, and dense rows of `a` and of the output only to the L1 cache. */
    cost += padded * k * copy_cost(p->b, size, 5.5, 6, lanes) * (1 + m / 4096);
    if (!om_has_float_rows(p->a, dtype))
        cost += m * k * copy_cost(p->a, size, 1.25, size == 4 ? 2.5 : 6, lanes) * (1 + n / 512);
    if (!om_has_float_rows(p->out, dtype))
        cost += m * padded * copy_cost(p->out, size, 1.5, 9, lanes);
    return (estimate){cost, has_rest ? left : 0};
}

static void plan_tiles(matmul_plan *plan, matmul_problem *problem) {
    const matmul_product other = om_product_transposed(problem->first);
    const estimate straight =
        estimate_tiles(plan, &problem->first, problem->rows, problem->columns, problem->dtype);
    const estimate transposed =
        estimate_tiles(plan, &other, problem->columns, problem->rows, problem->dtype);
    const bool transposes = transposed.cost < straight.cost;
    if (transposes)
        om_matmul_transpose(problem);
    plan->rest = transposes ? transposed.rest : straight.rest;
    problem->columns -= plan->rest;
}

static bool is_small(const matmul_problem *problem, int lanes) {
    const int64_t depth = problem->first.depth;
    if (om_max(om_max(problem->rows, problem->columns), depth) > MATMUL_SMALL_SIDE)
        return false;
    const int64_t products =
        om_round_up(problem->rows, 4) * ((problem->columns + lanes - 1) & -lanes) * depth;
    return om_any_method_forced() ? om_method_forced("small") : products <= 512 * lanes;
}

/* Whether the output is so small that copying the factors would cost more than their products. */
static bool is_few_dots(const matmul_problem *problem, int lanes) {
    const matmul_product *p = &problem->first;
    const int64_t size = om_element_size(problem->dtype);
    if (p->a.column_stride != size || p->b.row_stride != size || p->depth > MATMUL_CHAIN * lanes)
        return false;
    const int64_t sums = problem->rows * problem->columns;
    if (om_any_method_forced())
        return om_method_forced("few-dots");
    return sums <= om_min(MAX_FEW_DOTS, 2 * p->depth) &&
           sums * p->depth <= FEW_DOTS_VECTORS * lanes;
}

/* The method for `few` rows times a `b` of `many` columns. */
static matmul_method choose_method(const matmul_problem *problem, int64_t few, int64_t many,
                                   matmul_matrix b, int lanes) {
    const int64_t size = om_element_size(problem->dtype), depth = problem->first.depth;
    if (few > MATMUL_MAX_STREAMED_ROWS || depth == 0)
        return MATMUL_TILES;
    const bool dots_pay =
        (few <= 5 && depth > few + 2) || many <= 2 ||
        (few <= (size == 4 ? 12 : 15) && is_deep_enough_for_dots(few, depth, lanes));
    const bool sweeps_pay =
        depth > 2 && (few <= 3 || ((size == 4 || few <= 15) && many >= 2 * lanes * few));
    if (b.row_stride == size && !om_method_forced("sweeps") &&
        om_prefer_method("dots", "tiles", dots_pay))
        return MATMUL_DOTS;
    if (b.column_stride == size && om_prefer_method("sweeps", "tiles", sweeps_pay))
        return MATMUL_SWEEPS;
    return MATMUL_TILES;
}

static int64_t choose_piece(const matmul_plan *plan, const matmul_problem *problem) {
    /* Sweeps are fastest on whole rows of `b`, so threads share its depth sooner. */
    const int64_t least = plan->method == MATMUL_DOTS ? 4 * TILE_PIECE
                          : plan->method == MATMUL_SWEEPS && problem->columns >= 512 ? MATMUL_CHAIN
                                                                                     : TILE_PIECE;
    const int64_t depth = problem->first.depth;
    if (depth < 2 * least || problem->products > 1)
        return 0;
    const int64_t sums = problem->rows * om_round_up(problem->columns, plan->copies->lanes);
    const int64_t pieces = om_min(om_min(depth / least, MAX_PIECES), MAX_PIECE_SUMS / sums);
    return pieces < 2 ? 0 : om_round_up(om_ceil_div(depth, pieces), 48);
}

matmul_plan om_matmul_plan(matmul_problem *problem, om_isa isa) {
    static const char *const names[][2] = {[MATMUL_TILES] = {"tiles", "tiles+split"},
                                           [MATMUL_DOTS] = {"dots", "dots+split"},
                                           [MATMUL_SWEEPS] = {"sweeps", "sweeps+split"}};
    matmul_plan plan = {.copies = om_matmul_copy_kernels[isa],
                        .tiles = om_matmul_tile_kernels[isa]};
    const matmul_small_kernels *small = om_matmul_small_kernels[isa];
    if (is_few_dots(problem, plan.copies->lanes))
        return (matmul_plan){.method = MATMUL_SMALL, .name = "few-dots", .small = small->dots};
    if (is_small(problem, plan.copies->lanes)) {
        if (problem->first.out.row_stride == om_element_size(problem->dtype) &&
            problem->rows > problem->columns)
            om_matmul_transpose(problem);
        return (matmul_plan){.method = MATMUL_SMALL, .name = "small", .small = small->multiply};
    }
    const bool is_tall = problem->rows > problem->columns;
    plan.method = choose_method(
        problem, om_min(problem->rows, problem->columns), om_max(problem->rows, problem->columns),
        is_tall ? om_matrix_transposed(problem->first.a) : problem->first.b, plan.copies->lanes);
    if (plan.method == MATMUL_TILES)
        plan_tiles(&plan, problem);
    else if (is_tall)
        om_matmul_transpose(problem);
    plan.streams =
        (plan.method == MATMUL_SWEEPS ? om_matmul_sweep_kernels : om_matmul_dot_kernels)[isa];
    plan.piece = choose_piece(&plan, problem);
    /* A block is whole steps of a tile, or a whole number of rows for each stream of a sweep. */
    const int64_t depth = plan.piece > 0 ? plan.piece : om_max(problem->first.depth, 1);
    plan.block = om_even_part(depth, MATMUL_CHAIN, plan.method == MATMUL_SWEEPS ? 24 : 8);
    plan.name = plan.rest > 0 ? "tiles+dots" : names[plan.method][plan.piece > 0];
    return plan;
}
