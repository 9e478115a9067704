#include "matmul/tiles.h"

#include "core/arith.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "cpu/tuning.h"

enum {
    GROUP = 48, /* rows that are loaded or stored together: whole strips, and whole vectors */
    MERGED = 8, /* fewer rows than this join the group before them */
    UNIT = 24,  /* rows in an item of the parallel loop */
    MAX_HEIGHT = 32 * GROUP, /* of a pass whose totals are kept for the next */
    LINE_FLOATS = OM_CACHE_LINE / sizeof(float),
};

typedef struct job {
    const matmul_problem *problem;
    const matmul_plan *plan;
    int64_t loaded_rows; /* how many rows of `a` are copied at a time; 0 if it is read in place */
    bool writes_in_place;
    int64_t block;               /* the depth of one call of the kernel */
    int64_t height, width, span; /* the most rows, columns and depth in a pass */
    int64_t units, bands;        /* a product has units * bands items */
    int64_t panel_stride, a_stride, totals_stride;
    int64_t a_offset, totals_offset; /* in scratch, after the panels */
} job;

/* The part of a product that is done with one packing of `b`. */
typedef struct pass {
    matmul_product part; /* starts at the pass's first row and column; has the whole depth */
    int64_t rows, columns, start, depth;
    int64_t next_item;
} pass;

/* Changes a pass into the one after it. Returns false at the end of the items. */
static bool advance(const job *work, pass *p, int64_t end) {
    p->start += p->depth;
    if (p->start == p->part.depth) {
        if (p->next_item == end)
            return false;
        const int64_t band = p->next_item / work->units, unit = p->next_item % work->units;
        const int64_t units =
            om_min(om_min(end - p->next_item, work->units - unit), work->height / UNIT);
        const int64_t row = unit * UNIT, column = band % work->bands * work->width;
        const matmul_product whole = om_matmul_product(work->problem, band / work->bands);
        p->part = (matmul_product){.out = om_matrix_from(whole.out, row, column),
                                   .a = om_matrix_from(whole.a, row, 0),
                                   .b = om_matrix_from(whole.b, 0, column),
                                   .bias = om_matrix_from(whole.bias, row, column),
                                   .depth = whole.depth};
        p->rows = om_min(units * UNIT, work->problem->rows - row);
        p->columns = om_min(work->width, work->problem->columns - column);
        p->start = 0;
        p->next_item += units;
    }
    p->depth = om_min(work->span, p->part.depth - p->start);
    return true;
}

static int64_t group_rows(const pass *p, int64_t row) {
    return p->rows - row < GROUP + MERGED ? p->rows - row : GROUP;
}

/* Empty unless the rows or the columns are dense. */
static matmul_region region_of(matmul_matrix matrix, int64_t rows, int64_t columns,
                               om_dtype dtype) {
    const int64_t size = om_element_size(dtype);
    if (matrix.column_stride == size)
        return (matmul_region){(uintptr_t)matrix.data, columns * size, matrix.row_stride, rows};
    if (matrix.row_stride == size)
        return (matmul_region){(uintptr_t)matrix.data, rows * size, matrix.column_stride, columns};
    return (matmul_region){0};
}

/* Returns about how many bytes the region's cache lines hold. */
static int64_t add_region(matmul_ahead *ahead, matmul_region region) {
    if (region.runs <= 0 || region.bytes == 0)
        return 0;
    if (region.stride == region.bytes)
        region = (matmul_region){region.start, region.runs * region.bytes, 0, 1};
    ahead->regions[ahead->count++] = region;
    return region.runs * (region.bytes + OM_CACHE_LINE);
}

/* While a group of rows is multiplied, the kernel prefetches its output, the next group of `a`,
 * and a share of the next pass's `b`. `next` may be null. */
static void look_ahead(matmul_ahead *ahead, const job *work, const pass *p, const pass *next,
                       int64_t row, int64_t rows) {
    const matmul_problem *problem = work->problem;
    int64_t bytes = 0;
    ahead->next = 1, ahead->end = 0, ahead->count = 0;
    if (next) {
        matmul_region b = region_of(om_matrix_from(next->part.b, next->start, 0), next->depth,
                                    next->columns, problem->dtype);
        const int64_t done = b.runs * row / p->rows;
        b.start += (uintptr_t)(done * b.stride);
        b.runs = b.runs * (row + rows) / p->rows - done;
        bytes += add_region(ahead, b);
    }
    const pass *owner = row + rows < p->rows ? p : next;
    if (owner) {
        const int64_t first = owner == p ? row + rows : 0;
        bytes +=
            add_region(ahead, region_of(om_matrix_from(owner->part.a, first, owner->start),
                                        group_rows(owner, first), owner->depth, problem->dtype));
    }
    if (p->start + p->depth == p->part.depth)
        bytes += add_region(ahead, region_of(om_matrix_from(p->part.out, row, 0), rows, p->columns,
                                             problem->out_dtype));
    const matmul_tile_kernels *tiles = work->plan->tiles;
    const int64_t per_prefetch = MATMUL_STEPS_PER_PREFETCH * tiles->rows * tiles->columns;
    /* A quarter faster than is needed. */
    ahead->pace = om_min(OM_CACHE_LINE,
                         1 + bytes * per_prefetch * 5 / (4 * rows * p->columns * p->depth + 1));
}

/* Multiplies a block whose `a` is still that of the tensor. */
static void multiply_block(const job *work, matmul_block block, matmul_ahead *ahead,
                           float *scratch) {
    const matmul_tile_kernels *tiles = work->plan->tiles;
    if (work->loaded_rows == 0) {
        tiles->multiply(&block, ahead);
        return;
    }
    matmul_matrix a = block.a;
    float *loaded = scratch + work->a_offset;
    block.a = om_scratch_matrix(loaded, work->a_stride);
    for (int64_t left = block.rows;;) {
        block.rows = left < 2 * work->loaded_rows ? left : work->loaded_rows;
        work->plan->copies->load(loaded, work->a_stride, &a, block.rows, block.depth,
                                 work->problem->dtype);
        tiles->multiply(&block, ahead);
        if ((left -= block.rows) == 0)
            break;
        a.data = om_matrix_from(a, block.rows, 0).data;
        block.to.data = om_matrix_from(block.to, block.rows, 0).data;
        block.totals.data = om_matrix_from(block.totals, block.rows, 0).data;
        block.bias.data = om_matrix_from(block.bias, block.rows, 0).data;
    }
}

static void multiply_group(const job *work, const pass *p, int64_t row, int64_t rows,
                           matmul_ahead *ahead, float *scratch) {
    const matmul_copy_kernels *copies = work->plan->copies;
    const matmul_tile_kernels *tiles = work->plan->tiles;
    float *sums =
        scratch + work->totals_offset + (p->depth < p->part.depth ? row : 0) * work->totals_stride;
    const matmul_matrix absent = {0}, totals = om_scratch_matrix(sums, work->totals_stride);
    const matmul_matrix out = om_matrix_from(p->part.out, row, 0),
                        bias = om_matrix_from(p->part.bias, row, 0);
    const bool is_last = p->start + p->depth == p->part.depth;
    const bool in_place = is_last && work->writes_in_place &&
                          (p->columns & (copies->lanes - 1)) == 0 &&
                          om_tiled_rows(rows, tiles->rows, tiles->short_rows) == rows;
    int64_t k = 0;
    do {
        const bool writes = in_place && k + work->block >= p->depth;
        multiply_block(work,
                       (matmul_block){.rows = rows,
                                      .columns = p->columns,
                                      .depth = om_min(work->block, p->depth - k),
                                      .a = om_matrix_from(p->part.a, row, p->start + k),
                                      .to = writes ? out : totals,
                                      .totals = p->start + k > 0 ? totals : absent,
                                      .bias = writes ? bias : absent,
                                      .panels = scratch + k * tiles->columns,
                                      .panel_stride = work->panel_stride},
                       ahead, scratch);
    } while ((k += work->block) < p->depth);
    if (is_last && !in_place)
        copies->store(&out, &bias, sums, work->totals_stride, rows, p->columns,
                      work->problem->out_dtype);
}

static void run_pass(const job *work, const pass *p, const pass *next, float *scratch) {
    const matmul_matrix b = om_matrix_from(p->part.b, p->start, 0);
    work->plan->copies->pack(scratch, work->panel_stride, &b, p->depth, p->columns,
                             work->problem->dtype);
    for (int64_t row = 0, rows; row < p->rows; row += rows) {
        rows = group_rows(p, row);
        matmul_ahead ahead;
        look_ahead(&ahead, work, p, next, row, rows);
        multiply_group(work, p, row, rows, &ahead, scratch);
    }
}

static bool run_range(const void *context, int64_t begin, int64_t end, char *scratch) {
    const job *work = context;
    pass next = {.next_item = begin};
    for (bool more = advance(work, &next, end); more;) {
        const pass current = next;
        more = advance(work, &next, end);
        run_pass(work, &current, more ? &next : NULL, (float *)scratch);
    }
    return true;
}

/* The size of equal parts of `length`, as multiples of `step`, that are at most about `most`. */
static int64_t even_part(int64_t length, int64_t most, int64_t step) {
    const int64_t part = length <= most ? length : om_ceil_div(length, om_ceil_div(length, most));
    return om_round_up(part, step);
}

static int64_t scratch_stride(int64_t floats) {
    return om_round_up(floats, LINE_FLOATS) | LINE_FLOATS;
}

/* Sets the size of a pass. */
static void choose_pass(job *work, int threads) {
    const matmul_problem *problem = work->problem;
    const int64_t rows = problem->rows, columns = problem->columns;
    const int64_t depth = om_max(problem->first.depth, 1), panel = work->plan->tiles->columns;
    const om_caches *caches = om_cache_sizes();

    /* One block of panels shares the L2 cache with the next, and with `a` and the totals. */
    const int64_t room = caches->l2 / 3 / (int64_t)sizeof(float);
    int64_t widest = om_max(room / work->block, panel);
    /* With many threads, each gets a part of the output that is not much wider than tall. */
    const int64_t share = problem->products * rows * columns / threads;
    while (widest > 4 * panel && widest * widest > 4 * share && share < rows * columns)
        widest /= 2;

    /* If `a` is much the larger, it is best read once along whole rows, and its totals not kept
     * between passes, even if the panels must then come from the last-level cache. */
    const int64_t spilled = om_max(caches->l2, om_min(4 * caches->l2, caches->last / 2 / threads));
    const int64_t fitting = spilled / (int64_t)sizeof(float) / depth;
    const bool is_whole =
        rows >= 3 * om_max(columns, 2 * GROUP) && fitting >= om_min(columns, 2 * GROUP);
    work->width = even_part(columns, is_whole ? om_min(widest, fitting) : widest, panel);
    const int64_t blocks = om_max(room / (om_max(work->width, GROUP) * work->block), 1);
    work->span = even_part(depth, is_whole ? depth : blocks * work->block, work->block);
    work->height = even_part(rows, work->span < depth ? MAX_HEIGHT : rows, GROUP);
}

bool om_matmul_by_tiles(const matmul_problem *problem, const matmul_plan *plan) {
    const matmul_product *first = &problem->first;
    const int64_t rows = problem->rows, columns = problem->columns, depth = om_max(first->depth, 1);
    const int64_t panel = plan->tiles->columns, size = om_element_size(problem->dtype);
    const int threads = om_call_threads();
    job work = {.problem = problem, .plan = plan};
    /* Dense rows are copied a tile's height at a time, so that they stay in the L1 cache. */
    if (!om_has_float_rows(first->a, problem->dtype))
        work.loaded_rows = first->a.column_stride == size ? plan->tiles->rows : GROUP;
    work.writes_in_place = om_writes_in_place(first, problem->out_dtype);
    work.block = even_part(depth, MATMUL_CHAIN, 8);
    choose_pass(&work, threads);
    work.units = om_ceil_div(rows, UNIT);
    work.bands = om_ceil_div(columns, work.width);

    work.panel_stride = scratch_stride(work.span * panel);
    work.a_stride = scratch_stride(work.block);
    work.totals_stride = scratch_stride(work.width);
    work.a_offset = work.width / panel * work.panel_stride;
    work.totals_offset = work.a_offset + om_min(rows, 2 * work.loaded_rows) * work.a_stride;
    const int64_t floats =
        work.totals_offset +
        (om_min(rows, work.span < depth ? work.height : GROUP) + MERGED) * work.totals_stride;
    const int64_t cost = om_min(rows, UNIT) * work.width * om_min(depth + 16, INT32_MAX);
    const int64_t items = problem->products * work.bands * work.units;
    /* Every range packs `b` anew, so a thread gets several ranges only if they are long. */
    const int64_t grain =
        om_max(om_ceil_div(om_grain(OM_GRAIN_MATMUL_PRODUCTS), cost), om_min(4, items / threads));
    return om_parallel_for_with_scratch(items, grain, floats * (int64_t)sizeof(float), run_range,
                                        &work);
}
