/* The cache of plans behind the one-shot calls of every family.
 *
 * The process keeps the 32 most recently used plans of each type, and 256 MiB of them in all,
 * behind one lock. In front of that, each thread holds on to the last 32 small plans that it got,
 * so that a tiny call takes no lock and writes no shared memory. A plan is freed when no cache and
 * no running call holds it. Plans that were made for another instruction set, tuning or forced
 * method are never found. */
#ifndef OM_CORE_PLAN_CACHE_H
#define OM_CORE_PLAN_CACHE_H

#include <opmark/core.h>

enum { OM_MAX_KEY_TENSORS = 6 };

/* The arguments of a call. Two calls share a plan if their tensors are equal in all but the data
 * pointers, and their options are equal.
 *
 * The arguments need not have been checked. Shapes and options are read only once their counts are
 * known to match those of a call that succeeded. */
typedef struct om_plan_key {
    int tensor_count, option_count;
    const om_tensor *tensors[OM_MAX_KEY_TENSORS]; /* null where absent */
    const int *options;
    const void *context; /* for the family's own functions; it is not compared */
} om_plan_key;

/* A family's plans. Its address tells them from those of other families. */
typedef struct om_plan_type {
    /* Checks the arguments, and makes a plan that takes `*bytes` of memory. */
    om_status (*make)(const om_plan_key *key, om_isa isa, void **plan, int64_t *bytes);
    /* Runs a plan on the key's data. Several threads may run one plan at once. */
    om_status (*run)(const void *plan, const om_plan_key *key);
    /* May be called with the cache's lock held. */
    void (*destroy)(void *plan);
    /* A plan of fewer bytes is quicker to make again than to share, so only its thread keeps it. */
    int64_t least_shared_bytes;
} om_plan_type;

/* Finds or makes the plan, and runs it. `make` and `run` may themselves call this function. If
 * there is no memory to keep a plan, it is still run. */
om_status om_run_cached_plan(const om_plan_type *type, const om_plan_key *key);

/* The small plan that this thread ran last, if it has this type and is not out of date; else null.
 * It lives until the thread's next call of another function here. */
const void *om_last_cached_plan(const om_plan_type *type);

/* Drops the plans of one type, or of all types if `type` is null. The few small ones that other
 * threads hold are freed when those threads replace them or end. */
void om_plan_cache_clear(const om_plan_type *type);

#endif
