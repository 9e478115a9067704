#include "core/parallel.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "core/arith.h"
#include "core/pool.h"
#include "core/status.h"
#include "core/system.h"

/* More ranges than threads let a thread that was held up pass work on, at one atomic a range. */
enum { MAX_RANGES_PER_THREAD = 8, GRAINS_PER_EXTRA_RANGE = 16 };

static atomic_int thread_count; /* 0 until first asked for */

om_status om_set_num_threads(int threads) {
    if (threads < 1 || threads > OM_MAX_THREADS)
        return OM_FAIL(OM_ERROR_ARGUMENT, "the thread count is %d; it must be from 1 to %d",
                       threads, OM_MAX_THREADS);
    atomic_store_explicit(&thread_count, threads, memory_order_relaxed);
    return OM_OK;
}

int om_get_num_threads(void) {
    if (atomic_load_explicit(&thread_count, memory_order_relaxed) == 0) {
        const char *text = getenv("OPMARK_NUM_THREADS");
        const long asked = text ? strtol(text, NULL, 10) : 0;
        const int threads = (int)om_min(asked > 0 ? asked : om_usable_cpus(), OM_MAX_THREADS);
        int unset = 0;
        atomic_compare_exchange_strong(&thread_count, &unset, threads);
    }
    return atomic_load_explicit(&thread_count, memory_order_relaxed);
}

typedef struct job {
    om_range_fn *body;
    void *context;
    int64_t count, ranges;
} job;

static int64_t range_start(const job *work, int64_t range) {
    return work->count / work->ranges * range + om_min(range, work->count % work->ranges);
}

static void run_range(void *argument, int range) {
    const job *work = argument;
    work->body(work->context, range_start(work, range), range_start(work, range + 1));
}

void om_parallel_for(int64_t count, int64_t grain, om_range_fn *body, void *context) {
    if (count <= 0)
        return;
    grain = om_max(grain, 1);
    const int threads = count / 2 < grain ? 1 : om_get_num_threads();
    if (threads == 1) {
        body(context, 0, count);
        return;
    }
    const int64_t grains = count / grain;
    const int64_t per_thread =
        om_min(1 + grains / threads / GRAINS_PER_EXTRA_RANGE, MAX_RANGES_PER_THREAD);
    job work = {.body = body,
                .context = context,
                .count = count,
                .ranges = om_min(grains, threads * per_thread)};
    if (!om_pool_run(threads, (int)work.ranges, run_range, &work))
        body(context, 0, count);
}
