/* Parallel loops that keep to a transform's thread limit, and that bring scratch. */
#ifndef OM_FFT_THREADS_H
#define OM_FFT_THREADS_H

#include <stdbool.h>

#include "core/parallel.h"

enum {
    FFT_THREAD_COST = 30000,   /* work of less cost is not worth handing to another thread */
    FFT_SWEEP_GRAIN = 1 << 14, /* nor is a sweep over fewer complex numbers */
    FFT_STACK_SCRATCH = 24 << 10,
};

static inline int64_t om_fft_grain(double cost) {
    return (int64_t)(FFT_THREAD_COST / cost) + 1;
}

/* For the loops that the calling thread starts from now on; 0 lifts the limit. */
void om_fft_limit_threads(int threads);
int om_fft_threads(void);

/* As om_parallel_for. */
void om_fft_sweep(int64_t count, int64_t grain, om_range_fn *body, void *context);

/* Returns false if it ran out of memory. */
typedef bool fft_range_fn(const void *context, int64_t begin, int64_t end, char *scratch);

/* The same, with scratch for each range. Returns false if any range ran out of memory. */
bool om_fft_spread(int64_t count, int64_t grain, int64_t scratch_bytes, fft_range_fn *body,
                   const void *context);

#endif
