#include "matmul/streams.h"

#include "core/arith.h"
#include "core/scratch.h"
#include "cpu/tuning.h"

enum {
    UNIT = 48, /* columns in an item of the parallel loop: whole vectors, and whole cache lines */
};

typedef struct job {
    const matmul_problem *problem;
    const matmul_plan *plan;
    int64_t units;       /* per product */
    int64_t width, span; /* the most columns, and the most depth, that scratch has room for */
    int64_t a_stride, sums_stride;
} job;

static void multiply_columns(const job *work, const matmul_product *product, int64_t column,
                             int64_t columns, float *scratch) {
    const matmul_problem *problem = work->problem;
    const matmul_copy_kernels *copies = work->plan->copies;
    float *sums = scratch + problem->rows * work->a_stride;
    matmul_stream stream = {.rows = problem->rows,
                            .columns = columns,
                            .a = scratch,
                            .sums = sums,
                            .partial = sums + problem->rows * work->sums_stride,
                            .a_stride = work->a_stride,
                            .sums_stride = work->sums_stride,
                            .dtype = problem->dtype};
    for (int64_t k = 0; k < product->depth; k += work->span) {
        const matmul_matrix a = om_matrix_from(product->a, 0, k);
        stream.depth = om_min(work->span, product->depth - k);
        stream.b = om_matrix_from(product->b, k, column);
        stream.adds = k > 0;
        copies->load(scratch, work->a_stride, &a, problem->rows, stream.depth, problem->dtype);
        work->plan->streams->multiply(&stream);
    }
    const matmul_matrix out = om_matrix_from(product->out, 0, column);
    const matmul_matrix bias = om_matrix_from(product->bias, 0, column);
    copies->store(&out, &bias, sums, work->sums_stride, problem->rows, columns, problem->out_dtype);
}

static bool run_range(const void *context, int64_t begin, int64_t end, char *scratch) {
    const job *work = context;
    while (begin < end) {
        const matmul_product product = om_matmul_product(work->problem, begin / work->units);
        const int64_t unit = begin % work->units;
        const int64_t units = om_min(om_min(end - begin, work->units - unit), work->width / UNIT);
        multiply_columns(work, &product, unit * UNIT,
                         om_min(units * UNIT, work->problem->columns - unit * UNIT),
                         (float *)scratch);
        begin += units;
    }
    return true;
}

bool om_matmul_by_streams(const matmul_problem *problem, const matmul_plan *plan) {
    const int64_t rows = problem->rows, depth = problem->first.depth, block = plan->streams->block;
    const int64_t room = om_cache_sizes()->l2 / 4 / (int64_t)sizeof(float) / rows;
    job work = {.problem = problem, .plan = plan, .units = om_ceil_div(problem->columns, UNIT)};
    work.width = UNIT * om_min(work.units, 1 + room / 2 / UNIT);
    work.span = depth <= room ? depth : om_round_up(room + 1, block);
    work.a_stride = om_scratch_stride(work.span + MATMUL_SPARE_COLUMNS);
    work.sums_stride = om_scratch_stride(work.width + MATMUL_SPARE_COLUMNS);
    const int64_t floats = rows * (work.a_stride + 2 * work.sums_stride);
    /* Reading an element from memory takes about as long as eight products. */
    const int64_t cost =
        om_min(UNIT, problem->columns) * om_min(depth, INT32_MAX) * om_max(rows, 8);
    return om_parallel_for_with_scratch(problem->products * work.units,
                                        om_ceil_div(om_grain(OM_GRAIN_MATMUL_PRODUCTS), cost),
                                        floats * (int64_t)sizeof(float), run_range, &work);
}
