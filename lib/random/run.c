/* Cuts a checked request into batches, and runs them on the CPU. */
#include "core/arith.h"
#include "core/parallel.h"
#include "random/request.h"

typedef struct job {
    om_batch batch; /* what all batches have in common */
    om_draws (*draw)(const om_batch *batch);
    om_param_reader reader;
    om_operand out;
    int64_t elements, row; /* the parameters change at multiples of `row` */
} job;

/* Returns how many elements it drew. */
static int draw_run(const job *work, om_batch *batch, int64_t first, int64_t end) {
    enum { LEAST_RUN = 256, LONGEST_RUN = 1 << 20 };
    if (batch->sampler != OM_SAMPLE_UNIFORM || !batch->shared || first % OM_BATCH ||
        end - first < LEAST_RUN)
        return 0;
    batch->first = first;
    batch->count = (int)om_min(end - first, LONGEST_RUN);
    batch->direct = om_operand_span(&work->out, first, batch->count);
    return batch->direct ? work->out.kernels->uniform_run(batch) : 0;
}

/* A normal draw is cheaper than widening its parameters and narrowing them again. */
static bool point_at_singles(const job *work, om_batch *batch) {
    _Static_assert(sizeof(om_params) >= OM_DENSE_ROOM * sizeof(float), "they serve as the room");
    const om_operand *operands = work->reader.operands;
    const bool suits = batch->sampler == OM_SAMPLE_NORMAL && batch->dtype != OM_FLOAT64 &&
                       batch->count % OM_PARAM_PAD == 0 && operands[0].dtype == OM_FLOAT32 &&
                       operands[1].dtype == OM_FLOAT32;
    for (int k = 0; k < 2; k++)
        batch->singles[k] = suits ? om_operand_dense(&operands[k], batch->first, batch->count,
                                                     (om_params *)&batch->params[k])
                                  : NULL;
    return suits;
}

/* A batch starts early if it has to, and the draws before `first` are dropped. */
static void draw_span(const job *work, om_batch *batch, int64_t first, int64_t end) {
    bool again = false;
    while ((first += draw_run(work, batch, first, end)) < end) {
        const int dropped = (int)(first % OM_BATCH_ALIGN);
        const int count = (int)om_min(end - first, OM_BATCH - first % OM_BATCH);
        batch->first = first - dropped;
        batch->count = count + dropped;
        batch->direct = dropped == 0 && count % OM_BATCH_ALIGN == 0
                            ? om_operand_span(&work->out, first, count)
                            : NULL;
        if (!batch->shared && !point_at_singles(work, batch)) {
            om_read_params(&work->reader, first, count, again, (om_params *)batch->params);
            again = true;
        }
        const om_draws draws = work->draw(batch);
        if (draws.values != batch->direct)
            om_operand_write(&work->out, first, count,
                             (const char *)draws.values + dropped * om_dtype_size(draws.dtype),
                             draws.dtype);
        batch->row_draws = 0;
        first += count;
    }
}

static void draw_batches(void *context, int64_t begin, int64_t end) {
    const job *work = context;
    om_params params[2], buffer;
    union { /* no run of counts needs both, and a caller's stack may be small */
        struct {
            double cdf[OM_COUNT_TABLE + 1];
            int32_t guide[OM_SMALL_GUIDE + OM_GUIDE_SLACK];
        } table;
        om_count_laws laws;
    } scratch;
    om_table table = {.cdf = scratch.table.cdf, .guide = scratch.table.guide};
    om_batch batch = work->batch;
    batch.params = params;
    batch.buffer = &buffer;
    batch.table = &table;
    batch.laws = &scratch.laws;

    int64_t first = begin * OM_BATCH;
    const int64_t last = om_min(end * OM_BATCH, work->elements);
    while (batch.shared && first < last) {
        batch.row_draws = om_min(last - first, work->row - first % work->row);
        const int64_t row_end = first + batch.row_draws;
        om_read_params(&work->reader, first, 1, false, params);
        draw_span(work, &batch, first, row_end);
        first = row_end;
    }
    draw_span(work, &batch, first, last);
}

static int64_t grain_in_batches(const om_batch *batch) {
    const bool dear = batch->sampler == OM_SAMPLE_GAMMA || !batch->shared;
    const bool cheap = batch->sampler <= OM_SAMPLE_UNIFORM;
    return OM_CHEAP_GRAIN / OM_BATCH / (dear ? 8 : cheap ? 2 : 4);
}

/* Parameters that serve fewer elements in a row are copied out to each of them. Samplers that only
 * scale a standard draw gain least from sharing. */
static int64_t least_shared_row(om_sampler sampler) {
    return sampler >= OM_SAMPLE_UNIFORM && sampler <= OM_SAMPLE_EXPONENTIAL ? 384 : 96;
}

void om_run_request(const om_request *request, const om_random_kernels *kernels, om_philox philox,
                    int64_t elements) {
    const om_tensor *out = request->out;
    job work;
    work.draw = kernels->draw[request->sampler];
    work.elements = elements;
    om_operand_init(&work.out, kernels, out);
    om_param_reader_init(&work.reader, request, kernels, out->rank, out->shape);
    work.row =
        om_min(om_operand_run(&work.reader.operands[0]), om_operand_run(&work.reader.operands[1]));
    work.batch =
        (om_batch){.philox = philox,
                   .sampler = request->sampler,
                   .dtype = out->dtype,
                   .limits = om_limits_of(out->dtype),
                   .inclusive = request->inclusive,
                   .shared = work.row >= om_min(least_shared_row(request->sampler), elements)};
    om_parallel_for(om_ceil_div(elements, OM_BATCH), grain_in_batches(&work.batch), draw_batches,
                    &work);
}
