#include "matmul/streams.h"

#include "core/arith.h"
#include "core/scratch.h"
#include "cpu/tuning.h"

matmul_streamer om_matmul_streamer(const matmul_plan *plan, int64_t rows, int64_t columns,
                                   int64_t depth) {
    const int64_t room = om_cache_sizes()->l2 / 4 / (int64_t)sizeof(float) / rows;
    matmul_streamer streamer = {.rows = rows};
    streamer.block =
        plan->method == MATMUL_SWEEPS ? plan->block : MATMUL_CHAIN * plan->copies->lanes;
    streamer.width =
        om_round_up(om_min(columns, room / 2 + 2 * MATMUL_STREAM_UNIT), MATMUL_STREAM_UNIT);
    streamer.span = depth <= room ? depth : om_round_up(room + 1, streamer.block);
    streamer.a_stride = om_scratch_stride(streamer.span + MATMUL_SPARE_COLUMNS);
    streamer.sums_stride = om_scratch_stride(streamer.width + MATMUL_SPARE_COLUMNS);
    streamer.scratch_floats = rows * (streamer.a_stride + 2 * streamer.sums_stride);
    return streamer;
}

void om_matmul_stream(const matmul_streamer *streamer, const matmul_problem *problem,
                      const matmul_plan *plan, const matmul_product *product, int64_t columns,
                      float *scratch) {
    const int64_t rows = streamer->rows;
    float *sums = scratch + rows * streamer->a_stride;
    matmul_stream stream = {.rows = rows,
                            .columns = columns,
                            .block = streamer->block,
                            .a = scratch,
                            .sums = sums,
                            .partial = sums + rows * streamer->sums_stride,
                            .a_stride = streamer->a_stride,
                            .sums_stride = streamer->sums_stride,
                            .dtype = problem->dtype};
    for (int64_t k = 0; k < product->depth; k += streamer->span) {
        const matmul_matrix a = om_matrix_from(product->a, 0, k);
        stream.depth = om_min(streamer->span, product->depth - k);
        stream.b = om_matrix_from(product->b, k, 0);
        stream.adds = k > 0;
        plan->copies->load(scratch, streamer->a_stride, &a, rows, stream.depth, problem->dtype);
        plan->streams->multiply(&stream);
    }
    plan->copies->store(&product->out, &product->bias, sums, streamer->sums_stride, rows, columns,
                        problem->out_dtype);
}

typedef struct job {
    const matmul_problem *problem;
    const matmul_plan *plan;
    matmul_streamer streamer;
    int64_t units; /* per product */
} job;

static bool run_range(const void *context, int64_t begin, int64_t end, char *scratch) {
    const job *work = context;
    while (begin < end) {
        const int64_t column = begin % work->units * MATMUL_STREAM_UNIT;
        const int64_t columns =
            om_min(om_min((end - begin) * MATMUL_STREAM_UNIT, work->streamer.width),
                   work->problem->columns - column);
        const matmul_product part =
            om_product_from(om_matmul_product(work->problem, begin / work->units), 0, column);
        om_matmul_stream(&work->streamer, work->problem, work->plan, &part, columns,
                         (float *)scratch);
        begin += om_ceil_div(columns, MATMUL_STREAM_UNIT);
    }
    return true;
}

bool om_matmul_by_streams(const matmul_problem *problem, const matmul_plan *plan) {
    const int64_t rows = problem->rows, columns = problem->columns, depth = problem->first.depth;
    const job work = {problem, plan, om_matmul_streamer(plan, rows, columns, depth),
                      om_ceil_div(columns, MATMUL_STREAM_UNIT)};
    /* Reading an element from memory takes about as long as eight products. */
    const int64_t cost =
        om_min(MATMUL_STREAM_UNIT, columns) * om_min(depth, INT32_MAX) * om_max(rows, 8);
    return om_parallel_for_with_scratch(
        problem->products * work.units, om_ceil_div(om_grain(OM_GRAIN_MATMUL_PRODUCTS), cost),
        work.streamer.scratch_floats * (int64_t)sizeof(float), run_range, &work);
}
