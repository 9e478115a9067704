#include "core/plan_cache.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "core/assert.h"
#include "core/status.h"
#include "cpu/tuning.h"

enum {
    PLANS_PER_TYPE = 32,
    SHARED_PLANS = 256,
    CACHED_BYTES = 256 << 20,
    PLANS_PER_THREAD = 32,
    /* A call with a larger plan runs long enough that the lock does not matter. */
    MAX_THREAD_PLAN_BYTES = 128 << 10,
};

/* What a plan depends on, apart from the call's arguments. The tuning's version also changes with
 * the instruction set. */
typedef struct setting {
    const om_plan_type *type;
    unsigned tuning_version;
} setting;

/* A plan, with a copy of its key. */
typedef struct entry {
    setting made_for;
    void *plan;
    int64_t bytes;
    atomic_int holders; /* caches and running calls */
    int tensor_count, option_count;
    /* For each tensor: ABSENT, or its rank, dtype, device, and each axis's length and stride. Then
     * the options. */
    int64_t words[];
} entry;

static const int64_t ABSENT = INT64_MIN;

static int64_t device_word(om_device device) {
    return device.kind == OM_DEVICE_CPU
               ? 0
               : (int64_t)((uint64_t)device.kind << 32 | (uint32_t)device.index);
}

static inline bool is_current(const entry *known, setting now) {
    return known->made_for.type == now.type && known->made_for.tuning_version == now.tuning_version;
}

static inline bool serves(const entry *known, const setting *now, const om_plan_key *key) {
    if (!is_current(known, *now) || known->tensor_count != key->tensor_count ||
        known->option_count != key->option_count)
        return false;
    const int64_t *word = known->words;
    for (int k = 0; k < known->tensor_count; k++) {
        const om_tensor *given = key->tensors[k];
        if (*word++ != (given ? given->rank : ABSENT))
            return false;
        if (!given)
            continue;
        if (*word++ != given->dtype || *word++ != device_word(given->device))
            return false;
        for (int d = 0; d < given->rank; d++)
            if (*word++ != given->shape[d] || *word++ != given->strides[d])
                return false;
    }
    for (int k = 0; k < known->option_count; k++)
        if (*word++ != key->options[k])
            return false;
    return true;
}

/* The key has been checked. The caller is the one holder of the result. Null without memory. */
static entry *new_entry(const setting *now, const om_plan_key *key, void *plan, int64_t bytes) {
    OM_ASSERT(key->tensor_count <= OM_MAX_KEY_TENSORS && key->option_count >= 0);
    int words = key->option_count;
    for (int k = 0; k < key->tensor_count; k++)
        words += key->tensors[k] ? 3 + 2 * key->tensors[k]->rank : 1;
    entry *made = malloc(sizeof *made + (size_t)words * sizeof *made->words);
    if (!made)
        return NULL;
    *made = (entry){.made_for = *now,
                    .plan = plan,
                    .bytes = bytes,
                    .holders = 1,
                    .tensor_count = key->tensor_count,
                    .option_count = key->option_count};
    int64_t *word = made->words;
    for (int k = 0; k < key->tensor_count; k++) {
        const om_tensor *given = key->tensors[k];
        *word++ = given ? given->rank : ABSENT;
        if (!given)
            continue;
        *word++ = given->dtype;
        *word++ = device_word(given->device);
        for (int d = 0; d < given->rank; d++) {
            *word++ = given->shape[d];
            *word++ = given->strides[d];
        }
    }
    for (int k = 0; k < key->option_count; k++)
        *word++ = key->options[k];
    return made;
}

/* Of the shapes and strides only, which can be read safely from a key that has not been checked. */
static uint64_t hash_of(const om_plan_key *key) {
    uint64_t hash = 0;
    for (int k = 0; k < key->tensor_count; k++) {
        const om_tensor *given = key->tensors[k];
        for (int d = 0; given && d < given->rank && d < OM_MAX_RANK; d++)
            hash = (hash + ((uint64_t)given->shape[d] << 32) + (uint64_t)given->strides[d]) *
                   0x9e3779b97f4a7c15;
    }
    return hash;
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
/* The most recently used is last. A search reads only this array until a hash matches. */
static struct listing {
    uint64_t hash;
    const om_plan_type *type;
    entry *held;
} shared[SHARED_PLANS];
static int shared_count;
static int64_t shared_bytes;

static void lock(void) {
    pthread_mutex_lock(&mutex);
}

static void unlock(void) {
    pthread_mutex_unlock(&mutex);
}

static struct listing unlist(int place) {
    const struct listing taken = shared[place];
    memmove(shared + place, shared + place + 1, (size_t)(--shared_count - place) * sizeof *shared);
    return taken;
}

static void evict(int place) {
    entry *held = unlist(place).held;
    shared_bytes -= held->bytes;
    release(held);
}

/* The caller becomes a holder of the result. */
static entry *find_shared(const setting *now, const om_plan_key *key, uint64_t hash) {
    entry *found = NULL;
    lock();
    for (int place = shared_count - 1; place >= 0 && !found; place--) {
        if (shared[place].hash == hash && serves(shared[place].held, now, key)) {
            const struct listing moved = unlist(place);
            shared[shared_count++] = moved;
            found = hold(moved.held);
        }
    }
    unlock();
    return found;
}

static void add_shared(entry *added, uint64_t hash) {
    if (added->bytes > CACHED_BYTES)
        return;
    const om_plan_type *type = added->made_for.type;
    lock();
    for (int place = shared_count - 1, same_type = 0; place >= 0; place--)
        if (shared[place].type == type && ++same_type == PLANS_PER_TYPE)
            evict(place);
    while (shared_count == SHARED_PLANS || shared_bytes + added->bytes > CACHED_BYTES)
        evict(0);
    shared[shared_count++] = (struct listing){.hash = hash, .type = type, .held = hold(added)};
    shared_bytes += added->bytes;
    unlock();
}

/* The plans that one thread holds. */

typedef struct thread_plans {
    entry *slots[PLANS_PER_THREAD];
    uint32_t tags[PLANS_PER_THREAD]; /* the upper half of each plan's hash */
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

/* On success, the thread takes over the caller's hold. */
static bool add_to_thread(thread_plans *own, entry *added, uint32_t tag) {
    if (added->bytes > MAX_THREAD_PLAN_BYTES || own->running || !has_thread_end)
        return false;
    if (!own->registered && pthread_setspecific(thread_end, own) != 0)
        return false;
    own->registered = true;
    own->last_used = own->next_replaced++ % PLANS_PER_THREAD;
    release(own->slots[own->last_used]);
    own->slots[own->last_used] = added;
    own->tags[own->last_used] = tag;
    return true;
}

static inline om_status run_last_used(thread_plans *own, const om_plan_key *key) {
    const entry *known = own->slots[own->last_used];
    own->running++;
    const om_status status = known->made_for.type->run(known->plan, key);
    own->running--;
    return status;
}

static bool find_in_thread(thread_plans *own, const setting *now, const om_plan_key *key,
                           uint32_t tag) {
    unsigned matches = 0;
    for (unsigned slot = 0; slot < PLANS_PER_THREAD; slot++) /* this loop becomes a few vectors */
        matches += own->tags[slot] == tag;
    for (unsigned slot = 0; matches > 0 && slot < PLANS_PER_THREAD; slot++) {
        if (own->tags[slot] == tag && own->slots[slot] && serves(own->slots[slot], now, key)) {
            own->last_used = slot;
            return true;
        }
    }
    return false;
}

__attribute__((noinline)) static om_status
search_and_run(thread_plans *own, const om_plan_type *type, const om_plan_key *key) {
    const setting *now = &(setting){type, om_tuning_version()};
    const uint64_t hash = hash_of(key);
    const uint32_t tag = (uint32_t)(hash >> 32);
    if (find_in_thread(own, now, key, tag))
        return run_last_used(own, key);
    entry *found = find_shared(now, key, hash);
    if (!found) {
        void *plan = NULL;
        int64_t bytes = 0;
        om_isa isa;
        OM_TRY(om_get_isa(&isa));
        OM_TRY(now->type->make(key, isa, &plan, &bytes));
        found = new_entry(now, key, plan, bytes);
        if (!found) {
            const om_status status = now->type->run(plan, key);
            now->type->destroy(plan);
            return status;
        }
        if (bytes >= now->type->least_shared_bytes || own->running)
            add_shared(found, hash);
    }
    if (add_to_thread(own, found, tag))
        return run_last_used(own, key);
    const om_status status = now->type->run(found->plan, key);
    release(found);
    return status;
}

om_status om_run_cached_plan(const om_plan_type *type, const om_plan_key *key) {
    const setting now = {type, om_tuning_version()};
    thread_plans *own = &own_plans;
    __asm__("" : "+r"(own)); /* or gcc calls __tls_get_addr again for each use */
    const entry *last = own->slots[own->last_used];
    return last && serves(last, &now, key) ? run_last_used(own, key)
                                           : search_and_run(own, type, key);
}

const void *om_last_cached_plan(const om_plan_type *type) {
    const thread_plans *own = &own_plans;
    __asm__("" : "+r"(own));
    const entry *last = own->slots[own->last_used];
    return last && is_current(last, (setting){type, om_tuning_version()}) ? last->plan : NULL;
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
    for (int place = shared_count - 1; place >= 0; place--)
        if (!type || shared[place].type == type)
            evict(place);
    unlock();
}
