#include "core/arena.h"

#include <opmark/core.h>
#include <string.h>

#include "cpu/caches.h"

/* Each allocation starts with a cache line that holds the address of the one before. */
void *om_arena_alloc(om_arena *arena, int64_t count, int64_t size) {
    int64_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes < 0)
        return NULL;
    char *block = om_alloc(OM_CACHE_LINE + (size_t)bytes);
    if (!block)
        return NULL;
    memcpy(block, &arena->newest, sizeof arena->newest);
    arena->newest = block;
    arena->bytes += bytes;
    return block + OM_CACHE_LINE;
}

void om_arena_free(om_arena *arena) {
    while (arena->newest) {
        void *block = arena->newest;
        memcpy(&arena->newest, block, sizeof arena->newest);
        om_free(block);
    }
    arena->bytes = 0;
}
