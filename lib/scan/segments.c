/* Few, long lines, cut into segments so that threads can share one line.
 *
 * A thread reads its segment, waits for the sums at its start, finds those at its end and hands
 * them on. Only then does it scan the segment, from its cache. The sums that it hands on are just
 * those that scanning would reach, so a thread that works alone ignores the segments. */
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "core/arith.h"
#include "core/dtype.h"
#include "core/parallel.h"
#include "core/system.h"
#include "scan/plan.h"

enum { SPINS_BEFORE_YIELDING = 4096 };

typedef scan_sum lane_sums[SCAN_MAX_CHAINED_LANES];

typedef struct chain {
    const scan_job *job;
    int64_t segments; /* in a line */
    int64_t workers;
    /* Segments are claimed in order, so the one that a thread waits for is always being worked on.
     */
    _Alignas(OM_CACHE_LINE) _Atomic int64_t claimed;
    _Alignas(OM_CACHE_LINE) _Atomic int64_t turn; /* the segment that `start` belongs to */
    lane_sums start;
} chain;

static scan_block cut_segment(const chain *c, int64_t line, int64_t segment) {
    scan_block block = om_scan_line(c->job, line);
    om_scan_cut(&block, &block.axis, segment * c->job->plan->segment, c->job->plan->segment);
    return block;
}

static size_t lane_bytes(const om_cumsum_plan *plan) {
    return (size_t)plan->lanes.length * sizeof(scan_sum);
}

static void scan_alone(void *context, int64_t first_line, int64_t end_line) {
    const chain *c = context;
    for (int64_t line = first_line; line < end_line; line++) {
        const scan_block whole = om_scan_line(c->job, line);
        om_scan_block(c->job, &whole);
    }
}

/* What a thread finds out about its segment before it knows the sums at the start. */
typedef union survey {
    lane_sums totals;                                           /* of integers */
    scan_summary summaries[SCAN_SEGMENT_ELEMENTS / SCAN_GROUP]; /* of floats along the axis */
} survey;

static bool is_turn(chain *c, int64_t turn) {
    return atomic_load_explicit(&c->turn, memory_order_acquire) == turn;
}

/* Floats across the axis are added in order, so all that can be done early is to fetch them. */
static void fetch_until_turn(chain *c, int64_t turn, const scan_block *block) {
    const int64_t row_bytes = block->lanes.length * block->lanes.in;
    for (int64_t row = 0; row < block->axis.length && !is_turn(c, turn); row++)
        for (int64_t done = 0; done < row_bytes; done += OM_CACHE_LINE)
            __builtin_prefetch(block->in + row * block->axis.in + done, 0, 2);
}

static void survey_segment(chain *c, int64_t turn, scan_block dry, survey *found) {
    const om_cumsum_plan *plan = c->job->plan;
    if (!om_dtype_is_float(plan->problem.out_dtype)) {
        dry.sums = memset(found->totals, 0, lane_bytes(plan));
        om_scan_block(c->job, &dry);
    } else if (plan->along) {
        om_scan_block(c->job, &dry);
    } else {
        fetch_until_turn(c, turn, &dry);
    }
}

/* Moves the chain's sums past a segment. Only one thread at a time can do this. */
static void skip_segment(chain *c, scan_block dry, survey *found) {
    const om_cumsum_plan *plan = c->job->plan;
    if (om_dtype_is_float(plan->problem.out_dtype)) {
        dry.sums = c->start;
        om_scan_block(c->job, &dry);
        return;
    }
    for (int64_t lane = 0; lane < plan->lanes.length; lane++)
        c->start[lane].integer += found->totals[lane].integer;
}

static void await_turn(chain *c, int64_t turn) {
    for (int64_t spins = 0; !is_turn(c, turn); spins++)
        if (spins >= SPINS_BEFORE_YIELDING)
            sched_yield();
}

static void scan_in_turn(chain *c, int64_t turn) {
    const om_cumsum_plan *plan = c->job->plan;
    _Alignas(OM_CACHE_LINE) lane_sums sums;
    _Alignas(OM_CACHE_LINE) survey found;
    scan_block block = cut_segment(c, turn / c->segments, turn % c->segments), dry = block;
    dry.out = NULL;
    const bool last = (turn + 1) % c->segments == 0; /* which has no successor, and may be ragged */
    if (!last) {
        block.summaries = dry.summaries = found.summaries;
        survey_segment(c, turn, dry, &found);
    }

    await_turn(c, turn);
    if (turn % c->segments == 0)
        memset(c->start, 0, lane_bytes(plan));
    block.sums = memcpy(sums, c->start, lane_bytes(plan));
    if (!last)
        skip_segment(c, dry, &found);
    atomic_store_explicit(&c->turn, turn + 1, memory_order_release);
    om_scan_block(c->job, &block);
}

static void scan_together(void *context, int64_t first_worker, int64_t end_worker) {
    chain *c = context;
    const int64_t lines = c->job->plan->lines;
    if (end_worker - first_worker == c->workers) {
        scan_alone(c, 0, lines);
        return;
    }
    for (int64_t turn; (turn = atomic_fetch_add(&c->claimed, 1)) < lines * c->segments;)
        scan_in_turn(c, turn);
}

void om_scan_segments(const scan_job *job, int threads) {
    const om_cumsum_plan *plan = job->plan;
    chain c = {.job = job, .segments = om_ceil_div(plan->problem.axis.length, plan->segment)};
    c.workers = om_min(threads, plan->lines * c.segments);
    /* Sharing a line costs a second pass, so whole lines win if they keep most threads busy. Down a
     * few lanes, that pass takes as long as the scan. */
    const bool narrow = !plan->along && plan->lanes.length < SCAN_STEP;
    if (4 * plan->lines >= (narrow ? 2 : 3) * om_round_up(plan->lines, threads))
        om_parallel_for(plan->lines, 1, scan_alone, &c);
    else
        om_parallel_for(c.workers, 1, scan_together, &c);
}
