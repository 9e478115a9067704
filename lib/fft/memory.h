/* A plan's tables, which live and die together, and scratch, which is kept from call to call. */
#ifndef OM_FFT_MEMORY_H
#define OM_FFT_MEMORY_H

#include <opmark/core.h>

typedef struct fft_arena {
    void *newest;
    int64_t bytes;
} fft_arena;

/* Aligned to a cache line, and not cleared. Null if there is no memory. */
void *om_fft_arena_alloc(fft_arena *arena, int64_t count, int64_t size);
void om_fft_arena_free(fft_arena *arena);

typedef struct fft_scratch {
    char *memory;
    int64_t bytes;
} fft_scratch;

/* Its memory is null if there is none. */
fft_scratch om_fft_scratch_take(int64_t bytes);
void om_fft_scratch_give(fft_scratch scratch);
void om_fft_scratch_clear(void);

#endif
