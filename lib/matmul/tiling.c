#include "matmul/tiling.h"

#include "core/arith.h"
#include "cpu/caches.h"

enum {
    MAX_HEIGHT = 32 * MATMUL_GROUP, /* of a pass whose totals are kept for the next */
    NARROW = 96,                    /* a band that is narrower reads `a` too often */
};

matmul_tiling om_matmul_tiling(const matmul_problem *problem, const matmul_plan *plan,
                               int threads) {
    const int64_t panel = plan->tiles->columns, block = plan->block;
    const int64_t rows = problem->rows, columns = problem->columns;
    const int64_t depth = om_max(problem->first.depth, 1);
    const om_caches *caches = om_cache_sizes();
    matmul_tiling tiling;

    /* One block of panels shares the L2 cache with the next, and with `a` and the totals. */
    const int64_t room = caches->l2 / 3 / (int64_t)sizeof(float);
    int64_t widest = om_max(room / block, panel);
    /* With many threads, each gets a part of the output that is not much wider than tall. */
    const int64_t share = problem->products * rows * columns / threads;
    while (widest > 4 * panel && widest * widest > 4 * share && share < rows * columns)
        widest /= 2;

    /* Without dense rows, a group of `a` has a short run in each page, so its span is kept short.
     */
    const bool has_rows = problem->first.a.column_stride == om_element_size(problem->dtype);
    /* If `a` is much the larger, it is best read once along whole rows, and its totals not kept
     * between passes, even if the panels must then come from the last-level cache. */
    const int64_t spilled = om_max(caches->l2, om_min(4 * caches->l2, caches->last / 2 / threads));
    const int64_t fitting = spilled / (int64_t)sizeof(float) / depth;
    const bool is_whole =
        has_rows && rows >= 3 * om_max(columns, NARROW) && fitting >= om_min(columns, NARROW);
    tiling.width = om_even_part(columns, is_whole ? om_min(widest, fitting) : widest, panel);
    const int64_t blocks =
        has_rows ? om_max(room / (om_max(tiling.width, MATMUL_GROUP) * block), 1) : 1;
    tiling.span = om_even_part(depth, is_whole ? depth : blocks * block, block);
    tiling.height = om_even_part(rows, tiling.span < depth ? MAX_HEIGHT : rows, MATMUL_GROUP);
    tiling.units = om_ceil_div(rows, MATMUL_UNIT);
    tiling.bands = om_ceil_div(columns, tiling.width);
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
        const int64_t row = unit * MATMUL_UNIT, column = band % tiling->bands * tiling->width;
        pass->part = om_product_from(om_matmul_product(problem, band / tiling->bands), row, column);
        pass->is_last_band = column + tiling->width >= problem->columns;
        pass->rows = om_min(units * MATMUL_UNIT, problem->rows - row);
        pass->columns = om_min(tiling->width, problem->columns - column);
        pass->start = 0;
        pass->next_item += units;
    }
    pass->depth = om_min(tiling->span, pass->part.depth - pass->start);
    return true;
}
