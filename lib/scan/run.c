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
#include "scan/staggered.h"

OM_DISPATCH_TABLE(scan_kernels, om_scan_along_floats);
OM_DISPATCH_TABLE(scan_kernels, om_scan_along_doubles);
OM_DISPATCH_TABLE(scan_kernels, om_scan_along_integers);
OM_DISPATCH_TABLE(scan_kernels, om_scan_across);
OM_DISPATCH_TABLE(scan_converters, om_scan_converters);
OM_DISPATCH_TABLE(scan_kernels, om_scan_transposed);

enum {
    MAX_STREAMED_TRANSPOSED_LINE = 448,
    MIN_STAGGERED_GRAINS = 4, /* in a line */
    MIN_STAGGERED_ROWS = 16,
    MAX_STAGGERED_PARTS = 4, /* more would gain little */
};

/* An item is plan->lines_at_once lines. The kernel gets as many at a time as dims[0] has left. */
static void scan_lines(void *context, int64_t first_item, int64_t end_item) {
    const scan_job *job = context;
    const int64_t length = job->plan->problem.dims[0].length;
    const int64_t end = om_min(end_item * job->plan->lines_at_once, job->plan->lines);
    int64_t begin = first_item * job->plan->lines_at_once;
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

/* The bytes of a row of the output. A smaller element is as much work as a float32, and counts as
 * one. */
static int64_t row_weight(const om_cumsum_plan *plan) {
    return plan->channels.length * om_max(om_abs(plan->channels.out), sizeof(float));
}

/* Makes the strips as wide as possible while every thread gets about the same work. */
static void choose_strips(scan_job *job) {
    const int threads = job->threads;
    const int64_t width = job->plan->channels.length, lines = job->plan->lines;
    const int64_t narrowest = narrowest_strip_bytes(job);
    int64_t strips = om_ceil_div(width, SCAN_MAX_STRIP);
    while (strips * lines < 4 * threads && strips * lines % threads != 0 &&
           (strips + 1) * narrowest <= row_weight(job->plan))
        strips++;
    job->strip_width = om_round_up(om_ceil_div(width, strips), SCAN_STEP);
    job->strips = om_ceil_div(width, job->strip_width);
}

static void share_lines(scan_job *job) {
    choose_strips(job);
    const int64_t items = job->strips > 1 ? job->plan->lines * job->strips
                                          : om_ceil_div(job->plan->lines, job->plan->lines_at_once);
    const int64_t item_elements = om_max(job->plan->problem.in_extent.elements / items, 1);
    om_parallel_for(items, om_ceil_div(om_grain(OM_GRAIN_SCAN_ELEMENTS), item_elements),
                    job->strips > 1 ? scan_strips : scan_lines, job);
}

static const scan_kernels *kernels_of(const om_cumsum_plan *plan, om_isa isa) {
    if (plan->kind != SCAN_ALONG)
        return plan->kind == SCAN_ACROSS ? om_scan_across[isa] : &om_scan_scalar;
    if (plan->pair == SCAN_F64)
        return om_scan_along_doubles[isa];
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
 * threads are enough. For float32 across the axis, only one thread at a time can make that pass, so
 * all that the others can save is the wait for memory. */
static bool gains_by_segments(const om_cumsum_plan *plan, int threads) {
    if (plan->kind == SCAN_ACROSS && plan->pair == SCAN_F32 && !outgrows_cache(&plan->problem))
        return false;
    const bool narrow = plan->kind != SCAN_ALONG && plan->channels.length < SCAN_STEP;
    return 4 * plan->lines < (narrow ? 2 : 3) * om_round_up(plan->lines, threads);
}

/* The number of staggered parts per line, or 0. Those read the input again, so it must be
 * unchanged, and cached unless 16-bit floats leave the memory idle. Segments scale to more threads,
 * except for floats that are added in order. */
static int choose_parts(const scan_job *job, bool in_place) {
    const om_cumsum_plan *plan = job->plan;
    const scan_problem *problem = &plan->problem;
    const int64_t width = plan->channels.length, parts = job->threads / plan->lines;
    if (in_place || !plan->has_dry_run || plan->transposed ||
        plan->lines > SCAN_MAX_STAGGERED_ITEMS / MAX_STAGGERED_PARTS ||
        width > SCAN_MAX_STAGGERED_CHANNELS || om_method_forced("segments"))
        return 0;
    if (om_method_forced("staggered"))
        return MAX_STAGGERED_PARTS;
    const bool in_order = plan->kind != SCAN_ALONG && om_dtype_is_float(problem->out_dtype);
    if (parts < 2 || (parts >= MAX_STAGGERED_PARTS && plan->segment && !in_order) ||
        (outgrows_cache(problem) && om_element_size(problem->out_dtype) > 2) ||
        row_weight(plan) >= 2 * narrowest_strip_bytes(job))
        return 0;
    const bool pays =
        problem->axis.length >= MIN_STAGGERED_ROWS &&
        problem->axis.length * width >= MIN_STAGGERED_GRAINS * om_grain(OM_GRAIN_SCAN_ELEMENTS);
    return pays ? (int)om_min(parts, MAX_STAGGERED_PARTS) : 0;
}

/* Transposed lines are streamed from a copy, and nothing is computed meanwhile. For longer float32
 * lines, the kernel along the axis is then faster. It gives the same bits. */
static bool transposes(const scan_job *job) {
    const om_cumsum_plan *plan = job->plan;
    return plan->transposed && !(job->stream && plan->pair == SCAN_F32 &&
                                 plan->problem.axis.length > MAX_STREAMED_TRANSPOSED_LINE &&
                                 !om_method_forced("transposed"));
}

/* Whether each sum has one term, of the same dtype. A large output still goes to the kernel, which
 * streams it. */
static bool is_copy(const scan_job *job) {
    const om_cumsum_plan *plan = job->plan;
    const scan_problem *problem = &plan->problem;
    return problem->axis.length == 1 && problem->in_dtype == problem->out_dtype &&
           !problem->exclusive && plan->kind == SCAN_ACROSS && !plan->staged && !job->stream &&
           !job->segmented && !job->parts && !om_method_forced("across");
}

/* All the names are constants, so that tiny calls need not build one. */
static const char *method_name(const scan_job *job) {
#define STREAMED(name) \
    { name, name "+streamed" }
#define ENDINGS(name) \
    { STREAMED(name), STREAMED(name "+segments"), STREAMED(name "+staggered") }
#define NAMES(name) \
    { ENDINGS(name), ENDINGS(name "+repacked"), ENDINGS(name "+converted") }
    static const char *const names[3][3][3][2] = {[SCAN_ACROSS] = NAMES("across"),
                                                  [SCAN_ALONG] = NAMES("along"),
                                                  [SCAN_SCALAR] = NAMES("scalar")};
    const om_cumsum_plan *plan = job->plan;
    if (plan->bundled)
        return plan->widened ? "bundles+converted" : "bundles";
    if (job->copies)
        return "copy";
    if (job->transposed)
        return job->stream ? "transposed+streamed" : "transposed";
    const bool streamed = job->stream && !plan->staged && plan->kind != SCAN_SCALAR;
    return names[plan->kind][plan->staged + plan->widened][job->parts ? 2 : job->segmented]
                [streamed];
}

__attribute__((noinline)) static om_status run_job(const om_cumsum_plan *plan, void *out,
                                                   const void *in) {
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
        job.parts = choose_parts(&job, out == in);
        job.segmented = !job.parts && plan->segment &&
                        (gains_by_segments(plan, job.threads) || om_method_forced("segments"));
    }
    if (transposes(&job))
        job.transposed = om_scan_transposed[isa]->of_pair[plan->pair];
    job.copies = is_copy(&job);
    OM_TRY(om_use_method(method_name(&job)));

    if (plan->bundled)
        om_scan_bundles(&job);
    else if (job.segmented)
        om_scan_segments(&job);
    else if (job.parts)
        om_scan_staggered(&job);
    else if (small)
        scan_lines(&job, 0, plan->lines);
    else
        share_lines(&job);
    return OM_OK;
}

/* A tiny scan is one call of the scalar kernel, and a job would take as long as that to set up. */
om_status om_scan_run(const om_cumsum_plan *plan, void *out, const void *in) {
    if (!plan->tiny || om_any_method_forced())
        return run_job(plan, out, in);
    const scan_problem *problem = &plan->problem;
    om_scan_scalar.of_pair[plan->pair](&(scan_block){.in = (const char *)in + problem->in_start,
                                                     .out = (char *)out + problem->out_start,
                                                     .lines = problem->dims[0],
                                                     .axis = problem->axis,
                                                     .channels = plan->channels,
                                                     .exclusive = problem->exclusive});
    return om_use_method("scalar");
}
