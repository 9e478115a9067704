#include "matmul/costs.h"

#include <math.h>

#include "core/arith.h"
#include "core/method.h"

enum {
    CACHED = 1 << 15,  /* a matrix of more elements is taken not to stay in the L2 cache */
    TINY = 128,        /* multiplications of vectors */
    LEAST_START = 400, /* of the methods after `direct`, with the time to estimate them */
};

const char *const om_matmul_names[][2] = {[MATMUL_FEW_DOTS] = {"few-dots", "few-dots+split"},
                                          [MATMUL_DIRECT] = {"direct", "direct+split"},
                                          [MATMUL_DOTS] = {"dots", "dots+split"},
                                          [MATMUL_SWEEPS] = {"sweeps", "sweeps+split"},
                                          [MATMUL_TILES] = {"tiles", "tiles+split"}};

/* Which of a matrix's rows and columns are dense. */
typedef struct density {
    bool rows, columns;
} density;

/* What the estimates depend on. */
typedef struct shape {
    int64_t rows, depth, columns;
    density a, b, out;
    bool is_16_bit;
} shape;

static density density_of(matmul_matrix matrix, int64_t size) {
    return (density){matrix.column_stride == size, matrix.row_stride == size};
}

static shape shape_of(const matmul_problem *problem) {
    const matmul_product *p = &problem->first;
    const int64_t size = om_element_size(problem->dtype);
    return (shape){problem->rows,
                   p->depth,
                   problem->columns,
                   density_of(p->a, size),
                   density_of(p->b, size),
                   density_of(p->out, size),
                   size == 2};
}

static shape transposed(const shape *s) {
    return (shape){s->columns,
                   s->depth,
                   s->rows,
                   {s->b.columns, s->b.rows},
                   {s->a.columns, s->a.rows},
                   {s->out.columns, s->out.rows},
                   s->is_16_bit};
}

/* `each` is a power of two. */
static double parts(int64_t length, int each) {
    return (double)((length + each - 1) >> __builtin_ctz((unsigned)each));
}

static bool is_large(int64_t rows, int64_t columns) {
    return (double)rows * (double)columns > CACHED;
}

/* Whether going down `b` misses the caches. The CPU prefetches only a few rows by itself. */
static bool has_far_rows(const shape *s, int lanes) {
    return is_large(s->depth, s->columns) && s->columns > 4 * lanes && s->depth > 20;
}

static double copy_cost(density from, int64_t rows, int64_t columns, int lanes) {
    if (from.rows)
        return (double)rows * (4.3 + 1.4 * parts(columns, lanes));
    if (from.columns && rows > 2)
        return 2.1 * lanes * parts(rows, lanes) * parts(columns, lanes);
    return (double)rows * (4.5 + (double)columns);
}

static double store_cost(const shape *s, int lanes) {
    if (s->out.columns && s->rows >= lanes)
        return (s->is_16_bit ? 6.2 : 4.9) * parts(s->rows, lanes) * 4 * parts(s->columns, 4);
    if (!s->out.rows)
        return (double)s->rows * (7.5 + 2.4 * (double)s->columns);
    return (double)s->rows * ((s->columns & (lanes - 1) ? 16 : 7.5) +
                              (s->is_16_bit ? 2.8 : 1.5) * parts(s->columns, lanes));
}

static double cost_of_copying_a(const shape *s, int lanes) {
    return s->is_16_bit || !s->a.rows ? copy_cost(s->a, s->rows, s->depth, lanes) : 0;
}

static double few_dots_cost(const shape *s, int lanes) {
    if (!s->a.rows || !s->b.columns)
        return INFINITY;
    /* It reads only one stream from memory, and a long one again for every sum. */
    const double step = is_large(s->rows + s->columns, s->depth) ? 3 : 1.8;
    const double tail = s->is_16_bit && s->depth & (lanes - 1) ? 11 : 0;
    return 46 + (double)s->rows * (double)s->columns * (10 + tail + step * parts(s->depth, lanes));
}

static double direct_cost(const shape *s, int lanes) {
    const double rows = (double)s->rows, depth = (double)s->depth;
    const double vectors = parts(s->columns, lanes);
    const bool is_deep = s->depth > MATMUL_DIRECT_BLOCK;
    const double blocks = is_deep ? (double)om_ceil_div(s->depth, MATMUL_DIRECT_BLOCK) : 1;
    const int64_t tiles = s->rows / 4 + (s->rows % 4 + 1) / 2;
    double cost = 37 + vectors * (rows * (1.4 * blocks + (vectors > 1 ? 0.33 : 0.45) * depth) +
                                  depth * (double)tiles);
    if (s->columns < lanes)
        cost += 3.1 * rows;
    if (has_far_rows(s, lanes))
        cost += (2 + 0.05 * rows) * depth * vectors;
    /* Only `tiles` prefetches an output that is too large for any cache, under its arithmetic. */
    if (is_large(s->rows, s->columns / 128) && s->depth > 8)
        cost += 2 * rows * vectors;
    if (is_large(s->rows, s->depth) && !s->a.rows)
        cost += 0.3 * rows * depth;
    const bool copies_b = s->is_16_bit || !s->b.rows;
    const bool stores = s->is_16_bit || !s->out.rows || is_deep;
    if (copies_b)
        cost += copy_cost(s->b, s->depth, s->columns, lanes) * (is_deep ? parts(s->rows, 32) : 1);
    if (s->is_16_bit)
        cost += copy_cost(s->a, s->rows, s->depth, lanes) * parts(s->columns, 4 * lanes);
    return cost + (stores ? store_cost(s, lanes) : 0) + (stores || copies_b ? 51 * blocks : 0);
}

static double dots_cost(const shape *s, int lanes) {
    if (s->rows > MATMUL_MAX_STREAMED_ROWS || s->depth < lanes)
        return INFINITY;
    const shape turned = transposed(s);
    const double rows = (double)s->rows, steps = parts(s->depth, lanes);
    const double columns = (double)om_max(s->columns + 1, s->rows == 1 ? 6 : 3);
    /* Every tile reads all of `a`, which is slower once that fills much of the L2 cache. */
    const double per_row = is_large(s->rows, s->depth / 2) ? 0.57 : 0.52;
    const double step = per_row * rows + 0.73 * parts(s->rows, 16);
    const double finish = 3.4 * parts(s->rows, 4) + (s->rows > 16 ? 0.5 * rows : 0);
    double cost =
        280 + cost_of_copying_a(s, lanes) + 2 * rows * steps + columns * (finish + steps * step);
    if (!s->b.columns)
        cost += copy_cost(turned.a, s->columns, s->depth, lanes) +
                (has_far_rows(s, lanes) ? 3 * columns * steps : 0);
    return cost + store_cost(s->rows == 1 ? s : &turned, lanes);
}

static double sweeps_cost(const shape *s, int lanes, int least_columns) {
    if (s->rows > MATMUL_MAX_STREAMED_ROWS || s->depth == 0 || !s->b.rows ||
        s->columns < least_columns)
        return INFINITY;
    const int streams = s->rows > 8 ? 16 : 8, width = s->rows > 2 ? 2 : 4;
    const double rows = (double)s->rows, depth = streams * parts(s->depth, streams);
    return 320 + cost_of_copying_a(s, lanes) + store_cost(s, lanes) + depth * (5 + 0.6 * rows) +
           width * parts(s->columns, width * lanes) * (14 + 5 * rows + depth * (0.55 * rows + 0.7));
}

/* The vectors that would take as long at full speed. A tile of one vector waits for its
 * additions. */
static double tiled_vectors(int64_t columns, int lanes) {
    return columns <= lanes ? 1.4 : parts(columns, lanes);
}

/* A dot product takes a third longer than a tile does, and very few take no less than three. */
static double vectors_with_rest(int64_t columns, int64_t rest, int lanes) {
    return tiled_vectors(columns - rest, lanes) +
           (rest > 0 ? 1.35 * (double)om_max(rest, om_min(lanes / 2, 3)) / lanes : 0);
}

static int64_t rest_of(const shape *s, int lanes) {
    const int64_t left = s->columns & (lanes - 1);
    /* Each dot product ends with a sum across lanes, which must be a small part of its work. */
    const bool pays = s->columns > left && s->a.rows && s->depth >= 2 * lanes * (2 * left + 3) &&
                      s->depth < 2 * MATMUL_TILE_PIECE &&
                      vectors_with_rest(s->columns, left, lanes) < tiled_vectors(s->columns, lanes);
    return pays ? left : 0;
}

static double tiles_cost(const shape *s, const matmul_plan *plan) {
    const int lanes = plan->copies->lanes;
    const double rows = (double)om_tiled_rows(s->rows, plan->tiles->rows, plan->tiles->short_rows);
    const double depth = (double)s->depth, blocks = (double)om_ceil_div(s->depth, MATMUL_CHAIN);
    const double vectors = vectors_with_rest(s->columns, rest_of(s, lanes), lanes);
    const double from_memory = s->is_16_bit ? 0.45 : 0.9;
    double cost = 290 + rows * (vectors * (0.52 * depth + 2.9 * blocks) + 7.5 * blocks);
    double packing = 1.3 * copy_cost(s->b, s->depth, s->columns, lanes);
    if (is_large(s->depth, s->columns))
        packing += 3.5 * from_memory * depth * vectors;
    double reading = cost_of_copying_a(s, lanes);
    if (is_large(s->rows, s->depth))
        reading += (s->a.rows ? 1 : 3) * from_memory * rows * depth / lanes;
    /* Both are repeated if there are several passes. */
    cost += packing * (1 + rows / 4096) + reading * (1 + (double)s->columns / 512);
    return cost + (s->is_16_bit || !s->out.rows ? store_cost(s, lanes) : 0);
}

typedef struct contest {
    matmul_choice best;
    double cost;
} contest;

static inline void enter(contest *so_far, matmul_method method, bool transposes, double cost) {
    if (om_method_forced(om_matmul_names[method][0]) && cost < INFINITY)
        cost = -1 / cost; /* below all others, with its orientations still in order */
    if (cost < so_far->cost)
        *so_far = (contest){{method, transposes, 0}, cost};
}

matmul_choice om_matmul_choose(const matmul_problem *problem, const matmul_plan *plan) {
    const int lanes = plan->copies->lanes;
    const shape straight = shape_of(problem), turned = transposed(&straight);
    const bool is_tall = straight.rows > straight.columns, may_stop = !om_any_method_forced();
    /* The smallest calls would take longer to estimate than a better method could save. */
    const int64_t longest = om_max(om_max(straight.rows, straight.columns), straight.depth);
    if (may_stop && problem->products == 1 && longest <= 4 * lanes &&
        straight.rows * straight.columns * straight.depth <= TINY * lanes) {
        const bool by_dots =
            straight.a.rows && straight.b.columns && straight.rows * straight.columns <= lanes;
        return (matmul_choice){.method = by_dots ? MATMUL_FEW_DOTS : MATMUL_DIRECT,
                               .transposes = is_tall && straight.out.columns && straight.a.columns};
    }
    contest c = {.cost = INFINITY};
    enter(&c, MATMUL_FEW_DOTS, false, few_dots_cost(&straight, lanes));
    enter(&c, MATMUL_DIRECT, false, direct_cost(&straight, lanes));
    if (is_tall || !straight.b.rows || !straight.out.rows)
        enter(&c, MATMUL_DIRECT, true, direct_cost(&turned, lanes));
    if (may_stop && c.cost < LEAST_START)
        return c.best;
    const shape *flat = is_tall ? &turned : &straight;
    enter(&c, MATMUL_DOTS, is_tall, dots_cost(flat, lanes));
    enter(&c, MATMUL_SWEEPS, is_tall, sweeps_cost(flat, lanes, plan->sweeps->columns));
    if (may_stop && flat->rows <= 2) /* half of every tile would be wasted */
        return c.best;
    enter(&c, MATMUL_TILES, false, tiles_cost(&straight, plan));
    enter(&c, MATMUL_TILES, true, tiles_cost(&turned, plan));
    if (c.best.method == MATMUL_TILES)
        c.best.rest = rest_of(c.best.transposes ? &turned : &straight, lanes);
    return c.best;
}
