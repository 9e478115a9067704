/* The plans of recent om_fft calls. */
#include <pthread.h>

#include "core/cuda.h"
#include "fft/plan.h"

enum { CACHED_PLANS = 32, CACHED_BYTES = 256 << 20 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static om_fft_plan *plans[CACHED_PLANS]; /* the latest used first */
static int plan_count;
static int64_t cached_bytes;

static void lock(void) {
    pthread_mutex_lock(&mutex);
}

static void unlock(void) {
    pthread_mutex_unlock(&mutex);
}

/* A child must not inherit a lock that a thread of its parent held. Registering on first use would
 * race with a fork that has already begun. */
__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(lock, unlock, unlock);
}

/* `known` has been checked, so its counts bound the loops. */
static bool same_layout(const om_tensor *known, const om_tensor *tensor) {
    bool same = known->rank == tensor->rank && known->dtype == tensor->dtype &&
                om_same_device(known->device, tensor->device);
    for (int d = 0; same && d < known->rank; d++)
        same = known->shape[d] == tensor->shape[d] && known->strides[d] == tensor->strides[d];
    return same;
}

static bool same_spec(const om_fft_spec *known, const om_fft_spec *spec) {
    bool same = known->kind == spec->kind && known->direction == spec->direction &&
                known->norm == spec->norm && known->axis_count == spec->axis_count &&
                known->max_threads == spec->max_threads;
    for (int i = 0; same && i < known->axis_count; i++)
        same = known->axes[i] == spec->axes[i];
    return same;
}

static void put_first(om_fft_plan *plan, int place) {
    for (; place > 0; place--)
        plans[place] = plans[place - 1];
    plans[0] = plan;
    atomic_fetch_add(&plan->owners, 1);
}

static void evict_oldest(void) {
    om_fft_plan *plan = plans[--plan_count];
    cached_bytes -= plan->arena.bytes;
    om_fft_plan_destroy(plan);
}

om_fft_plan *om_fft_cache_find(const om_tensor *out, const om_tensor *in, const om_fft_spec *spec,
                               om_isa isa) {
    om_fft_plan *found = NULL;
    lock();
    for (int i = 0; !found && i < plan_count; i++) {
        if (plans[i]->isa == isa && same_layout(&plans[i]->out, out) &&
            same_layout(&plans[i]->in, in) && same_spec(&plans[i]->spec, spec)) {
            found = plans[i];
            put_first(found, i);
        }
    }
    unlock();
    return found;
}

void om_fft_cache_add(om_fft_plan *plan) {
    if (plan->arena.bytes > CACHED_BYTES)
        return;
    lock();
    while (plan_count == CACHED_PLANS || cached_bytes + plan->arena.bytes > CACHED_BYTES)
        evict_oldest();
    cached_bytes += plan->arena.bytes;
    put_first(plan, plan_count++);
    unlock();
}

void om_fft_clear_cache(void) {
    if (om_cuda_module_in_use())
        om_cuda_module_in_use()->fft_clear_cache();
    lock();
    while (plan_count)
        evict_oldest();
    unlock();
    om_fft_scratch_clear();
}
