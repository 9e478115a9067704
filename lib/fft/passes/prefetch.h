/* Tells the prefetcher of kernels/prefetcher.h what to fetch. Between two tiles: reset it, add the
 * regions in the order in which they will be needed, and start it. */
#ifndef OM_FFT_PASSES_PREFETCH_H
#define OM_FFT_PASSES_PREFETCH_H

#include "fft/kernels/prefetcher.h"

/* `count` things that lie `stride` bytes apart. */
typedef struct fft_run {
    int64_t count, stride;
} fft_run;

void om_fft_prefetch_reset(fft_prefetcher *prefetcher);
/* Adds the matrix that starts at `first` and has the axes `a` and `b`, in either order. */
void om_fft_prefetch_add(fft_prefetcher *prefetcher, const void *first, fft_run a, fft_run b);
void om_fft_prefetch_start(fft_prefetcher *prefetcher);

#endif
