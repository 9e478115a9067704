#include "matmul/tiles.h"

#include "core/arith.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "cpu/tuning.h"
#include "matmul/streams.h"
#include "matmul/tiling.h"

enum { MERGED = 8 }; /* fewer rows than this join the group before them */

typedef struct job {
    const matmul_problem *problem;
    const matmul_plan *plan;
    matmul_tiling tiling;
    int64_t loaded_rows; /* how many rows of `a` are copied at a time; 0 if it is read in place */
    bool writes_in_place;
    int64_t panel_stride, a_stride, totals_stride;
    matmul_streamer rest;
    int64_t a_offset, totals_offset, rest_offset; /* in scratch, after the panels */
} job;

static int64_t group_rows(const matmul_pass *p, int64_t row) {
    return p->rows - row < MATMUL_GROUP + MERGED ? p->rows - row : MATMUL_GROUP;
}

static bool is_close(int64_t stride) {
    return stride > 0 && stride <= OM_CACHE_LINE;
}

/* Empty unless the elements of a row, or those of a column, lie close together. */
static matmul_region region_of(matmul_matrix matrix, int64_t rows, int64_t columns) {
    const int64_t along = matrix.column_stride, down = matrix.row_stride;
    if (is_close(along) && (along <= down || !is_close(down)))
        return (matmul_region){(uintptr_t)matrix.data, columns * along, down, rows};
    if (is_close(down))
        return (matmul_region){(uintptr_t)matrix.data, rows * down, along, columns};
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
static void look_ahead(matmul_ahead *ahead, const job *work, const matmul_pass *p,
                       const matmul_pass *next, int64_t row, int64_t rows) {
    int64_t bytes = 0;
    ahead->next = 1, ahead->end = 0, ahead->count = 0;
    if (next) {
        matmul_region b =
            region_of(om_matrix_from(next->part.b, next->start, 0), next->depth, next->columns);
        const int64_t done = b.runs * row / p->rows;
        b.start += (uintptr_t)(done * b.stride);
        b.runs = b.runs * (row + rows) / p->rows - done;
        bytes += add_region(ahead, b);
    }
    const matmul_pass *owner = row + rows < p->rows ? p : next;
    if (owner) {
        const int64_t first = owner == p ? row + rows : 0;
        bytes += add_region(ahead, region_of(om_matrix_from(owner->part.a, first, owner->start),
                                             group_rows(owner, first), owner->depth));
    }
    if (p->start + p->depth == p->part.depth)
        bytes +=
            add_region(ahead, region_of(om_matrix_from(p->part.out, row, 0), rows, p->columns));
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

/* The first group of a pass also packs the panels. */
static void multiply_group(const job *work, const matmul_pass *p, int64_t row, int64_t rows,
                           matmul_ahead *ahead, float *scratch, matmul_stream_scratch *for_rest) {
    const matmul_copy_kernels *copies = work->plan->copies;
    const matmul_tile_kernels *tiles = work->plan->tiles;
    float *sums =
        scratch + work->totals_offset + (p->depth < p->part.depth ? row : 0) * work->totals_stride;
    const matmul_matrix totals = om_scratch_matrix(sums, work->totals_stride);
    const bool is_last = p->start + p->depth == p->part.depth;
    /* The kernel writes the columns before `direct` straight to the output. */
    int64_t direct = 0;
    if (is_last && work->writes_in_place &&
        om_tiled_rows(rows, tiles->rows, tiles->short_rows) == rows)
        direct = p->columns & (copies->lanes - 1) ? p->columns - p->columns % tiles->columns
                                                  : p->columns;
    int64_t k = 0;
    do {
        const int64_t depth = om_min(work->plan->block, p->depth - k);
        float *panels = scratch + k * tiles->columns;
        if (row == 0) {
            const matmul_matrix b = om_matrix_from(p->part.b, p->start + k, 0);
            copies->pack(panels, work->panel_stride, &b, depth, p->columns, work->problem->dtype);
        }
        matmul_block block = {.rows = rows,
                              .columns = p->columns,
                              .depth = depth,
                              .a = om_matrix_from(p->part.a, row, p->start + k),
                              .to = totals,
                              .totals = p->start + k > 0 ? totals : (matmul_matrix){0},
                              .panels = panels,
                              .panel_stride = work->panel_stride};
        if (direct > 0 && k + depth == p->depth) {
            matmul_block last = block;
            last.columns = direct;
            last.to = om_matrix_from(p->part.out, row, 0);
            last.bias = om_matrix_from(p->part.bias, row, 0);
            multiply_block(work, last, ahead, scratch);
            block.columns -= direct;
            block.to = om_matrix_from(block.to, 0, direct);
            block.totals = om_matrix_from(block.totals, 0, direct);
            block.panels += direct / tiles->columns * work->panel_stride;
        }
        if (block.columns > 0)
            multiply_block(work, block, ahead, scratch);
    } while ((k += work->plan->block) < p->depth);
    if (is_last && direct < p->columns) {
        const matmul_product part = om_product_from(p->part, row, direct);
        copies->store(&part.out, &part.bias, sums + direct, work->totals_stride, rows,
                      p->columns - direct, work->problem->out_dtype);
    }
    if (is_last && p->is_last_band && work->plan->rest > 0) {
        const matmul_product rest =
            om_product_transposed(om_product_from(p->part, row, p->columns));
        om_matmul_stream(&work->rest, &rest, rows, for_rest);
    }
}

static bool run_range(const void *context, int64_t begin, int64_t end, char *scratch) {
    const job *work = context;
    matmul_stream_scratch for_rest = {.floats = (float *)scratch + work->rest_offset};
    matmul_pass next = {.next_item = begin};
    bool more = om_matmul_next_pass(&next, work->problem, &work->tiling, end);
    while (more) {
        const matmul_pass current = next;
        more = om_matmul_next_pass(&next, work->problem, &work->tiling, end);
        for (int64_t row = 0, rows; row < current.rows; row += rows) {
            rows = group_rows(&current, row);
            matmul_ahead ahead;
            look_ahead(&ahead, work, &current, more ? &next : NULL, row, rows);
            multiply_group(work, &current, row, rows, &ahead, (float *)scratch, &for_rest);
        }
    }
    return true;
}

bool om_matmul_by_tiles(const matmul_problem *problem, const matmul_plan *plan) {
    const matmul_product *first = &problem->first;
    const int64_t rows = problem->rows, depth = first->depth;
    const int64_t panel = plan->tiles->columns, size = om_element_size(problem->dtype);
    /* The threads that the work is worth. */
    const double grains = (double)problem->products * (double)rows * (double)problem->columns *
                          (double)(depth + 16) / (double)om_grain(OM_GRAIN_MATMUL_PRODUCTS);
    const int threads =
        grains < om_call_threads() ? (int)om_max((int64_t)grains, 1) : om_call_threads();
    job work = {.problem = problem, .plan = plan};
    /* Dense rows are copied two tiles' height at a time, so that they stay in the L1 cache. */
    if (!om_has_float_rows(first->a, problem->dtype))
        work.loaded_rows = first->a.column_stride == size ? 2 * plan->tiles->rows : MATMUL_GROUP;
    work.writes_in_place = om_writes_in_place(first, problem->out_dtype);
    work.tiling = om_matmul_tiling(problem, plan, threads);
    work.panel_stride = om_scratch_stride(work.tiling.span * panel);
    work.a_stride = om_scratch_stride(plan->block);
    work.totals_stride = om_scratch_stride(work.tiling.width);
    work.a_offset = work.tiling.width / panel * work.panel_stride;
    work.totals_offset = work.a_offset + om_min(rows, 2 * work.loaded_rows) * work.a_stride;
    work.rest_offset =
        work.totals_offset +
        (om_min(rows, work.tiling.span < depth ? work.tiling.height : MATMUL_GROUP) + MERGED) *
            work.totals_stride;
    if (plan->rest > 0) {
        const matmul_product rest = om_product_transposed(*first);
        work.rest = om_matmul_streamer(problem, plan, &rest, plan->rest, MATMUL_GROUP + MERGED);
    }
    const int64_t floats = work.rest_offset + work.rest.floats;
    const int64_t items = problem->products * work.tiling.bands * work.tiling.units;
    /* Every range packs `b` anew, so a thread gets several ranges only if they are long. */
    const int64_t grain = om_max(om_min(items / threads, 4 * MATMUL_GROUP / MATMUL_UNIT),
                                 (int64_t)((double)items / grains));
    return om_parallel_for_with_scratch(items, grain, floats * (int64_t)sizeof(float), run_range,
                                        &work);
}
