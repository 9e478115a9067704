#include "matmul/direct.h"

#include "core/arith.h"
#include "core/scratch.h"
#include "cpu/tuning.h"

/* A product is cut into parts, for which scratch stays in the L1 cache. These count floats. */
enum { B_ROOM = 3072, A_ROOM = 1024, SUMS_ROOM = 1024, PART_SUMS = 8192 };

/* Items go down a band of `width` columns, then from band to band, then through the batch. */
typedef struct job {
    const matmul_problem *problem;
    const matmul_plan *plan;
    bool copies_a, copies_b, writes_in_place;
    int64_t height, width; /* of a part. The last band may be up to a vector wider */
    int64_t units, bands;
    int64_t run; /* the most products that stay in the L1 cache together */
    int64_t a_stride, stride, a_offset, sums_offset; /* in scratch, which starts with `b` */
} job;

/* `has_b` says that scratch holds this part's `b` already. The sums of the blocks so far are the
 * next block's bias, and so they alternate between two places. */
static void multiply_part(const job *work, const matmul_product *part, int64_t rows,
                          int64_t columns, bool has_b, float *scratch) {
    const matmul_copy_kernels *copies = work->plan->copies;
    const om_dtype dtype = work->problem->dtype;
    matmul_run run = {*part, rows, columns, 1, NULL};
    matmul_product *block = &run.first;
    if (!work->writes_in_place)
        block->out.data = NULL;
    int64_t k = 0, place = 0;
    do {
        block->depth = om_min(work->plan->block, part->depth - k);
        block->a = om_matrix_from(part->a, 0, k);
        block->b = om_matrix_from(part->b, k, 0);
        if (work->copies_a) {
            copies->load(scratch + work->a_offset, work->a_stride, &block->a, rows, block->depth,
                         dtype);
            block->a = om_scratch_matrix(scratch + work->a_offset, work->a_stride);
        }
        if (work->copies_b) {
            if (!has_b || block->depth < part->depth)
                copies->load(scratch, work->stride, &block->b, block->depth, columns, dtype);
            block->b = om_scratch_matrix(scratch, work->stride);
        }
        if (!work->writes_in_place) {
            block->bias = block->out;
            block->out = om_scratch_matrix(scratch + work->sums_offset + place, work->stride);
            place = work->height * work->stride - place;
        }
        work->plan->direct->multiply(&run);
    } while ((k += block->depth) < part->depth);
    if (!work->writes_in_place)
        copies->store(&part->out, &part->bias, (float *)block->out.data, work->stride, rows,
                      columns, work->problem->out_dtype);
}

static bool run_parts(const void *context, int64_t begin, int64_t end, char *scratch) {
    const job *work = context;
    const matmul_problem *problem = work->problem;
    for (int64_t item = begin; item < end;) {
        const int64_t band = item / work->units % work->bands, column = band * work->width;
        const matmul_product product = om_matmul_product(problem, item / work->units / work->bands);
        const int64_t first = item % work->units * work->height;
        for (int64_t row = first; row < problem->rows && item < end; row += work->height, item++) {
            const matmul_product part = om_product_from(product, row, column);
            multiply_part(work, &part, om_min(work->height, problem->rows - row),
                          band + 1 < work->bands ? work->width : problem->columns - column,
                          row > first, (float *)scratch);
        }
    }
    return true;
}

/* For products that are one part each. Tiny ones go to the kernels in runs. The pieces of a split
 * sum, which differ in depth, are never tiny. */
static bool run_products(const void *context, int64_t begin, int64_t end, char *scratch) {
    const job *work = context;
    const matmul_problem *problem = work->problem;
    const om_axis *inner = problem->batch.axes;
    while (begin < end) {
        matmul_run run = {om_matmul_product(problem, begin), problem->rows, problem->columns, 1,
                          inner};
        if (begin + 1 < end)
            run.count =
                om_min(om_min(end - begin, work->run), inner->length - begin % inner->length);
        begin += run.count;
        if (work->plan->method == MATMUL_FEW_DOTS) {
            work->plan->direct->dots(&run, problem->dtype, problem->out_dtype);
        } else if (work->writes_in_place && !work->copies_b) {
            work->plan->direct->multiply(&run);
        } else {
            for (;; om_matmul_move(&run.first, inner, 1)) {
                multiply_part(work, &run.first, run.rows, run.columns, false, (float *)scratch);
                if (--run.count == 0)
                    break;
            }
        }
    }
    return true;
}

/* `length`, or the largest multiple of `step` for which that many times `each` fit in `room`. */
static int64_t fitting(int64_t length, int64_t each, int64_t room, int64_t step) {
    return length * each <= room ? length : om_min(length, om_max(room / each & -step, step));
}

/* Returns the floats of scratch that a thread needs. */
static int64_t cut_into_parts(job *work) {
    const matmul_problem *problem = work->problem;
    const matmul_product *first = &problem->first;
    const int64_t lanes = work->plan->copies->lanes,
                  depth = om_min(work->plan->block, first->depth);
    work->copies_a = problem->dtype != OM_FLOAT32;
    work->copies_b = !om_has_float_rows(first->b, problem->dtype);
    work->writes_in_place = om_writes_in_place(first, problem->out_dtype) && depth == first->depth;
    work->width =
        fitting(problem->columns, om_max(depth, work->writes_in_place ? 1 : 12), B_ROOM, 4 * lanes);
    work->a_stride = (depth + lanes - 1) & -lanes;
    work->stride = (om_min(problem->columns, work->width + lanes) + lanes - 1) & -lanes;
    work->height =
        fitting(problem->rows, work->stride, work->writes_in_place ? PART_SUMS : SUMS_ROOM, 8);
    if (work->copies_a)
        work->height = fitting(work->height, work->a_stride, A_ROOM, 8);
    if (work->width < problem->columns)
        work->bands = om_max(om_ceil_div(problem->columns - lanes, work->width), 1);
    if (work->height < problem->rows)
        work->units = om_ceil_div(problem->rows, work->height);
    work->a_offset = work->copies_b ? depth * work->stride : 0;
    work->sums_offset = work->a_offset + (work->copies_a ? work->height * work->a_stride : 0);
    return work->sums_offset + (work->writes_in_place ? 0 : 2 * work->height * work->stride);
}

bool om_matmul_directly(const matmul_problem *problem, const matmul_plan *plan) {
    job work = {.problem = problem,
                .plan = plan,
                .height = problem->rows,
                .width = problem->columns,
                .units = 1,
                .bands = 1};
    const int64_t floats = plan->method == MATMUL_DIRECT ? cut_into_parts(&work) : 0;
    const int64_t parts = work.units * work.bands, items = problem->products * parts;
    int64_t grain = 1;
    if (items > 1) {
        const int64_t depth = om_min(problem->first.depth, INT32_MAX);
        grain = om_grain(OM_GRAIN_MATMUL_PRODUCTS) /
                ((work.height + 4) * (work.width + 8) * (depth + 8));
        work.run = 1 + B_ROOM / (depth * (work.height + work.width) + work.height * work.width);
    }
    return om_parallel_for_with_scratch(items, grain, floats * (int64_t)sizeof(float),
                                        parts > 1 ? run_parts : run_products, &work);
}
