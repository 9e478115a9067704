#include "core/parallel.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "core/arith.h"
#include "core/pool.h"
#include "core/status.h"
#include "core/system.h"
#include "core/team.h"

/* With more ranges than threads, others can take over work from a thread that was delayed. Each
 * range costs one atomic operation. */
enum { MAX_RANGES_PER_THREAD = 8, GRAINS_PER_EXTRA_RANGE = 16 };

static atomic_int thread_count;        /* 0 until first asked for */
static _Thread_local int thread_limit; /* 0 if there is none */
static _Thread_local om_team team;     /* without `run` if the pool is used */

static om_status check_count(int threads) {
    if (threads < 1 || threads > OM_MAX_THREADS)
        return OM_FAIL(OM_ERROR_ARGUMENT, "the thread count is %d; it must be from 1 to %d",
                       threads, OM_MAX_THREADS);
    return OM_OK;
}

om_status om_set_team(const om_team *chosen) {
    if (chosen) {
        OM_TRY(check_count(chosen->threads));
        if (!chosen->run)
            return OM_FAIL(OM_ERROR_ARGUMENT, "the team's run function is null");
    }
    team = chosen ? *chosen : (om_team){0};
    return OM_OK;
}

om_status om_set_num_threads(int threads) {
    OM_TRY(check_count(threads));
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

int om_limit_threads(int threads) {
    const int before = thread_limit;
    if (threads > 0 && (before == 0 || threads < before))
        thread_limit = threads;
    return before;
}

void om_restore_thread_limit(int before) {
    thread_limit = before;
}

static int all_threads(void) {
    return team.run ? team.threads : om_get_num_threads();
}

int om_call_threads(void) {
    const int threads = all_threads(), limit = thread_limit;
    return limit > 0 && limit < threads ? limit : threads;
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

/* A member of a team has no team itself, so a nested loop would start the pool. */
static void run_range_alone(void *argument, int range) {
    const int before = om_limit_threads(1);
    run_range(argument, range);
    om_restore_thread_limit(before);
}

void om_spread_over_threads(int64_t count, int64_t grain, om_range_fn *body, void *context) {
    const int threads = om_call_threads();
    if (threads == 1) {
        body(context, 0, count);
        return;
    }
    /* Under a limit the pool keeps its size. With one range per thread, no more can be at work. */
    const int pool_size = all_threads();
    const int64_t grains = count / om_max(grain, 1);
    const int64_t per_thread =
        threads < pool_size
            ? 1
            : om_min(1 + grains / threads / GRAINS_PER_EXTRA_RANGE, MAX_RANGES_PER_THREAD);
    job work = {.body = body,
                .context = context,
                .count = count,
                .ranges = om_min(grains, threads * per_thread)};
    if (team.run)
        om_team_run(&team, (int)work.ranges, run_range_alone, &work);
    else if (!om_pool_run(pool_size, (int)work.ranges, run_range, &work))
        body(context, 0, count);
}
