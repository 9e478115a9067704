#include "worker/peak.h"

#include <math.h>

#include "base/clock.h"
#include "core/pool.h"

/* A trial outlasts the tens of microseconds in which a core powers up its wide units. */
enum { TRIALS = 5, TRIAL_NS = 200000, BATCH_ITERATIONS = 2048 };
/* Spare tasks let a fast core take over work from a slow one. */
enum { TASKS_PER_THREAD = 8 };

static bool can_serve(const peak_loop *loop, om_dtype dtype) {
    return loop->dtype == dtype || (loop->dtype == OM_INT16 && dtype == OM_INT8) ||
           (loop->dtype == OM_FLOAT32 && om_dtype_size(dtype) < sizeof(float));
}

/* In flops per nanosecond. It takes the best batch, so that an interruption does not count. */
static double trial(const peak_loop *loop) {
    double best_ns = INFINITY;
    for (int64_t start = clock_ns(), before = start; before - start < TRIAL_NS;) {
        loop->run(BATCH_ITERATIONS);
        const int64_t after = clock_ns();
        best_ns = fmin(best_ns, (double)(after - before));
        before = after;
    }
    return (double)loop->flops * BATCH_ITERATIONS / best_ns;
}

/* The loops are timed because the widest is not always the fastest: some CPUs lower their clock for
 * it, or do bfloat16 dot products more slowly than float32 arithmetic. */
static peak_loop race(om_dtype dtype) {
    const double clearly_faster = 1.02;
    peak_loop loops[MAX_PEAK_LOOPS], best = {0};
    double rates[MAX_PEAK_LOOPS] = {0}, best_rate = 0;
    const int count = peak_loops_available(loops);
    for (int round = 0; round < TRIALS; round++)
        for (int k = 0; k < count; k++)
            if (can_serve(&loops[k], dtype))
                rates[k] = fmax(rates[k], trial(&loops[k]));
    for (int k = 0; k < count; k++) {
        if (rates[k] > clearly_faster * best_rate) {
            best = loops[k];
            best_rate = rates[k];
        }
    }
    return best;
}

const peak_loop *peak_fastest_loop(om_dtype dtype) {
    static peak_loop fastest[OM_DTYPE_COUNT];
    if (!fastest[dtype].run)
        fastest[dtype] = race(dtype);
    return fastest[dtype].run ? &fastest[dtype] : NULL;
}

typedef struct job {
    const peak_loop *loop;
    int64_t iterations;
    int tasks;
} job;

static void run_task(void *context, int task) {
    const job *work = context;
    const int64_t share = work->iterations / work->tasks + (task < work->iterations % work->tasks);
    if (share > 0)
        work->loop->run(share);
}

void peak_run(const peak_loop *loop, int64_t flops, int threads) {
    job work = {loop, (flops + loop->flops / 2) / loop->flops, threads * TASKS_PER_THREAD};
    om_pool_run(threads, work.tasks, run_task, &work);
}
