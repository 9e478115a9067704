#include "fft/passes/prefetch.h"

#include <stdbool.h>

#include "core/arith.h"
#include "cpu/caches.h"

void om_fft_prefetch_reset(fft_prefetcher *prefetcher) {
    prefetcher->last_work = prefetcher->granted - prefetcher->due;
    om_fft_prefetch_nothing(prefetcher);
}

/* Makes the stride positive, and returns the address at which the run then starts. */
static uintptr_t make_rising(uintptr_t first, fft_run *run) {
    if (run->stride == 0)
        run->count = 1;
    if (run->stride < 0)
        first += (uintptr_t)((run->count - 1) * run->stride);
    run->stride = om_abs(run->stride);
    return first;
}

void om_fft_prefetch_add(fft_prefetcher *prefetcher, const void *first, fft_run a, fft_run b) {
    if (prefetcher->count == FFT_MAX_REGIONS)
        return;
    const uintptr_t lowest = make_rising(make_rising((uintptr_t)first, &a), &b);
    const bool a_inside = b.count == 1 || (a.count > 1 && a.stride < b.stride);
    const fft_run inner = a_inside ? a : b;
    fft_run outer = a_inside ? b : a;
    /* Elements this far apart would crowd into a few sets of the cache. */
    if (inner.count > 1 && inner.stride > OM_CACHE_LINE)
        return;
    int64_t width = inner.count * inner.stride;
    if (outer.stride <= width + OM_CACHE_LINE) {
        width += (outer.count - 1) * outer.stride;
        outer.count = 1;
    }
    /* Start at the next cache line. A partial one also held the end of this row in the tile
     * before. */
    const uintptr_t row = lowest + OM_CACHE_LINE - 1;
    prefetcher->regions[prefetcher->count++] =
        (fft_region){.row = row,
                     .bursts = om_max(1, om_ceil_div(width, FFT_BURST_LINES * OM_CACHE_LINE)),
                     .step = outer.stride,
                     .rows = outer.count};
}

void om_fft_prefetch_start(fft_prefetcher *prefetcher) {
    int64_t bursts = 1;
    for (int i = 0; i < prefetcher->count; i++)
        bursts += prefetcher->regions[i].bursts * prefetcher->regions[i].rows;
    prefetcher->interval = om_max(1, prefetcher->last_work / bursts);
    prefetcher->due = prefetcher->granted = prefetcher->left = 0;
}
