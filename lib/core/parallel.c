#include "core/parallel.h"

#include <fenv.h>
#include <pthread.h>
#include <pthreadpool.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "core/arith.h"
#include "core/status.h"
#include "core/system.h"

/* More ranges than threads let a thread that was held up pass work on, at one atomic a range. */
enum { MAX_RANGES_PER_THREAD = 8, GRAINS_PER_EXTRA_RANGE = 16 };

static atomic_int thread_count; /* 0 until first asked for */
static atomic_flag pool_busy = ATOMIC_FLAG_INIT;
static pthreadpool_t pool; /* owned by whoever set pool_busy */
static int pool_wanted;    /* the thread count that it was made for */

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

/* The pool's threads do not exist in a forked child, so it cannot even be destroyed there. */
static void forget_pool(void) {
    pool = NULL;
    atomic_flag_clear(&pool_busy);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_pool);
}

static void *await_release(void *release) {
    while (sem_wait(release) != 0)
        continue;
    return NULL;
}

/* pthreadpool_create waits for ever for a thread that could not start, as under a limit on address
 * space or on processes. So they are tried first, and a pool near such a limit takes only half. */
static int affordable_threads(int wanted) {
    pthread_t *probes = malloc((size_t)wanted * sizeof *probes);
    sem_t release;
    sem_init(&release, 0, 0);
    int started = 0;
    while (probes && started < wanted &&
           pthread_create(&probes[started], NULL, await_release, &release) == 0)
        started++;
    for (int k = 0; k < started; k++)
        sem_post(&release);
    for (int k = 0; k < started; k++)
        pthread_join(probes[k], NULL);
    sem_destroy(&release);
    free(probes);
    return started == wanted ? wanted : 1 + started / 2;
}

/* Without a pool, pthreadpool takes the null one to mean the calling thread. */
static void resize_pool(int threads) {
    if (pool && pool_wanted == threads)
        return;
    pthreadpool_destroy(pool);
    const int affordable = affordable_threads(threads);
    pool = affordable > 1 ? pthreadpool_create((size_t)affordable) : NULL;
    pool_wanted = threads;
}

typedef struct job {
    om_range_fn *body;
    void *context;
    int64_t count, ranges;
    femode_t mode; /* how the caller rounds, and whether it flushes denormals */
} job;

static int64_t range_start(const job *work, int64_t range) {
    return work->count / work->ranges * range + om_min(range, work->count % work->ranges);
}

static void run_range(void *argument, size_t range) {
    const job *work = argument;
    fesetmode(&work->mode);
    work->body(work->context, range_start(work, (int64_t)range),
               range_start(work, (int64_t)range + 1));
}

static bool claim_pool(void) {
    return !atomic_flag_test_and_set_explicit(&pool_busy, memory_order_acquire);
}

void om_parallel_for(int64_t count, int64_t grain, om_range_fn *body, void *context) {
    if (count <= 0)
        return;
    grain = om_max(grain, 1);
    const int threads = count / 2 < grain ? 1 : om_get_num_threads();
    if (threads == 1 || !claim_pool()) {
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
    fegetmode(&work.mode);
    resize_pool(threads);
    pthreadpool_parallelize_1d(pool, run_range, &work, (size_t)work.ranges, 0);
    atomic_flag_clear_explicit(&pool_busy, memory_order_release);
}
