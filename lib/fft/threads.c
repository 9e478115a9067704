#include "fft/threads.h"

#include <stdatomic.h>

#include "core/arith.h"
#include "core/system.h"
#include "fft/memory.h"

static _Thread_local int limit;

void om_fft_limit_threads(int threads) {
    limit = threads;
}

int om_fft_threads(void) {
    return (int)om_min(om_get_num_threads(), limit ? limit : OM_MAX_THREADS);
}

typedef struct shares {
    om_range_fn *body;
    void *context;
    int64_t count, parts;
} shares;

static void run_shares(void *context, int64_t begin, int64_t end) {
    const shares *work = context;
    const int64_t each = work->count / work->parts, left = work->count % work->parts;
    work->body(work->context, begin * each + om_min(begin, left), end * each + om_min(end, left));
}

/* Under a limit there are only that many ranges, so no more threads can be at work. */
void om_fft_sweep(int64_t count, int64_t grain, om_range_fn *body, void *context) {
    if (count < 2 * grain)
        body(context, 0, count);
    else if (om_fft_threads() == om_get_num_threads())
        om_parallel_for(count, grain, body, context);
    else {
        shares work = {body, context, count, om_min(om_fft_threads(), count / om_max(grain, 1))};
        om_parallel_for(work.parts, 1, run_shares, &work);
    }
}

typedef struct job {
    fft_range_fn *body;
    const void *context;
    int64_t scratch_bytes;
    atomic_bool failed;
} job;

static bool run_with_scratch(const job *work, int64_t begin, int64_t end) {
    if (work->scratch_bytes <= FFT_STACK_SCRATCH) {
        _Alignas(OM_CACHE_LINE) char small[FFT_STACK_SCRATCH];
        return work->body(work->context, begin, end, small);
    }
    const fft_scratch scratch = om_fft_scratch_take(work->scratch_bytes);
    const bool done = scratch.memory && work->body(work->context, begin, end, scratch.memory);
    om_fft_scratch_give(scratch);
    return done;
}

static void run_range(void *context, int64_t begin, int64_t end) {
    job *work = context;
    if (!run_with_scratch(work, begin, end))
        atomic_store(&work->failed, true);
}

bool om_fft_spread(int64_t count, int64_t grain, int64_t scratch_bytes, fft_range_fn *body,
                   const void *context) {
    job work = {body, context, scratch_bytes, false};
    if (count < 2 * grain)
        return run_with_scratch(&work, 0, count);
    om_fft_sweep(count, grain, run_range, &work);
    return !atomic_load(&work.failed);
}
