#include "fft/memory.h"

#include <stdatomic.h>
#include <string.h>

#include "core/arith.h"
#include "core/system.h"

enum {
    KEPT_BLOCKS = 64,
    KEPT_BYTES = 256 << 20,
    /* A tile beyond the reach of the TLB is rounded up to what om_alloc puts on huge pages. */
    SMALL_PAGES_REACH = 256 << 10,
    HUGE_BLOCK = 4 << 20,
};

/* Each allocation starts with a cache line that links to the one before. */
void *om_fft_arena_alloc(fft_arena *arena, int64_t count, int64_t size) {
    char *block = om_alloc((size_t)(OM_CACHE_LINE + count * size));
    if (!block)
        return NULL;
    memcpy(block, &arena->newest, sizeof arena->newest);
    arena->newest = block;
    arena->bytes += count * size;
    return block + OM_CACHE_LINE;
}

void om_fft_arena_free(fft_arena *arena) {
    while (arena->newest) {
        void *block = arena->newest;
        memcpy(&arena->newest, block, sizeof arena->newest);
        om_free(block);
    }
}

/* Fresh pages cost as much as a transform of them. An idle block starts with its own size. */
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

static fft_scratch take_slot(unsigned slot) {
    int64_t *block = atomic_load_explicit(&kept[slot], memory_order_relaxed)
                         ? atomic_exchange(&kept[slot], NULL)
                         : NULL;
    if (!block)
        return (fft_scratch){0};
    atomic_fetch_sub(&kept_bytes, *block);
    return (fft_scratch){(char *)block, *block};
}

fft_scratch om_fft_scratch_take(int64_t bytes) {
    const unsigned home = home_slot();
    for (unsigned i = 0; i < KEPT_BLOCKS; i++) {
        const fft_scratch found = take_slot((home + i) % KEPT_BLOCKS);
        if (found.memory && found.bytes >= bytes)
            return found;
        if (found.memory) {
            om_free(found.memory);
            break;
        }
    }
    bytes = om_max(bytes, bytes > SMALL_PAGES_REACH ? HUGE_BLOCK : OM_CACHE_LINE);
    return (fft_scratch){om_alloc((size_t)bytes), bytes};
}

/* The latest block goes first and pushes the others on. Nested scratch comes back innermost first,
 * so the next call finds each block in the order in which it asks. */
void om_fft_scratch_give(fft_scratch scratch) {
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

void om_fft_scratch_clear(void) {
    for (unsigned slot = 0; slot < KEPT_BLOCKS; slot++)
        om_free(take_slot(slot).memory);
}
