#include "matmul/streams.h"

#include "core/arith.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "cpu/tuning.h"

enum { UNIT = MATMUL_SPARE_COLUMNS }; /* columns in an item of the parallel loop */

matmul_streamer om_matmul_streamer(const matmul_problem *problem, const matmul_plan *plan,
                                   const matmul_product *like, int64_t rows, int64_t columns) {
    const bool sweeps = plan->method == MATMUL_SWEEPS;
    const matmul_stream_kernels *kernels = sweeps ? plan->sweeps : plan->dots;
    matmul_streamer s = {
        .problem = problem, .copies = plan->copies, .kernels = kernels, .rows = rows};
    s.copies_b = !sweeps && like->b.row_stride != om_element_size(problem->dtype);
    /* The arranged `a` may fill half of the L2 cache. So may the sums of sweeps, which read `a`
     * only once. */
    const int64_t room = om_cache_sizes()->l2 / 2 / (int64_t)sizeof(float);
    s.width = om_min(columns, 2 * UNIT + (s.copies_b ? 0 : room / (sweeps ? 1 : 4) / rows));
    /* `a` and then `b` are copied to the same place, if they cannot be read where they lie. */
    const int64_t copied =
        om_max(om_has_float_rows(like->a, problem->dtype) ? 0 : rows, s.copies_b ? s.width : 0);
    s.span = om_min(like->depth, om_round_up(room / (rows + copied) + 1, kernels->block));
    s.copy_stride = om_scratch_stride(s.span);
    const int64_t wide = s.width + MATMUL_SPARE_COLUMNS;
    const int64_t sums = om_scratch_stride(om_round_up(rows, MATMUL_QUAD) * wide);
    s.copy = om_scratch_stride(om_round_up(rows, MATMUL_QUAD) * om_ceil_div(s.span, kernels->step) *
                               kernels->slot);
    s.sums = s.copy + copied * s.copy_stride;
    s.partial = s.sums + sums;
    s.zeros = s.partial + (sweeps ? sums : 0);
    s.floats = s.zeros + (sweeps ? s.width : 0);
    return s;
}

/* Copies rows of some depth into scratch. */
static matmul_matrix copy_rows(const matmul_streamer *s, matmul_matrix from, int64_t rows,
                               int64_t depth, float *scratch) {
    s->copies->load(scratch + s->copy, s->copy_stride, &from, rows, depth, s->problem->dtype);
    return om_scratch_matrix(scratch + s->copy, s->copy_stride);
}

void om_matmul_stream(const matmul_streamer *s, const matmul_product *product, int64_t columns,
                      matmul_stream_scratch *scratch) {
    float *floats = scratch->floats;
    matmul_stream stream = {.rows = s->rows,
                            .columns = columns,
                            .depth = om_first_part(product->depth, s->span),
                            .a = floats,
                            .dtype = s->copies_b ? OM_FLOAT32 : s->problem->dtype,
                            .sums = floats + s->sums,
                            .partial = floats + s->partial,
                            .zeros = floats + s->zeros};
    for (int64_t k = 0; k < product->depth; k += stream.depth, stream.depth = s->span) {
        matmul_matrix a = om_matrix_from(product->a, 0, k);
        if (a.data != scratch->a || stream.depth != scratch->depth) {
            scratch->a = a.data, scratch->depth = stream.depth;
            if (!om_has_float_rows(a, s->problem->dtype))
                a = copy_rows(s, a, s->rows, stream.depth, floats);
            s->kernels->arrange(floats, &a, s->rows, stream.depth);
        }
        stream.b = om_matrix_from(product->b, k, 0);
        if (s->copies_b)
            stream.b = om_matrix_transposed(
                copy_rows(s, om_matrix_transposed(stream.b), columns, stream.depth, floats));
        stream.adds = k > 0;
        s->kernels->multiply(&stream);
    }
    s->kernels->store(&stream, product, s->problem->out_dtype);
}

typedef struct job {
    matmul_streamer streamer;
    int64_t units; /* per product. The last also has the columns that are left over */
} job;

static bool run_range(const void *context, int64_t begin, int64_t end, char *memory) {
    const job *work = context;
    const matmul_problem *problem = work->streamer.problem;
    const int64_t width = work->streamer.width;
    const int64_t most = width == problem->columns ? work->units : width / UNIT - 1;
    matmul_stream_scratch scratch = {.floats = (float *)memory};
    while (begin < end) {
        const int64_t unit = begin % work->units;
        const int64_t units = om_even_part(om_min(end - begin, work->units - unit), most, 1);
        const matmul_product part =
            om_product_from(om_matmul_product(problem, begin / work->units), 0, unit * UNIT);
        om_matmul_stream(&work->streamer, &part,
                         unit + units < work->units ? units * UNIT : problem->columns - unit * UNIT,
                         &scratch);
        begin += units;
    }
    return true;
}

bool om_matmul_by_streams(const matmul_problem *problem, const matmul_plan *plan) {
    const int64_t rows = problem->rows, columns = problem->columns, depth = problem->first.depth;
    const job work = {om_matmul_streamer(problem, plan, &problem->first, rows, columns),
                      om_max(columns / UNIT, 1)};
    /* Reading an element from memory takes about as long as eight products. */
    const int64_t cost = om_min(UNIT, columns) * om_min(depth, INT32_MAX) * om_max(rows, 8);
    const int64_t items = problem->products * work.units;
    /* Every range arranges `a` anew, and starts its streams anew. */
    const int64_t grain = om_max(om_ceil_div(om_grain(OM_GRAIN_MATMUL_PRODUCTS), cost),
                                 om_min(problem->products > 1 ? 1 : 4, items / om_call_threads()));
    return om_parallel_for_with_scratch(items, grain, work.streamer.floats * (int64_t)sizeof(float),
                                        run_range, &work);
}
