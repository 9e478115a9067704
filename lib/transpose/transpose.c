#include <opmark/transpose.h>

#include <pthread.h>
#include <stdlib.h>

#include "core/arith.h"
#include "core/cuda.h"
#include "core/status.h"
#include "transpose/schedule.h"

struct om_transpose_plan {
    om_copy_layout layout;
    om_schedule schedule;
};

/* A cache starts to miss before it is full, and a large one sooner, as more cores share it. */
static int64_t usable_cache_bytes(void) {
    enum { SMALL_CACHE_BYTES = 16 << 20 };
    const int64_t last = om_cache_sizes()->last;
    return om_max(last / 2, om_min(last, SMALL_CACHE_BYTES) * 3 / 4);
}

static om_status make_plan(om_transpose_plan *plan, const om_tensor *out, const om_tensor *in,
                           const int *perm, om_isa isa) {
    OM_TRY(om_transpose_layout(&plan->layout, out, in, perm));
    if (om_on_gpu(in))
        return OM_OK;
    om_schedule_copy(&plan->schedule, &plan->layout, isa, usable_cache_bytes());
    return OM_OK;
}

static om_status no_memory(void) {
    return OM_FAIL(OM_ERROR_MEMORY, "there is no memory for a transpose plan");
}

om_status om_transpose_plan_create(om_transpose_plan **plan, const om_tensor *out,
                                   const om_tensor *in, const int *perm) {
    if (!plan)
        return OM_FAIL(OM_ERROR_ARGUMENT, "the place for the plan is null");
    *plan = NULL;
    om_isa isa;
    OM_TRY(om_get_isa(&isa));
    om_transpose_plan *made = malloc(sizeof *made);
    const om_status status = made ? make_plan(made, out, in, perm, isa) : no_memory();
    if (status == OM_OK)
        *plan = made;
    else
        free(made);
    return status;
}

om_status om_transpose_plan_run(const om_transpose_plan *plan, void *out, const void *in) {
    if (!plan)
        return OM_FAIL(OM_ERROR_ARGUMENT, "the plan is null");
    const om_copy_layout *layout = &plan->layout;
    om_extent read = layout->in_extent, written = layout->out_extent;
    if (read.elements == 0)
        return OM_OK;
    OM_TRY(om_check_data(in, layout->dtype, "the input", &read));
    OM_TRY(om_check_data(out, layout->dtype, "out", &written));
    OM_TRY(om_check_disjoint(&written, "out", &read, "the input"));
    if (layout->device.kind == OM_DEVICE_CUDA)
        return OM_CUDA_CALL(om_cuda_transpose, layout->device.index, layout, out, in);
    om_run_schedule(&plan->schedule, (char *)out + layout->out_start,
                    (const char *)in + layout->in_start);
    return OM_OK;
}

void om_transpose_plan_destroy(om_transpose_plan *plan) {
    free(plan);
}

om_status om_transpose_shape(int64_t *shape, const om_tensor *in, const int *perm) {
    om_extent extent;
    int axes[OM_MAX_RANK];
    OM_TRY(om_check_layout(in, "the input", &extent));
    const int rank = in->rank;
    if (!shape && rank > 0)
        return OM_FAIL(OM_ERROR_ARGUMENT, "the place for the shape is null");
    OM_TRY(om_check_permutation(perm, rank, axes));
    for (int k = 0; k < rank; k++)
        shape[k] = in->shape[axes[k]];
    return OM_OK;
}

/* A plan, with the arguments that it was made from. */
typedef struct cached_plan {
    bool valid;
    om_isa isa;
    om_tensor out, in;
    int perm[OM_MAX_RANK];
    om_transpose_plan plan;
} cached_plan;

enum { CACHED_PLANS = 4 };

/* One for each thread, so that a hit takes no lock. */
typedef struct plan_cache {
    int oldest;
    cached_plan entries[CACHED_PLANS];
} plan_cache;

static pthread_key_t cache_key;
static bool have_cache_key;

static void create_cache_key(void) {
    have_cache_key = pthread_key_create(&cache_key, free) == 0;
}

static plan_cache *thread_cache(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_cache_key);
    if (!have_cache_key)
        return NULL;
    plan_cache *cache = pthread_getspecific(cache_key);
    if (cache)
        return cache;
    cache = calloc(1, sizeof *cache);
    if (cache && pthread_setspecific(cache_key, cache) == 0)
        return cache;
    free(cache);
    return NULL;
}

static bool same_layout(const om_tensor *known, const om_tensor *given) {
    bool same = given && given->rank == known->rank && given->dtype == known->dtype &&
                om_same_device(given->device, known->device);
    for (int k = 0; same && k < known->rank; k++)
        same = given->shape[k] == known->shape[k] && given->strides[k] == known->strides[k];
    return same;
}

static int perm_entry(const int *perm, int rank, int k) {
    return perm ? perm[k] : rank - 1 - k;
}

static bool serves(const cached_plan *entry, const om_tensor *out, const om_tensor *in,
                   const int *perm, om_isa isa) {
    bool same = entry->valid && entry->isa == isa && same_layout(&entry->in, in) &&
                same_layout(&entry->out, out);
    for (int k = 0; same && k < in->rank; k++)
        same = entry->perm[k] == perm_entry(perm, in->rank, k);
    return same;
}

om_status om_transpose(const om_tensor *out, const om_tensor *in, const int *perm) {
    om_isa isa;
    OM_TRY(om_get_isa(&isa));
    plan_cache *cache = thread_cache();
    if (!cache)
        return no_memory();
    for (int k = 0; k < CACHED_PLANS; k++)
        if (serves(&cache->entries[k], out, in, perm, isa))
            return om_transpose_plan_run(&cache->entries[k].plan, out->data, in->data);

    cached_plan *entry = &cache->entries[cache->oldest];
    entry->valid = false;
    OM_TRY(make_plan(&entry->plan, out, in, perm, isa));
    entry->isa = isa;
    entry->out = *out;
    entry->in = *in;
    for (int k = 0; k < in->rank; k++)
        entry->perm[k] = perm_entry(perm, in->rank, k);
    entry->valid = true;
    cache->oldest = (cache->oldest + 1) % CACHED_PLANS;
    return om_transpose_plan_run(&entry->plan, out->data, in->data);
}
