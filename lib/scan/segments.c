/* Few, long lines, cut into segments so that threads can share one line.
 *
 * A segment starts from the previous one's start plus the previous one's total. A thread therefore
 * totals its segment, takes the start from the thread before, hands the next start on, and only
 * then scans, from its cache. A thread that works alone gets the same totals as it scans, in one
 * pass. */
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

/* Moves `start` past a segment. */
static void advance(const om_cumsum_plan *plan, scan_sum *start, const scan_sum *totals) {
    const bool real = om_dtype_is_float(plan->problem.out_dtype);
    for (int64_t lane = 0; lane < plan->lanes.length; lane++)
        start[lane] = om_scan_add(start[lane], totals[lane], real);
}

static void scan_alone(void *context, int64_t first_line, int64_t end_line) {
    const chain *c = context;
    const om_cumsum_plan *plan = c->job->plan;
    _Alignas(OM_CACHE_LINE) lane_sums start, sums, totals;
    for (int64_t line = first_line; line < end_line; line++) {
        if (!om_dtype_is_float(plan->problem.out_dtype)) { /* any grouping gives the same bits */
            const scan_block whole = om_scan_line(c->job, line);
            om_scan_block(c->job, &whole);
            continue;
        }
        memset(start, 0, lane_bytes(plan));
        for (int64_t segment = 0; segment < c->segments; segment++) {
            scan_block block = cut_segment(c, line, segment);
            block.sums = memcpy(sums, start, lane_bytes(plan));
            block.totals = memset(totals, 0, lane_bytes(plan));
            om_scan_block(c->job, &block);
            advance(plan, start, totals);
        }
    }
}

static void await_turn(chain *c, int64_t turn) {
    for (int64_t spins = 0; atomic_load_explicit(&c->turn, memory_order_acquire) != turn; spins++)
        if (spins >= SPINS_BEFORE_YIELDING)
            sched_yield();
}

static void scan_in_turn(chain *c, int64_t turn) {
    const om_cumsum_plan *plan = c->job->plan;
    _Alignas(OM_CACHE_LINE) lane_sums sums, totals;
    scan_block block = cut_segment(c, turn / c->segments, turn % c->segments), dry = block;
    dry.out = NULL;
    dry.totals = memset(totals, 0, lane_bytes(plan));
    if ((turn + 1) % c->segments != 0) /* the last one has no successor, and may be ragged */
        om_scan_block(c->job, &dry);

    await_turn(c, turn);
    if (turn % c->segments == 0)
        memset(c->start, 0, lane_bytes(plan));
    block.sums = memcpy(sums, c->start, lane_bytes(plan));
    advance(plan, c->start, totals);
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
