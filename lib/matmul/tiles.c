#include "matmul/tiles.h"

#include "core/arith.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "cpu/tuning.h"

enum {
    GROUP = 48, /* rows that are loaded or stored together: whole strips, and whole vectors */
    UNIT = 24,  /* rows in an item of the parallel loop */
    LINE_FLOATS = OM_CACHE_LINE / sizeof(float),
};

typedef enum a_access { A_IN_PLACE, A_BY_STRIPS, A_BY_GROUPS } a_access;

typedef struct job {
    const matmul_problem *problem;
    const matmul_plan *plan;
    a_access access;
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

static matmul_region rows_of_a(const job *work, const pass *p, int64_t row, int64_t rows) {
    return region_of(om_matrix_from(p->part.a, row, p->start), om_min(rows, p->rows - row),
                     p->depth, work->problem->dtype);
}

/* A region that is prefetched over several strips. */
typedef struct errand {
    matmul_region left;
    int64_t share; /* runs per strip */
} errand;

static errand spread(matmul_region region, int64_t strips) {
    return (errand){region, om_ceil_div(region.runs, strips)};
}

/* Hands one share to the kernel, and returns its bytes. */
static int64_t assign(matmul_ahead *ahead, errand *task) {
    const int64_t runs = om_min(task->share, task->left.runs);
    if (runs == 0)
        return 0;
    ahead->regions[ahead->count] = task->left;
    ahead->regions[ahead->count++].runs = runs;
    task->left.start += (uintptr_t)(runs * task->left.stride);
    task->left.runs -= runs;
    return runs * (task->left.bytes + OM_CACHE_LINE);
}

static void multiply_strip(const job *work, const pass *p, int64_t row, matmul_strip *strip,
                           float *scratch) {
    const int64_t in_group = row % GROUP;
    float *a = scratch + work->a_offset;
    const matmul_matrix absent = {0};
    const matmul_matrix totals = {
        (char *)(scratch + work->totals_offset +
                 (p->depth < p->part.depth ? row : in_group) * work->totals_stride),
        work->totals_stride * (int64_t)sizeof(float), sizeof(float)};
    int64_t k = 0;
    do {
        strip->depth = om_min(work->block, p->depth - k);
        strip->a = om_matrix_from(p->part.a, row, p->start + k);
        if (work->access == A_BY_STRIPS)
            work->plan->copies->load(a, work->a_stride, &strip->a, strip->rows, strip->depth,
                                     work->problem->dtype);
        if (work->access != A_IN_PLACE)
            strip->a = (matmul_matrix){
                (char *)(work->access == A_BY_STRIPS ? a : a + in_group * work->a_stride + k),
                work->a_stride * (int64_t)sizeof(float), sizeof(float)};
        strip->panels = scratch + k * work->plan->tiles->columns;
        strip->totals = p->start + k > 0 ? totals : absent;
        k += strip->depth;
        const bool writes = work->writes_in_place && p->start + k == p->part.depth;
        strip->to = writes ? om_matrix_from(p->part.out, row, 0) : totals;
        strip->bias = writes ? om_matrix_from(p->part.bias, row, 0) : absent;
        work->plan->tiles->multiply(strip);
    } while (k < p->depth);
}

/* Two short strips are faster than a tall one and a very short one. */
static int64_t strip_height(const matmul_tile_kernels *tiles, int64_t left) {
    return left > tiles->rows && left <= 2 * tiles->short_rows ? tiles->short_rows
                                                               : om_min(left, tiles->rows);
}

/* `next` may be null. */
static void run_pass(const job *work, const pass *p, const pass *next, float *scratch) {
    const matmul_problem *problem = work->problem;
    const matmul_copy_kernels *copies = work->plan->copies;
    const matmul_tile_kernels *tiles = work->plan->tiles;
    const matmul_matrix b = om_matrix_from(p->part.b, p->start, 0);
    copies->pack(scratch, work->panel_stride, &b, p->depth, p->columns, problem->dtype);

    const bool is_last = p->start + p->depth == p->part.depth;
    const int64_t strips = om_ceil_div(om_min(GROUP, p->rows), tiles->rows);
    const int64_t a_rows = work->access == A_BY_GROUPS ? GROUP : tiles->rows;
    const double per_prefetch =
        1.25 * MATMUL_STEPS_PER_PREFETCH * tiles->columns / (double)(p->columns * p->depth + 1);
    errand of_a = {0}, of_b = {0}, of_out = {0};
    if (next)
        of_b = spread(region_of(om_matrix_from(next->part.b, next->start, 0), next->depth,
                                next->columns, problem->dtype),
                      om_ceil_div(p->rows, tiles->rows));
    matmul_strip strip;
    strip.columns = p->columns;
    strip.panel_stride = work->panel_stride;
    for (int64_t group = 0; group < p->rows; group += GROUP) {
        const int64_t end = om_min(group + GROUP, p->rows);
        const matmul_matrix out = om_matrix_from(p->part.out, group, 0);
        if (work->access == A_BY_GROUPS) {
            const matmul_matrix a = om_matrix_from(p->part.a, group, p->start);
            copies->load(scratch + work->a_offset, work->a_stride, &a, end - group, p->depth,
                         problem->dtype);
        }
        if (is_last)
            of_out = spread(region_of(out, end - group, p->columns, problem->out_dtype), strips);
        for (int64_t row = group; row < end; row += strip.rows) {
            strip.rows = strip_height(tiles, end - row);
            if ((work->access != A_BY_GROUPS || row == group)) {
                const int64_t after = work->access == A_BY_GROUPS ? end : row + strip.rows;
                of_a.left = after < p->rows ? rows_of_a(work, p, after, a_rows)
                            : next          ? rows_of_a(work, next, 0, a_rows)
                                            : (matmul_region){0};
                of_a.share = work->access == A_BY_GROUPS ? om_ceil_div(of_a.left.runs, strips)
                                                         : of_a.left.runs;
            }
            matmul_ahead *ahead = &strip.ahead;
            ahead->next = 1, ahead->end = 0, ahead->count = 0;
            int64_t bytes = assign(ahead, &of_b);
            bytes += assign(ahead, &of_a);
            bytes += assign(ahead, &of_out);
            ahead->pace = om_min(OM_CACHE_LINE, 1 + (int64_t)((double)bytes * per_prefetch));
            multiply_strip(work, p, row, &strip, scratch);
        }
        if (is_last && !work->writes_in_place) {
            const matmul_matrix bias = om_matrix_from(p->part.bias, group, 0);
            const int64_t row = p->depth < p->part.depth ? group : 0;
            copies->store(&out, &bias, scratch + work->totals_offset + row * work->totals_stride,
                          work->totals_stride, end - group, p->columns, problem->out_dtype);
        }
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

bool om_matmul_by_tiles(const matmul_problem *problem, const matmul_plan *plan) {
    const matmul_product *first = &problem->first;
    const int64_t rows = problem->rows, columns = problem->columns, depth = om_max(first->depth, 1);
    const int64_t panel = plan->tiles->columns, size = om_element_size(problem->dtype);
    job work = {.problem = problem, .plan = plan};
    work.access = om_has_float_rows(first->a, problem->dtype)                     ? A_IN_PLACE
                  : first->a.row_stride == size && first->a.column_stride != size ? A_BY_GROUPS
                                                                                  : A_BY_STRIPS;
    work.writes_in_place = om_has_float_rows(first->out, problem->out_dtype) &&
                           (!first->bias.data || om_has_float_rows(first->bias, problem->dtype));
    work.block = even_part(depth, MATMUL_CHAIN, 8);

    const int64_t room = om_cache_sizes()->l2 / 3 / (int64_t)sizeof(float);
    int64_t widest = om_max(room / work.block, panel);
    const int64_t share = problem->products * rows * columns / om_call_threads();
    while (widest > 4 * panel && widest * widest > 4 * share && share < rows * columns)
        widest /= 2;
    work.width = even_part(columns, widest, panel);
    const int64_t blocks =
        work.access == A_BY_GROUPS ? 1 : om_max(room / (work.width * work.block), 1);
    work.span = even_part(depth, blocks * work.block, work.block);
    work.height = work.span < depth ? even_part(rows, 1536, GROUP) : om_round_up(rows, GROUP);
    work.units = om_ceil_div(rows, UNIT);
    work.bands = om_ceil_div(columns, work.width);

    work.panel_stride = scratch_stride(work.span * panel);
    work.a_stride = scratch_stride(work.access == A_BY_GROUPS ? work.span : work.block);
    work.totals_stride = scratch_stride(work.width);
    work.a_offset = work.width / panel * work.panel_stride;
    work.totals_offset =
        work.a_offset + (work.access == A_BY_GROUPS ? GROUP : plan->tiles->rows) * work.a_stride;
    const int64_t floats =
        work.totals_offset +
        om_min(rows, work.span < depth ? work.height : GROUP) * work.totals_stride;
    const int64_t cost = om_min(rows, UNIT) * work.width * (depth + 16);
    return om_parallel_for_with_scratch(problem->products * work.bands * work.units,
                                        om_ceil_div(om_grain(OM_GRAIN_MATMUL_PRODUCTS), cost),
                                        floats * (int64_t)sizeof(float), run_range, &work);
}
