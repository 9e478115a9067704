/* Runs a plan on the CPU: picks the kernel, and shares the lines and channels among the threads. */
#include "scan/run.h"

#include "core/arith.h"
#include "core/dispatch.h"
#include "core/dtype.h"
#include "core/element_size.h"
#include "core/method.h"
#include "core/parallel.h"
#include "core/status.h"
#include "cpu/tuning.h"
#include "scan/block.h"
#include "scan/bundles.h"
#include "scan/segments.h"

OM_DISPATCH_TABLE(scan_kernels, om_scan_along_floats);
OM_DISPATCH_TABLE(scan_kernels, om_scan_along_integers);
OM_DISPATCH_TABLE(scan_kernels, om_scan_across);
OM_DISPATCH_TABLE(scan_converters, om_scan_converters);

/* An item is a whole line. The kernel gets as many at a time as dims[0] has left. */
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

/* An item is a strip: a range of the channels of one line. */
static void scan_strips(void *context, int64_t begin, int64_t end) {
    const scan_job *job = context;
    for (int64_t item = begin; item < end; item++) {
        scan_block block = om_scan_line(job, item / job->strips);
        om_scan_cut(&block, &block.channels, item % job->strips * job->strip_width,
                    job->strip_width);
        om_scan_block(job, &block);
    }
}

static bool outgrows_cache(const scan_problem *problem) {
    const int64_t sizes = om_element_size(problem->in_dtype) + om_element_size(problem->out_dtype);
    return problem->in_extent.elements * sizes >= om_stream_threshold(OM_STREAM_SCAN);
}

/* Narrow strips cause false sharing: a core's prefetcher runs on into the next strip, and takes
 * cache lines that another core is writing. That costs more than the extra thread gains, most of
 * all if the tensors fit the cache. */
static int64_t narrowest_strip_bytes(const scan_job *job) {
    const om_tuning *tuning = om_get_tuning();
    if (job->stream)
        return tuning->narrowest_strip_bytes.streamed;
    return outgrows_cache(&job->plan->problem) ? tuning->narrowest_strip_bytes.from_memory
                                               : tuning->narrowest_strip_bytes.in_cache;
}

/* Makes the strips as wide as possible while every thread gets about the same work. */
static void choose_strips(scan_job *job) {
    const int threads = job->threads;
    const int64_t width = job->plan->channels.length, lines = job->plan->lines;
    const int64_t narrowest = narrowest_strip_bytes(job);
    int64_t strips = om_ceil_div(width, SCAN_MAX_STRIP);
    while (strips * lines < 4 * threads && strips * lines % threads != 0 &&
           (strips + 1) * narrowest <= width * om_abs(job->plan->channels.out))
        strips++;
    job->strip_width = om_round_up(om_ceil_div(width, strips), SCAN_STEP);
    job->strips = om_ceil_div(width, job->strip_width);
}

static void share_lines(scan_job *job) {
    choose_strips(job);
    const int64_t items = job->plan->lines * job->strips;
    const int64_t item_elements = om_max(job->plan->problem.in_extent.elements / items, 1);
    om_parallel_for(items, om_ceil_div(om_grain(OM_GRAIN_SCAN_ELEMENTS), item_elements),
                    job->strips > 1 ? scan_strips : scan_lines, job);
}

static const scan_kernels *kernels_of(const om_cumsum_plan *plan, om_isa isa) {
    if (!plan->along)
        return om_scan_across[isa];
    return om_dtype_is_float(plan->problem.out_dtype) ? om_scan_along_floats[isa]
                                                      : om_scan_along_integers[isa];
}

/* In place, streaming gains nothing, since the output has just been read into the cache. */
static bool wants_streaming(const scan_problem *problem, bool in_place) {
    return !in_place && om_element_size(problem->out_dtype) >= 4 &&
           (outgrows_cache(problem) || om_method_forced("streamed"));
}

/* Sharing a line costs a second pass, so whole lines are better if they keep 3/4 of the threads
 * busy. With few channels across the axis, that pass takes as long as the scan, and half of the
 * threads are enough. */
static bool gains_by_segments(const om_cumsum_plan *plan, int threads) {
    const bool narrow = !plan->along && plan->channels.length < SCAN_STEP;
    return 4 * plan->lines < (narrow ? 2 : 3) * om_round_up(plan->lines, threads);
}

/* Whether each sum has one term, of the same dtype. A large output still goes to the kernel, which
 * streams it. */
static bool is_copy(const scan_job *job) {
    const om_cumsum_plan *plan = job->plan;
    const scan_problem *problem = &plan->problem;
    return problem->axis.length == 1 && problem->in_dtype == problem->out_dtype &&
           !problem->exclusive && !plan->along && !plan->staged && !job->stream &&
           !job->segmented && !om_method_forced("across");
}

/* All the names are constants, so that tiny calls need not build one. */
static const char *method_name(const scan_job *job) {
#define ENDINGS(name)                                   \
    {                                                   \
        {name, name "+streamed"}, {                     \
            name "+segments", name "+segments+streamed" \
        }                                               \
    }
#define NAMES(name) \
    { ENDINGS(name), ENDINGS(name "+repacked"), ENDINGS(name "+converted") }
    static const char *const names[2][3][2][2] = {NAMES("across"), NAMES("along")};
    const om_cumsum_plan *plan = job->plan;
    if (plan->bundled)
        return plan->widened ? "bundles+converted" : "bundles";
    if (job->copies)
        return "copy";
    /* Tiles and the float64 kernel along the axis always use ordinary stores. */
    const bool streamed = job->stream && !plan->staged && !(plan->along && plan->pair == SCAN_F64);
    return names[plan->along][plan->staged + plan->widened][job->segmented][streamed];
}

om_status om_scan_run(const om_cumsum_plan *plan, void *out, const void *in) {
    const scan_problem *problem = &plan->problem;
    const int64_t elements = problem->in_extent.elements;
    om_isa isa;
    OM_TRY(om_get_isa(&isa));
    if (elements == 0)
        return om_use_method("empty");
    scan_job job = {.plan = plan,
                    .kernel = kernels_of(plan, isa)->of_pair[plan->pair],
                    .converters = om_scan_converters[isa],
                    .in = (const char *)in + problem->in_start,
                    .out = (char *)out + problem->out_start,
                    .threads = 1};
    const bool small = elements <= SCAN_MAX_STRIP && !om_any_method_forced();
    if (!small) {
        if (om_worth_threads(elements, om_grain(OM_GRAIN_SCAN_ELEMENTS)))
            job.threads = om_call_threads();
        job.stream = wants_streaming(problem, out == in);
        job.segmented =
            plan->segment && (gains_by_segments(plan, job.threads) || om_method_forced("segments"));
    }
    job.copies = is_copy(&job);
    OM_TRY(om_use_method(method_name(&job)));

    if (plan->bundled)
        om_scan_bundles(&job);
    else if (job.segmented)
        om_scan_segments(&job);
    else if (small)
        scan_lines(&job, 0, plan->lines);
    else
        share_lines(&job);
    return OM_OK;
}
