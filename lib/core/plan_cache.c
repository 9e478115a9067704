#include "core/plan_cache.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "core/assert.h"
#include "core/status.h"
#include "core/tensor.h"
#include "cpu/tuning.h"

enum {
    PLANS_PER_TYPE = 32,
    CACHED_BYTES = 256 << 20,
    PLANS_PER_THREAD = 8,
    /* A call with a larger plan runs long enough that the lock does not matter. */
    MAX_THREAD_PLAN_BYTES = 128 << 10,
};

/* What a plan depends on, apart from the call's arguments. */
typedef struct setting {
    const om_plan_type *type;
    om_isa isa;
    unsigned tuning_version;
} setting;

/* A plan, with a copy of its key. */
typedef struct entry {
    setting made_for;
    void *plan;
    int tensor_count, option_count;
    const int *options; /* stored after the tensors */
    unsigned absent;    /* one bit per tensor */
    int64_t bytes;
    atomic_int holders;        /* caches and running calls */
    struct entry *less_recent; /* in the shared list */
    om_tensor tensors[];
} entry;

static bool same_layout(const om_tensor *known, const om_tensor *given) {
    if (known->rank != given->rank || known->dtype != given->dtype ||
        !om_same_device(known->device, given->device))
        return false;
    for (int d = 0; d < known->rank; d++)
        if (known->shape[d] != given->shape[d] || known->strides[d] != given->strides[d])
            return false;
    return true;
}

static inline bool serves(const entry *known, setting now, const om_plan_key *key) {
    if (known->made_for.type != now.type || known->made_for.isa != now.isa ||
        known->made_for.tuning_version != now.tuning_version ||
        known->tensor_count != key->tensor_count || known->option_count != key->option_count)
        return false;
    for (int k = 0; k < known->tensor_count; k++) {
        const om_tensor *given = key->tensors[k];
        if (known->absent >> k & 1 ? given != NULL
                                   : !given || !same_layout(&known->tensors[k], given))
            return false;
    }
    for (int k = 0; k < known->option_count; k++)
        if (known->options[k] != key->options[k])
            return false;
    return true;
}

/* The caller is the one holder of the result. Null if memory has run out. */
static entry *new_entry(setting now, const om_plan_key *key, void *plan, int64_t bytes) {
    OM_ASSERT(key->tensor_count <= OM_MAX_KEY_TENSORS && key->option_count >= 0);
    entry *made = malloc(sizeof *made + (size_t)key->tensor_count * sizeof(om_tensor) +
                         (size_t)key->option_count * sizeof(int));
    if (!made)
        return NULL;
    int *options = (int *)(made->tensors + key->tensor_count);
    *made = (entry){.made_for = now,
                    .plan = plan,
                    .tensor_count = key->tensor_count,
                    .option_count = key->option_count,
                    .options = options,
                    .bytes = bytes,
                    .holders = 1};
    for (int k = 0; k < key->tensor_count; k++) {
        if (key->tensors[k])
            made->tensors[k] = *key->tensors[k];
        else
            made->absent |= 1U << k;
    }
    for (int k = 0; k < key->option_count; k++)
        options[k] = key->options[k];
    return made;
}

static entry *hold(entry *held) {
    atomic_fetch_add(&held->holders, 1);
    return held;
}

static void release(entry *held) {
    if (held && atomic_fetch_sub(&held->holders, 1) == 1) {
        held->made_for.type->destroy(held->plan);
        free(held);
    }
}

/* The list that all threads share. */

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static entry *most_recent;

static void lock(void) {
    pthread_mutex_lock(&mutex);
}

static void unlock(void) {
    pthread_mutex_unlock(&mutex);
}

static void remove_shared(entry **link) {
    entry *removed = *link;
    *link = removed->less_recent;
    release(removed);
}

/* The caller becomes a holder of the result. */
static entry *find_shared(setting now, const om_plan_key *key) {
    lock();
    entry **link = &most_recent;
    while (*link && !serves(*link, now, key))
        link = &(*link)->less_recent;
    entry *found = *link;
    if (found) {
        *link = found->less_recent;
        found->less_recent = most_recent;
        most_recent = hold(found);
    }
    unlock();
    return found;
}

static void add_shared(entry *added) {
    if (added->bytes > CACHED_BYTES)
        return;
    lock();
    added->less_recent = most_recent;
    most_recent = hold(added);
    int64_t bytes = 0;
    int same_type = 0;
    for (entry **link = &most_recent; *link;) {
        const bool counts = (*link)->made_for.type == added->made_for.type;
        if (bytes + (*link)->bytes > CACHED_BYTES || (counts && same_type == PLANS_PER_TYPE)) {
            remove_shared(link);
            continue;
        }
        bytes += (*link)->bytes;
        same_type += counts;
        link = &(*link)->less_recent;
    }
    unlock();
}

/* The plans that one thread holds. */

typedef struct thread_plans {
    entry *slots[PLANS_PER_THREAD];
    unsigned last_used, next_replaced;
    int running;     /* calls that are running one of these plans; none is replaced meanwhile */
    bool registered; /* whether release_thread_plans will run when the thread ends */
} thread_plans;

static _Thread_local thread_plans own_plans;
static pthread_key_t thread_end;
static bool has_thread_end;

static void release_thread_plans(void *argument) {
    thread_plans *own = argument;
    for (int k = 0; k < PLANS_PER_THREAD; k++)
        release(own->slots[k]);
    *own = (thread_plans){0};
}

/* A child must not inherit the lock from a thread of its parent. Registering that on first use
 * would race with a fork that has already begun. */
__attribute__((constructor)) static void watch_forks_and_threads(void) {
    pthread_atfork(lock, unlock, unlock);
    has_thread_end = pthread_key_create(&thread_end, release_thread_plans) == 0;
}

static void add_to_thread(thread_plans *own, entry *added) {
    if (added->bytes > MAX_THREAD_PLAN_BYTES || own->running || !has_thread_end)
        return;
    if (!own->registered && pthread_setspecific(thread_end, own) != 0)
        return;
    own->registered = true;
    own->last_used = own->next_replaced++ % PLANS_PER_THREAD;
    release(own->slots[own->last_used]);
    own->slots[own->last_used] = hold(added);
}

__attribute__((noinline)) static om_status run_shared(thread_plans *own, setting now,
                                                      const om_plan_key *key) {
    entry *found = find_shared(now, key);
    if (!found) {
        void *plan = NULL;
        int64_t bytes = 0;
        OM_TRY(now.type->make(key, now.isa, &plan, &bytes));
        found = new_entry(now, key, plan, bytes);
        if (!found) {
            const om_status status = now.type->run(plan, key);
            now.type->destroy(plan);
            return status;
        }
        add_shared(found);
    }
    add_to_thread(own, found);
    const om_status status = now.type->run(found->plan, key);
    release(found);
    return status;
}

om_status om_run_cached_plan(const om_plan_type *type, const om_plan_key *key) {
    om_isa isa;
    OM_TRY(om_get_isa(&isa));
    const setting now = {.type = type, .isa = isa, .tuning_version = om_tuning_version()};
    thread_plans *own = &own_plans;
    __asm__("" : "+r"(own)); /* or gcc calls __tls_get_addr again for each use */
    for (unsigned k = 0; k < PLANS_PER_THREAD; k++) {
        const unsigned slot = (own->last_used + k) % PLANS_PER_THREAD;
        const entry *known = own->slots[slot];
        if (known && serves(known, now, key)) {
            own->last_used = slot;
            own->running++;
            const om_status status = type->run(known->plan, key);
            own->running--;
            return status;
        }
    }
    return run_shared(own, now, key);
}

void om_plan_cache_clear(const om_plan_type *type) {
    for (int k = 0; k < PLANS_PER_THREAD && !own_plans.running; k++) {
        entry *known = own_plans.slots[k];
        if (known && (!type || known->made_for.type == type)) {
            own_plans.slots[k] = NULL;
            release(known);
        }
    }
    lock();
    for (entry **link = &most_recent; *link;) {
        if (!type || (*link)->made_for.type == type)
            remove_shared(link);
        else
            link = &(*link)->less_recent;
    }
    unlock();
}
