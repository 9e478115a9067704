/* The method for a few long lines. They are cut into segments, so that threads can share one
 * line. For each segment, a thread
 *
 *     1. surveys it: reads it, and finds what it can without the sums at its start;
 *     2. waits for its turn, when the previous segment's thread has published those sums;
 *     3. skips it: finds the sums at its end from the survey, and publishes them;
 *     4. scans it, from its own cache.
 *
 * Only step 3 is serial:
 *
 *     thread 0   survey 0  |skip 0|  scan 0        survey 2  |skip 2|  scan 2
 *     thread 1   survey 1   wait  |skip 1|  scan 1        survey 3  |skip 3|  scan 3
 *
 * Skipping gives exactly the sums that scanning would reach. The results therefore do not depend
 * on the segments, and a thread that works alone leaves out steps 1 and 3. */
#include "scan/segments.h"

#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "core/arith.h"
#include "core/dtype.h"
#include "core/method.h"
#include "core/parallel.h"
#include "cpu/caches.h"
#include "scan/block.h"

enum { SPINS_BEFORE_YIELDING = 4096 };

typedef scan_sum channel_sums[SCAN_MAX_SEGMENTED_CHANNELS];

typedef struct chain {
    const scan_job *job;
    int64_t segments; /* per line */
    /* Segments are claimed in order, so the one that a thread waits for is always in progress. */
    _Alignas(OM_CACHE_LINE) _Atomic int64_t claimed;
    _Atomic int arrived;                          /* threads that have come to work */
    _Alignas(OM_CACHE_LINE) _Atomic int64_t turn; /* the segment whose first sums are in `start` */
    channel_sums start;
} chain;

static scan_block cut_segment(const chain *c, int64_t line, int64_t segment) {
    scan_block block = om_scan_line(c->job, line);
    om_scan_cut(&block, &block.axis, segment * c->job->plan->segment, c->job->plan->segment);
    return block;
}

static size_t sums_bytes(const om_cumsum_plan *plan) {
    return (size_t)plan->channels.length * sizeof(scan_sum);
}

/* What a thread finds out about its segment before it knows the sums at the start. */
typedef union survey {
    channel_sums totals;                                        /* of integers */
    scan_summary summaries[SCAN_SEGMENT_ELEMENTS / SCAN_GROUP]; /* of floats along the axis */
} survey;

static bool is_turn(chain *c, int64_t turn) {
    return atomic_load_explicit(&c->turn, memory_order_acquire) == turn;
}

/* Floats across the axis are added in order, so their survey can only prefetch them. */
static void fetch_until_turn(chain *c, int64_t turn, const scan_block *block) {
    const int64_t row_bytes = block->channels.length * block->channels.in;
    for (int64_t row = 0; row < block->axis.length && !is_turn(c, turn); row++)
        for (int64_t done = 0; done < row_bytes; done += OM_CACHE_LINE)
            __builtin_prefetch(block->in + row * block->axis.in + done, 0, 2);
}

static void survey_segment(chain *c, int64_t turn, scan_block dry, survey *found) {
    const om_cumsum_plan *plan = c->job->plan;
    if (!om_dtype_is_float(plan->problem.out_dtype)) {
        dry.sums = memset(found->totals, 0, sums_bytes(plan));
        om_scan_block(c->job, &dry);
    } else if (plan->kind == SCAN_ALONG) {
        om_scan_block(c->job, &dry);
    } else {
        fetch_until_turn(c, turn, &dry);
    }
}

/* Advances c->start past a segment. Only the thread whose turn it is may do this. */
static void skip_segment(chain *c, scan_block dry, survey *found) {
    const om_cumsum_plan *plan = c->job->plan;
    if (om_dtype_is_float(plan->problem.out_dtype)) {
        dry.sums = c->start;
        om_scan_block(c->job, &dry);
        return;
    }
    for (int64_t channel = 0; channel < plan->channels.length; channel++)
        c->start[channel].integer += found->totals[channel].integer;
}

static void await_turn(chain *c, int64_t turn) {
    for (int64_t spins = 0; !is_turn(c, turn); spins++)
        if (spins >= SPINS_BEFORE_YIELDING)
            sched_yield();
}

static void scan_in_turn(chain *c, int64_t turn) {
    const om_cumsum_plan *plan = c->job->plan;
    _Alignas(OM_CACHE_LINE) channel_sums sums;
    _Alignas(OM_CACHE_LINE) survey found;
    scan_block block = cut_segment(c, turn / c->segments, turn % c->segments), dry = block;
    dry.out = NULL;
    /* A line's last segment may be short, and nothing needs the sums at its end. */
    const bool last = (turn + 1) % c->segments == 0;
    /* Until a second thread arrives, nothing waits for those sums, and the scan itself finds them.
     */
    const bool alone = atomic_load_explicit(&c->arrived, memory_order_relaxed) == 1;
    if (!last && !alone) {
        block.summaries = dry.summaries = found.summaries;
        survey_segment(c, turn, dry, &found);
    }

    await_turn(c, turn);
    if (turn % c->segments == 0)
        memset(c->start, 0, sums_bytes(plan));
    block.sums = alone ? c->start : memcpy(sums, c->start, sums_bytes(plan));
    if (alone)
        om_scan_block(c->job, &block);
    else if (!last)
        skip_segment(c, dry, &found);
    atomic_store_explicit(&c->turn, turn + 1, memory_order_release);
    if (!alone)
        om_scan_block(c->job, &block);
}

static void scan_together(void *context, int64_t first_worker, int64_t end_worker) {
    chain *c = context;
    const int64_t turns = c->job->plan->lines * c->segments;
    (void)first_worker, (void)end_worker;
    /* A forced method always takes both passes, so that tests can reach them on any machine. */
    atomic_fetch_add(&c->arrived, om_method_forced("segments") ? 2 : 1);
    for (int64_t turn; (turn = atomic_fetch_add(&c->claimed, 1)) < turns;)
        scan_in_turn(c, turn);
}

void om_scan_segments(const scan_job *job) {
    const om_cumsum_plan *plan = job->plan;
    chain c = {.job = job, .segments = om_ceil_div(plan->problem.axis.length, plan->segment)};
    om_parallel_for(om_min(job->threads, plan->lines * c.segments), 1, scan_together, &c);
}
