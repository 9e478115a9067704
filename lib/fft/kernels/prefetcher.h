/* A software prefetcher that spreads its requests evenly over the work on a tile, so that memory
 * traffic and arithmetic overlap.
 *
 * The kernels report their work as they go, and after every `interval` units the prefetcher
 * requests the next few cache lines of a list of regions. passes/prefetch.h fills in that list, and
 * sets the interval from the work that the tile before took. */
#ifndef OM_FFT_KERNELS_PREFETCHER_H
#define OM_FFT_KERNELS_PREFETCHER_H

#include <stdint.h>

#include "cpu/caches.h"

enum {
    FFT_BURST_LINES = 4, /* cache lines fetched at once */
    FFT_MAX_REGIONS = 16,
    FFT_WORK_PER_ELEMENT = 16, /* units of work for one stage on one vcomplex */
};

/* `rows` rows of `bursts` bursts each, `step` bytes apart. The addresses may lie outside a tensor,
 * so they are integers. */
typedef struct fft_region {
    uintptr_t row;
    int64_t bursts, step, rows;
} fft_region;

typedef struct fft_prefetcher {
    int64_t due, interval; /* work until the next burst, and between two bursts */
    uintptr_t at;          /* the address of the next burst */
    int64_t left;          /* bursts left in the row */
    int64_t granted;       /* all that has been added to `due`, so the work done is granted - due */
    int64_t last_work;     /* the work that the tile before took */
    int next, count;       /* of the regions */
    fft_region regions[FFT_MAX_REGIONS];
} fft_prefetcher;

static const int64_t FFT_NEVER_DUE = INT64_MAX / 4;

/* Makes the prefetcher count work without fetching anything. */
static inline void om_fft_prefetch_nothing(fft_prefetcher *prefetcher) {
    prefetcher->due = prefetcher->granted = FFT_NEVER_DUE;
    prefetcher->next = prefetcher->count = 0;
}

/* Makes a prefetcher that has nothing to do fetch one run of memory. */
static inline void om_fft_prefetch_run(fft_prefetcher *prefetcher, uintptr_t first, int64_t bursts,
                                       int64_t interval) {
    prefetcher->at = first;
    prefetcher->left = bursts;
    prefetcher->interval = interval;
    prefetcher->due = prefetcher->granted = 0;
}

/* Issues the bursts that are due. It is static so that the compiler sees that it uses no vector
 * registers, and keeps a kernel's constants in them across the call. */
static __attribute__((noinline, unused)) void om_fft_issue_bursts(fft_prefetcher *prefetcher) {
    while (prefetcher->due < 0) {
        if (prefetcher->left == 0) {
            if (prefetcher->next == prefetcher->count) {
                prefetcher->due += FFT_NEVER_DUE;
                prefetcher->granted += FFT_NEVER_DUE;
                return;
            }
            fft_region *region = &prefetcher->regions[prefetcher->next];
            prefetcher->at = region->row;
            prefetcher->left = region->bursts;
            region->row += (uintptr_t)region->step;
            prefetcher->next += --region->rows == 0;
        }
        for (int line = 0; line < FFT_BURST_LINES; line++)
            __builtin_prefetch((const void *)(prefetcher->at + (uintptr_t)line * OM_CACHE_LINE), 0,
                               2);
        prefetcher->at += (uintptr_t)FFT_BURST_LINES * OM_CACHE_LINE;
        prefetcher->left--;
        prefetcher->due += prefetcher->interval;
        prefetcher->granted += prefetcher->interval;
    }
}

/* Reports one stage of work on `elements` vcomplex. */
static inline __attribute__((always_inline)) void om_fft_count_work(fft_prefetcher *prefetcher,
                                                                    int64_t elements) {
    prefetcher->due -= elements * FFT_WORK_PER_ELEMENT;
    if (__builtin_expect(prefetcher->due < 0, 0))
        om_fft_issue_bursts(prefetcher);
}

#endif
