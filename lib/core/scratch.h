/* Working memory for the duration of a call. Blocks are kept from call to call, up to 256 MiB in
 * all, because touching fresh pages costs about as much as the work that is done in them. Any
 * thread may use these functions. They take no lock, so they are also safe after a fork. */
#ifndef OM_CORE_SCRATCH_H
#define OM_CORE_SCRATCH_H

#include <stdbool.h>
#include <stdint.h>

typedef struct om_scratch {
    char *memory; /* aligned to a cache line, and not cleared; null if memory has run out */
    int64_t bytes;
} om_scratch;

/* A thread may hold several blocks. It should give them back in the reverse order. */
om_scratch om_scratch_take(int64_t bytes);
/* Accepts a block whose memory is null. */
void om_scratch_give(om_scratch scratch);
/* Frees the blocks that are not in use. */
void om_scratch_clear(void);

/* Up to this size, the loop below takes its scratch from the stack, which cannot fail. */
enum { OM_STACK_SCRATCH_BYTES = 24 << 10 };

/* Returns false if it ran out of memory. */
typedef bool om_scratch_range_fn(const void *context, int64_t begin, int64_t end, char *scratch);

/* om_parallel_for, with scratch for each range. Returns false if any range ran out of memory. */
bool om_parallel_for_with_scratch(int64_t count, int64_t grain, int64_t scratch_bytes,
                                  om_scratch_range_fn *body, const void *context);

#endif
