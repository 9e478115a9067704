/* The plan: which kernel scans a problem on the CPU, and how the elements reach it. */
#ifndef OM_SCAN_PLAN_H
#define OM_SCAN_PLAN_H

#include <opmark/scan.h>

#include "core/arith.h"
#include "scan/kernels.h"

enum {
    SCAN_MAX_SEGMENTED_CHANNELS = 128,  /* lines with more channels are not cut into segments */
    SCAN_MAX_STAGGERED_CHANNELS = 2048, /* nor, with more than these, into parts */
    SCAN_TILE_ELEMENTS = 2048,          /* in a contiguous copy on the stack */
    SCAN_SEGMENT_ELEMENTS = 32768,      /* few enough to be read a second time from the cache */
};

typedef enum scan_kind {
    SCAN_ACROSS, /* a vector holds the channels of one row */
    SCAN_ALONG,  /* a vector holds consecutive rows */
    SCAN_SCALAR,
} scan_kind;

/* The plan depends on the layout alone, and fixes everything that decides the order of
 * additions. */
struct om_cumsum_plan {
    /* Its dim of channels has been taken out. The others count lines, with dims[0] innermost. */
    scan_problem problem;
    scan_dim channels;
    int64_t lines;         /* the product of the dims' lengths */
    int64_t segment;       /* rows per segment (segments.c), or 0 if lines are not cut */
    scan_pair pair;        /* the dtypes that the kernel sees */
    scan_kind kind;        /* of the kernel */
    int64_t lines_at_once; /* a thread gets a multiple of this many; it is a power of two */
    bool has_dry_run;      /* the sums far down a line can be found faster than by scanning it */
    bool transposed;       /* kernels/transposed.c takes the lines, and `kind` those left over */
    bool tiny;             /* one call of the scalar kernel does it all */
    bool staged;  /* the kernel works on contiguous copies of the elements, a tile at a time */
    bool bundled; /* staged, and a tile's channels come from several dims (bundles.c) */
    bool widened; /* staged, and the elements are converted to 64 bits and back */
};

/* Fills in the rest of a plan from plan->problem. */
void om_scan_plan(om_cumsum_plan *plan);

/* Whether either tensor has its rows closer together than its channels. */
static inline bool om_scan_crosswise(scan_dim axis, scan_dim channels) {
    return axis.length > 1 &&
           (om_abs(axis.in) < om_abs(channels.in) || om_abs(axis.out) < om_abs(channels.out));
}

#endif
