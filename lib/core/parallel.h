/* Parallel loops, and the limit that one call may put on their threads. */
#ifndef OM_CORE_PARALLEL_H
#define OM_CORE_PARALLEL_H

#include <stdbool.h>
#include <stdint.h>

typedef void om_range_fn(void *context, int64_t begin, int64_t end);

/* Whether a loop of `count` items is long enough for a second thread. */
static inline bool om_worth_threads(int64_t count, int64_t grain) {
    return count >= 2 && count / 2 >= grain;
}

/* The part of om_parallel_for that uses the pool. */
void om_spread_over_threads(int64_t count, int64_t grain, om_range_fn *body, void *context);

/* Calls `body` on disjoint ranges that cover [0, count), and returns when all are done.
 *
 * `grain` is the least number of items that is worth a thread. A loop of fewer than two grains runs
 * on the calling thread, as do nested loops and loops that find the pool busy. Where the ranges are
 * cut depends on the thread count, so an item's result must not depend on its range. Thread k
 * starts on the k-th part of the items, which keeps that data in its cache from call to call, and
 * then helps the others. */
static inline void om_parallel_for(int64_t count, int64_t grain, om_range_fn *body, void *context) {
    if (om_worth_threads(count, grain))
        om_spread_over_threads(count, grain, body, context);
    else if (count > 0)
        body(context, 0, count);
}

/* Lets the loops that the calling thread starts use at most `threads` threads. A value of 0, or one
 * above the current limit, changes nothing. Pass the result to om_restore_thread_limit. */
int om_limit_threads(int threads);
void om_restore_thread_limit(int before);

/* How many threads the current call may use. Size work with this, not with om_get_num_threads. */
int om_call_threads(void);

#endif
