/* Shares a plan's lines and lanes among the threads. */
#include "core/arith.h"
#include "core/dispatch.h"
#include "core/parallel.h"
#include "core/status.h"
#include "core/system.h"
#include "scan/plan.h"

OM_DISPATCH_TABLE(scan_kernels, om_scan_along);
OM_DISPATCH_TABLE(scan_kernels, om_scan_across);
OM_DISPATCH_TABLE(scan_converters, om_scan_converters);

#ifdef TUNE
extern int64_t tune[16];
#else
static const int64_t tune[] = {0, 0, 0, 0, 0, 0, 0, 4096, 16384, 100};
#endif
#define GRAIN_ELEMENTS tune[8]
enum { MIN_STRIP = 128 };

scan_block om_scan_line(const scan_job *job, int64_t line) {
    const scan_problem *problem = &job->plan->problem;
    scan_block block = {.in = job->in,
                        .out = job->out,
                        .lines = {1, problem->dims[0].in, problem->dims[0].out},
                        .axis = problem->axis,
                        .lanes = job->plan->lanes,
                        .exclusive = problem->exclusive,
                        .stream = job->stream};
    for (const scan_dim *dim = problem->dims; line > 0; line /= dim->length, dim++) {
        block.in += line % dim->length * dim->in;
        block.out += line % dim->length * dim->out;
    }
    return block;
}

/* Items are whole lines, which go to the kernel as many at a time as one dim holds. */
static void scan_lines(void *context, int64_t begin, int64_t end) {
    const scan_job *job = context;
    const int64_t length = job->plan->problem.dims[0].length;
    for (int64_t left = length - (begin ? begin % length : 0); begin < end; left = length) {
        scan_block block = om_scan_line(job, begin);
        block.lines.length = om_min(left, end - begin);
        om_scan_block(job, &block);
        begin += block.lines.length;
    }
}

/* Items are strips of the lanes of one line. */
static void scan_strips(void *context, int64_t begin, int64_t end) {
    const scan_job *job = context;
    for (int64_t item = begin; item < end; item++) {
        scan_block block = om_scan_line(job, item / job->strips);
        const int64_t first = item % job->strips * job->strip_width;
        block.in += first * block.lanes.in;
        block.out += first * block.lanes.out;
        block.lanes.length = om_min(job->strip_width, block.lanes.length - first);
        om_scan_block(job, &block);
    }
}

/* As wide as they can be while every thread gets a like share. */
static void choose_strips(scan_job *job, int threads) {
    const int64_t width = job->plan->lanes.length, lines = job->plan->lines;
    int64_t strips = om_ceil_div(width, tune[7]);
    while (strips * lines < 4 * threads && strips * lines % threads != 0 &&
           (strips + 1) * MIN_STRIP <= width)
        strips++;
    job->strip_width = om_round_up(om_ceil_div(width, strips), SCAN_STEP);
    job->strips = om_ceil_div(width, job->strip_width);
}

/* In place, the output is in the cache already, having just been read. */
static bool outgrows_cache(const scan_problem *problem, const void *out, const void *in) {
    const int64_t size = (int64_t)om_dtype_size(problem->out_dtype);
    const int64_t bytes =
        problem->in_extent.elements * (size + (int64_t)om_dtype_size(problem->in_dtype));
    return out != in && size >= 4 && bytes >= om_cache_sizes()->last * tune[9] / 100;
}

om_status om_scan_run(const om_cumsum_plan *plan, void *out, const void *in) {
    const scan_problem *problem = &plan->problem;
    const int64_t elements = problem->in_extent.elements;
    om_isa isa;
    OM_TRY(om_get_isa(&isa));
    if (elements == 0)
        return OM_OK;
    scan_job job = {.plan = plan,
                    .kernel =
                        (plan->along ? om_scan_along : om_scan_across)[isa]->of_pair[plan->pair],
                    .converters = om_scan_converters[isa],
                    .in = (const char *)in + problem->in_start,
                    .out = (char *)out + problem->out_start};
    if (elements <= SCAN_MAX_STRIP / 2) {
        scan_lines(&job, 0, plan->lines);
        return OM_OK;
    }
    job.stream = outgrows_cache(problem, out, in);
    const int threads = elements < 2 * GRAIN_ELEMENTS ? 1 : om_get_num_threads();
    if (plan->segment) {
        om_scan_segments(&job, threads);
        return OM_OK;
    }
    choose_strips(&job, threads);
    const int64_t items = plan->lines * job.strips;
    om_parallel_for(items, om_ceil_div(GRAIN_ELEMENTS, om_max(elements / items, 1)),
                    job.strips > 1 ? scan_strips : scan_lines, &job);
    return OM_OK;
}
