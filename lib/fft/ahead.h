/* Prefetching, spread evenly over the work on a tile, so that memory and arithmetic overlap.
 *
 * The kernels tick as they work. The ticks counted in one tile set the pace for the next. */
#ifndef OM_FFT_AHEAD_H
#define OM_FFT_AHEAD_H

#include <stdint.h>

#include "core/system.h"

enum {
    FFT_BURST = 4, /* cache lines fetched at once */
    FFT_MAX_REGIONS = 16,
    FFT_TICK = 16, /* the work of one stage on one bundle */
};

/* Rows of whole bursts. Addresses may overshoot a tensor, so they are not pointers. */
typedef struct fft_region {
    uintptr_t row;
    int64_t bursts, step, rows;
} fft_region;

typedef struct fft_ahead {
    int64_t due, interval; /* ticks until the next burst, and between bursts */
    uintptr_t at;
    int64_t left;    /* bursts left in the row */
    int64_t granted; /* all that has been added to `due` */
    int64_t ticks;   /* of the tile before */
    int next, count;
    fft_region regions[FFT_MAX_REGIONS];
} fft_ahead;

static const int64_t FFT_NEVER = INT64_MAX / 4;

/* Fetches nothing, but counts. */
static inline void om_fft_ahead_idle(fft_ahead *ahead) {
    ahead->due = ahead->granted = FFT_NEVER;
    ahead->next = ahead->count = 0;
}

/* `count` things, `stride` bytes apart. */
typedef struct fft_run {
    int64_t count, stride;
} fft_run;

/* Between tiles: clear, add what to fetch in order, and start. */
void om_fft_ahead_clear(fft_ahead *ahead);
void om_fft_ahead_add(fft_ahead *ahead, const void *first, fft_run a, fft_run b);
void om_fft_ahead_start(fft_ahead *ahead);

/* Inlined, since a call would cost a kernel the constants that it holds in registers. */
static inline __attribute__((always_inline)) void om_fft_tick(fft_ahead *ahead, int64_t bundles) {
    ahead->due -= bundles * FFT_TICK;
    while (__builtin_expect(ahead->due < 0, 0)) {
        if (ahead->left == 0) {
            if (ahead->next == ahead->count) {
                ahead->due += FFT_NEVER;
                ahead->granted += FFT_NEVER;
                return;
            }
            fft_region *region = &ahead->regions[ahead->next];
            ahead->at = region->row;

            ahead->left = region->bursts;
            region->row += (uintptr_t)region->step;
            ahead->next += --region->rows == 0;
        }
        for (int line = 0; line < FFT_BURST; line++)
            __builtin_prefetch((const void *)(ahead->at + (uintptr_t)line * OM_CACHE_LINE), 0, 2);
        ahead->at += (uintptr_t)FFT_BURST * OM_CACHE_LINE;
        ahead->left--;
        ahead->due += ahead->interval;
        ahead->granted += ahead->interval;
    }
}

#endif
