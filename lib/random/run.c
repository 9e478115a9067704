/* Cuts a checked request into batches, and shares them among the threads. */
#include "random/run.h"

#include "core/arith.h"
#include "core/method.h"
#include "core/parallel.h"
#include "core/status.h"
#include "random/dtype_limits.h"
#include "random/plan.h"

typedef struct job {
    om_batch batch; /* what all batches have in common */
    om_draws (*draw)(const om_batch *batch);
    om_random_plan plan;
} job;

/* Tries the kernel for long runs of uniforms. Returns how many elements it drew. */
static int draw_run(const job *work, om_batch *batch, int64_t first, int64_t end) {
    enum { MIN_RUN = 256, MAX_RUN = 1 << 20 };
    if (batch->sampler != OM_SAMPLE_UNIFORM || !batch->shared || first % OM_BATCH ||
        end - first < MIN_RUN)
        return 0;
    batch->first = first;
    batch->count = (int)om_min(end - first, MAX_RUN);
    batch->direct = om_operand_span(&work->plan.out, first, batch->count);
    return batch->direct ? work->plan.out.kernels->uniform_run(batch) : 0;
}

/* Gives a normal sampler its float32 parameters as they are, and returns whether it could.
 * Widening and narrowing them would cost more than the draw. */
static bool use_float_params(const job *work, om_batch *batch) {
    _Static_assert(sizeof(om_params) >= OM_DENSE_ROOM * sizeof(float), "they serve as the room");
    const om_operand *operands = work->plan.reader.operands;
    const bool suits = batch->sampler == OM_SAMPLE_NORMAL && batch->dtype != OM_FLOAT64 &&
                       batch->count % OM_PARAM_PAD == 0 && operands[0].dtype == OM_FLOAT32 &&
                       operands[1].dtype == OM_FLOAT32;
    for (int k = 0; k < 2; k++)
        batch->float_params[k] = suits ? om_operand_dense(&operands[k], batch->first, batch->count,
                                                          (om_params *)&batch->params[k])
                                       : NULL;
    return suits;
}

/* Draws the elements from `first` to `end` - 1. A batch must start at a multiple of
 * OM_BATCH_ALIGN, so the first may start early, and its draws before `first` are dropped. */
static void draw_span(const job *work, om_batch *batch, int64_t first, int64_t end) {
    bool again = false;
    while ((first += draw_run(work, batch, first, end)) < end) {
        const int dropped = (int)(first % OM_BATCH_ALIGN);
        const int count = (int)om_min(end - first, OM_BATCH - first % OM_BATCH);
        batch->first = first - dropped;
        batch->count = count + dropped;
        batch->direct = dropped == 0 && count % OM_BATCH_ALIGN == 0
                            ? om_operand_span(&work->plan.out, first, count)
                            : NULL;
        if (!batch->shared && !use_float_params(work, batch)) {
            om_read_params(&work->plan.reader, first, count, again, (om_params *)batch->params);
            again = true;
        }
        const om_draws draws = work->draw(batch);
        if (draws.values != batch->direct)
            om_operand_write(&work->plan.out, first, count,
                             (const char *)draws.values + dropped * om_dtype_size(draws.dtype),
                             draws.dtype);
        batch->row_draws = 0;
        first += count;
    }
}

static void draw_batches(void *context, int64_t begin, int64_t end) {
    const job *work = context;
    om_params params[2], buffer;
    union { /* no batch needs both, and the caller's stack may be small */
        struct {
            double cdf[OM_COUNT_TABLE + 1];
            int32_t guide[OM_SMALL_GUIDE + OM_GUIDE_SLACK];
        } table;
        om_count_params counts;
    } scratch;
    om_table table = {.cdf = scratch.table.cdf, .guide = scratch.table.guide};
    om_batch batch = work->batch;
    batch.params = params;
    batch.buffer = &buffer;
    batch.table = &table;
    batch.counts = &scratch.counts;

    int64_t first = begin * OM_BATCH;
    const int64_t last = om_min(end * OM_BATCH, work->plan.elements);
    while (batch.shared && first < last) {
        batch.row_draws = om_min(last - first, work->plan.row - first % work->plan.row);
        const int64_t row_end = first + batch.row_draws;
        om_read_params(&work->plan.reader, first, 1, false, params);
        draw_span(work, &batch, first, row_end);
        first = row_end;
    }
    draw_span(work, &batch, first, last);
}

om_status om_run_request(const om_request *request, const om_random_kernels *kernels,
                         om_philox philox, int64_t elements) {
    job work;
    om_plan_request(&work.plan, request, kernels, elements);
    OM_TRY(om_use_method(work.plan.method));
    work.draw = kernels->draw[request->sampler];
    work.batch = (om_batch){.philox = philox,
                            .sampler = request->sampler,
                            .dtype = request->out->dtype,
                            .limits = om_limits_of(request->out->dtype),
                            .inclusive = request->inclusive,
                            .shared = work.plan.shared};
    om_parallel_for(om_ceil_div(elements, OM_BATCH), work.plan.grain, draw_batches, &work);
    return OM_OK;
}
