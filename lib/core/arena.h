/* Allocations that are freed together, such as the tables of a plan. */
#ifndef OM_CORE_ARENA_H
#define OM_CORE_ARENA_H

#include <stdint.h>

/* An arena of all zeros is empty and ready for use. */
typedef struct om_arena {
    void *newest;
    int64_t bytes; /* the total that has been asked for */
} om_arena;

/* Room for `count` items of `size` bytes, aligned to a cache line and not cleared. Null if memory
 * has run out. */
void *om_arena_alloc(om_arena *arena, int64_t count, int64_t size);

/* Frees everything and leaves the arena empty. */
void om_arena_free(om_arena *arena);

#endif
