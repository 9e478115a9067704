/* Shares a plan's lines and lanes among the threads. */
#include "core/arith.h"
#include "core/dispatch.h"
#include "core/dtype.h"
#include "core/parallel.h"
#include "core/status.h"
#include "core/system.h"
#include "scan/plan.h"

OM_DISPATCH_TABLE(scan_kernels, om_scan_along_floats);
OM_DISPATCH_TABLE(scan_kernels, om_scan_along_integers);
OM_DISPATCH_TABLE(scan_kernels, om_scan_across);
OM_DISPATCH_TABLE(scan_converters, om_scan_converters);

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
        om_scan_cut(&block, &block.lanes, item % job->strips * job->strip_width, job->strip_width);
        om_scan_block(job, &block);
    }
}

static bool outgrows_cache(const scan_problem *problem) {
    const size_t sizes = om_dtype_size(problem->in_dtype) + om_dtype_size(problem->out_dtype);
    return problem->in_extent.elements * (int64_t)sizes >= om_cache_sizes()->last / 3 * 2;
}

/* A core's prefetcher strays into the strip beside its own and takes lines that another core is
 * writing. That costs more than a thread gains on a narrow strip, most of all in the cache. */
static int64_t narrowest_strip_bytes(const scan_job *job) {
    return job->stream ? 1024 : outgrows_cache(&job->plan->problem) ? 4096 : 16384;
}

/* As wide as they can be while every thread gets a like share. */
static void choose_strips(scan_job *job, int threads) {
    const int64_t width = job->plan->lanes.length, lines = job->plan->lines;
    const int64_t narrowest = narrowest_strip_bytes(job);
    int64_t strips = om_ceil_div(width, SCAN_MAX_STRIP);
    while (strips * lines < 4 * threads && strips * lines % threads != 0 &&
           (strips + 1) * narrowest <= width * om_abs(job->plan->lanes.out))
        strips++;
    job->strip_width = om_round_up(om_ceil_div(width, strips), SCAN_STEP);
    job->strips = om_ceil_div(width, job->strip_width);
}

static const scan_kernels *kernels_of(const om_cumsum_plan *plan, om_isa isa) {
    if (!plan->along)
        return om_scan_across[isa];
    return om_dtype_is_float(plan->problem.out_dtype) ? om_scan_along_floats[isa]
                                                      : om_scan_along_integers[isa];
}

om_status om_scan_run(const om_cumsum_plan *plan, void *out, const void *in) {
    const scan_problem *problem = &plan->problem;
    const int64_t elements = problem->in_extent.elements;
    om_isa isa;
    OM_TRY(om_get_isa(&isa));
    if (elements == 0)
        return OM_OK;
    scan_job job = {.plan = plan,
                    .kernel = kernels_of(plan, isa)->of_pair[plan->pair],
                    .converters = om_scan_converters[isa],
                    .in = (const char *)in + problem->in_start,
                    .out = (char *)out + problem->out_start};
    if (plan->bundled) {
        om_scan_bundles(&job);
        return OM_OK;
    }
    if (elements <= SCAN_MAX_STRIP) {
        scan_lines(&job, 0, plan->lines);
        return OM_OK;
    }
    /* In place, the output is in the cache already, having just been read. */
    job.stream = out != in && om_dtype_size(problem->out_dtype) >= 4 && outgrows_cache(problem);
    const int threads = elements < 2 * SCAN_GRAIN_ELEMENTS ? 1 : om_get_num_threads();
    if (plan->segment) {
        om_scan_segments(&job, threads);
        return OM_OK;
    }
    choose_strips(&job, threads);
    const int64_t items = plan->lines * job.strips;
    om_parallel_for(items, om_ceil_div(SCAN_GRAIN_ELEMENTS, om_max(elements / items, 1)),
                    job.strips > 1 ? scan_strips : scan_lines, &job);
    return OM_OK;
}
