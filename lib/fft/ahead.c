#include "fft/ahead.h"

#include <stdbool.h>

#include "core/arith.h"
#include "core/system.h"

void om_fft_ahead_clear(fft_ahead *ahead) {
    ahead->ticks = ahead->granted - ahead->due;
    om_fft_ahead_idle(ahead);
}

static uintptr_t make_rising(uintptr_t first, fft_run *run) {
    if (run->stride == 0)
        run->count = 1;
    if (run->stride < 0)
        first += (uintptr_t)((run->count - 1) * run->stride);
    run->stride = om_abs(run->stride);
    return first;
}

void om_fft_ahead_add(fft_ahead *ahead, const void *first, fft_run a, fft_run b) {
    if (ahead->count == FFT_MAX_REGIONS)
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
    /* A cache line that a row starts within was the end of the row in the tile before. */
    const uintptr_t row = lowest + OM_CACHE_LINE - 1;
    ahead->regions[ahead->count++] = (fft_region){
        row, om_max(1, om_ceil_div(width, FFT_BURST * OM_CACHE_LINE)), outer.stride, outer.count};
}

void om_fft_ahead_start(fft_ahead *ahead) {
    int64_t bursts = 1;
    for (int i = 0; i < ahead->count; i++)
        bursts += ahead->regions[i].bursts * ahead->regions[i].rows;
    ahead->interval = om_max(1, ahead->ticks / bursts);
    ahead->due = ahead->granted = ahead->left = 0;
}
