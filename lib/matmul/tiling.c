#include "matmul/tiling.h"

#include <math.h>

#include "core/arith.h"
#include "cpu/caches.h"

enum {
    MAX_HEIGHT = 32 * MATMUL_GROUP, /* of a pass whose totals are kept for the next */
    NARROW = 96,                    /* a band that is narrower reads `a` too often */
};

static int64_t common_factor(int64_t x, int64_t y) {
    return y == 0 ? x : common_factor(y, x % y);
}

/* Threads that share a band each pack it, and threads with bands of their own each read all of `a`,
 * and may get unequal numbers of vectors. This weighs those costs, per step along the depth. */
static int64_t count_bands(const matmul_problem *problem, int64_t vectors, int64_t least, int lanes,
                           int64_t threads) {
    const double rows = (double)problem->rows;
    const double per_row = (om_has_float_rows(problem->first.a, problem->dtype) ? 1 : 2.5) / lanes;
    double lowest = INFINITY;
    int64_t best = least;
    for (int64_t bands = least; bands < least + threads && 2 * bands <= vectors; bands++) {
        const int64_t groups = common_factor(bands, threads); /* of threads, with the same bands */
        const int64_t packed =
            om_ceil_div(bands + threads - groups, threads) * om_ceil_div(vectors, bands);
        const double cost =
            0.52 * rows * (double)(om_ceil_div(vectors, groups) * groups) / (double)threads +
            6 * (double)packed + per_row * rows * (double)bands / (double)threads;
        if (cost < lowest)
            lowest = cost, best = bands;
    }
    return best;
}

/* The first band is the widest. */
static int64_t band_start(const matmul_tiling *tiling, int64_t columns, int64_t band) {
    const int64_t steps = om_ceil_div(columns, tiling->step);
    const int64_t each = steps / tiling->bands, left = steps % tiling->bands;
    return om_min(columns, (band * each + om_ceil_div(band * left, tiling->bands)) * tiling->step);
}

matmul_tiling om_matmul_tiling(const matmul_problem *problem, const matmul_plan *plan,
                               int threads) {
    const int64_t panel = plan->tiles->columns, block = plan->block;
    const int64_t rows = problem->rows, columns = problem->columns;
    const int64_t depth = om_max(problem->first.depth, 1);
    const om_caches *caches = om_cache_sizes();
    matmul_tiling tiling;

    /* One block of panels shares the L2 cache with the next, and with `a` and the totals. */
    const int64_t room = caches->l2 / 3 / (int64_t)sizeof(float);
    const int64_t widest = om_max(room / block, panel);
    /* Without dense rows, a group of `a` has a short run in each page, so its span is short. */
    const bool has_rows = problem->first.a.column_stride == om_element_size(problem->dtype);
    /* If `a` is much the larger, it is best read once along whole rows, and its totals not kept
     * between passes, even if the panels must then come from the last-level cache. */
    const int64_t spilled = om_max(caches->l2, om_min(4 * caches->l2, caches->last / 2 / threads));
    const int64_t fitting = spilled / (int64_t)sizeof(float) / depth;
    const bool is_whole =
        has_rows && rows >= 3 * om_max(columns, NARROW) && fitting >= om_min(columns, NARROW);
    const int lanes = plan->copies->lanes;
    tiling.bands =
        om_ceil_div(columns, om_round_up(is_whole ? om_min(widest, fitting) : widest, panel));
    tiling.step = panel;
    if (threads > problem->products) {
        tiling.step = lanes;
        tiling.bands = count_bands(problem, om_ceil_div(columns, lanes), tiling.bands, lanes,
                                   threads / problem->products);
    }
    tiling.width = om_round_up(band_start(&tiling, columns, 1), panel);
    const int64_t blocks =
        has_rows ? om_max(room / (om_max(tiling.width, MATMUL_GROUP) * block), 1) : 1;
    tiling.span = om_even_part(depth, is_whole ? depth : blocks * block, block);
    tiling.height = om_even_part(rows, tiling.span < depth ? MAX_HEIGHT : rows, MATMUL_GROUP);
    tiling.units = om_ceil_div(rows, MATMUL_UNIT);
    return tiling;
}

bool om_matmul_next_pass(matmul_pass *pass, const matmul_problem *problem,
                         const matmul_tiling *tiling, int64_t end) {
    pass->start += pass->depth;
    if (pass->start == pass->part.depth) {
        if (pass->next_item == end)
            return false;
        const int64_t band = pass->next_item / tiling->units,
                      unit = pass->next_item % tiling->units;
        const int64_t units = om_min(om_min(end - pass->next_item, tiling->units - unit),
                                     tiling->height / MATMUL_UNIT);
        const int64_t row = unit * MATMUL_UNIT;
        const int64_t column = band_start(tiling, problem->columns, band % tiling->bands);
        const int64_t end_column = band_start(tiling, problem->columns, band % tiling->bands + 1);
        pass->part = om_product_from(om_matmul_product(problem, band / tiling->bands), row, column);
        pass->is_last_band = end_column == problem->columns;
        pass->rows = om_min(units * MATMUL_UNIT, problem->rows - row);
        pass->columns = end_column - column;
        pass->start = 0;
        pass->next_item += units;
    }
    pass->depth = om_min(tiling->span, pass->part.depth - pass->start);
    return true;
}
