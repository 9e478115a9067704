/* Writes a run of reals with streaming (non-temporal) stores, which bypass the caches and so avoid
 * reading the output first. Only whole cache lines can be streamed. */
#ifndef OM_FFT_KERNELS_STREAM_RUN_H
#define OM_FFT_KERNELS_STREAM_RUN_H

#include "fft/kernels/vreal.h"

/* How far past the start of a cache line an address lies, in reals. */
INLINE int64_t misalignment(const real *at) {
    return (int64_t)((uintptr_t)at / sizeof(real) % CACHE_LINE_REALS);
}

/* Copies less than a cache line. */
INLINE void copy_few(real *to, const real *from, int64_t count) {
    UNROLL
    for (int piece = CACHE_LINE_REALS / 2; piece > 0; piece /= 2) {
        if (count & piece) {
            memcpy(to, from, piece * sizeof(real));
            to += piece;
            from += piece;
        }
    }
}

/* Streams the whole cache lines of a run, and stores its two ends normally. */
INLINE void stream_run(real *to, const real *from, int64_t count) {
    const int64_t head = om_min(count, -misalignment(to) & (CACHE_LINE_REALS - 1));
    if (head)
        copy_few(to, from, head);
    int64_t i = head;
    for (; i + CACHE_LINE_REALS <= count; i += CACHE_LINE_REALS) {
        UNROLL
        for (int k = 0; k < CACHE_LINE_REALS; k += LANES)
            vec_stream(to + i + k, vec_load(from + i + k));
    }
    if (i < count)
        copy_few(to + i, from + i, count - i);
}

/* Prefetches the ends of the run that starts `ahead` reals after `at`, if they cannot be streamed.
 */
INLINE void prefetch_ends(const real *at, int64_t ahead, int64_t count) {
    const int64_t later = misalignment(at) + ahead;
    if (later % CACHE_LINE_REALS)
        prefetch(at, ahead);
    if ((later + count) % CACHE_LINE_REALS)
        prefetch(at, ahead + count);
}

INLINE void write_vector(bool streams, real *to, vreal value) {
    if (streams)
        vec_stream(to, (vu8)value);
    else
        store(to, value);
}

#endif
