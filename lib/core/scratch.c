#include "core/scratch.h"

#include <opmark/core.h>
#include <stdatomic.h>

#include "core/arith.h"
#include "core/parallel.h"
#include "cpu/caches.h"

enum {
    KEPT_BLOCKS = 64,
    KEPT_BYTES = 256 << 20,
    /* A block with more small pages than the first-level TLB holds is rounded up to the size that
     * om_alloc puts on huge pages. */
    MAX_SMALL_BLOCK = 256 << 10,
    HUGE_BLOCK = 4 << 20,
};

/* The idle blocks. Each holds its own size in its first bytes. */
static _Atomic(int64_t *) kept[KEPT_BLOCKS];
static atomic_llong kept_bytes;

/* Each thread starts at a slot of its own, and so tends to find the block that is in its cache. */
static unsigned home_slot(void) {
    static atomic_uint threads;
    static _Thread_local unsigned home;
    if (!home)
        home = 4 * (atomic_fetch_add(&threads, 1) + 1);
    return home;
}

static om_scratch take_slot(unsigned slot) {
    int64_t *block = atomic_load_explicit(&kept[slot], memory_order_relaxed)
                         ? atomic_exchange(&kept[slot], NULL)
                         : NULL;
    if (!block)
        return (om_scratch){0};
    atomic_fetch_sub(&kept_bytes, *block);
    return (om_scratch){(char *)block, *block};
}

om_scratch om_scratch_take(int64_t bytes) {
    const unsigned home = home_slot();
    for (unsigned i = 0; i < KEPT_BLOCKS; i++) {
        const om_scratch found = take_slot((home + i) % KEPT_BLOCKS);
        if (found.memory && found.bytes >= bytes)
            return found;
        if (found.memory) {
            om_free(found.memory);
            break;
        }
    }
    bytes = om_max(bytes, bytes > MAX_SMALL_BLOCK ? HUGE_BLOCK : OM_CACHE_LINE);
    return (om_scratch){om_alloc((size_t)bytes), bytes};
}

/* The block goes into the home slot and pushes the others along. Nested blocks come back innermost
 * first, so the next call finds them in the order in which it asks for them. */
void om_scratch_give(om_scratch scratch) {
    if (!scratch.memory)
        return;
    int64_t *block = (int64_t *)scratch.memory;
    *block = scratch.bytes;
    if (atomic_fetch_add(&kept_bytes, scratch.bytes) + scratch.bytes <= KEPT_BYTES) {
        const unsigned home = home_slot();
        for (unsigned i = 0; block && i < KEPT_BLOCKS; i++)
            block = atomic_exchange(&kept[(home + i) % KEPT_BLOCKS], block);
    }
    if (block)
        atomic_fetch_sub(&kept_bytes, *block);
    om_free(block);
}

void om_scratch_clear(void) {
    for (unsigned slot = 0; slot < KEPT_BLOCKS; slot++)
        om_free(take_slot(slot).memory);
}

typedef struct job {
    om_scratch_range_fn *body;
    const void *context;
    int64_t scratch_bytes;
    atomic_bool failed;
} job;

static bool run_with_scratch(const job *work, int64_t begin, int64_t end) {
    if (work->scratch_bytes <= OM_STACK_SCRATCH_BYTES) {
        _Alignas(OM_CACHE_LINE) char small[OM_STACK_SCRATCH_BYTES];
        return work->body(work->context, begin, end, small);
    }
    const om_scratch scratch = om_scratch_take(work->scratch_bytes);
    const bool done = scratch.memory && work->body(work->context, begin, end, scratch.memory);
    om_scratch_give(scratch);
    return done;
}

static void run_range(void *context, int64_t begin, int64_t end) {
    job *work = context;
    if (!run_with_scratch(work, begin, end))
        atomic_store(&work->failed, true);
}

bool om_parallel_for_with_scratch(int64_t count, int64_t grain, int64_t scratch_bytes,
                                  om_scratch_range_fn *body, const void *context) {
    job work = {.body = body, .context = context, .scratch_bytes = scratch_bytes};
    if (!om_worth_threads(count, grain))
        return count <= 0 || run_with_scratch(&work, 0, count);
    om_spread_over_threads(count, grain, run_range, &work);
    return !atomic_load(&work.failed);
}
