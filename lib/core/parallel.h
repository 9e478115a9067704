#ifndef OM_CORE_PARALLEL_H
#define OM_CORE_PARALLEL_H

#include <stdint.h>

typedef void om_range_fn(void *context, int64_t begin, int64_t end);

/* Calls `body` on disjoint ranges that cover [0, count), and returns when all are done.
 *
 * `grain` is the least number of items worth a thread: fewer than two grains stay on the caller, as
 * do nested calls and calls that find the pool busy. Where the ranges are cut depends on the thread
 * count, so an item's result must not depend on its range. Thread k starts on the k-th part of the
 * items, which keeps data in its cache from call to call, and then helps the others. */
void om_parallel_for(int64_t count, int64_t grain, om_range_fn *body, void *context);

#endif
