/* How the CPU runs a problem. */
#ifndef OM_SCAN_PLAN_H
#define OM_SCAN_PLAN_H

#include <opmark/scan.h>

#include "core/arith.h"
#include "scan/kernels.h"

enum {
    SCAN_MAX_CHAINED_LANES = 128,
    SCAN_TILE_ELEMENTS = 2048,
    SCAN_SEGMENT_ELEMENTS = 32768, /* few enough to be read a second time from the cache */
    SCAN_GRAIN_ELEMENTS = 16384,   /* the fewest that are worth a thread */
};

/* All that decides the order of additions is fixed here, from the layout alone. */
struct om_cumsum_plan {
    scan_problem problem; /* less its `lanes` dim: dims[0] counts lines, the rest are outer loops */
    scan_dim lanes;
    int64_t lines;   /* over all the dims */
    int64_t segment; /* length of the pieces that few, long lines are cut into; 0 if they are not */
    scan_pair pair;
    bool along;   /* whether the kernel's vectors lie along the axis or across it */
    bool staged;  /* whether the kernel works on dense copies of the elements, a tile at a time */
    bool bundled; /* whether a tile's lanes come from several dims */
    bool widened; /* whether its elements are converted to 64 bits and back */
};

/* A plan, as one call runs it. */
typedef struct scan_job {
    const om_cumsum_plan *plan;
    scan_kernel *kernel;
    const scan_converters *converters;
    const char *in;
    char *out;
    bool stream;
    int64_t strips, strip_width; /* how the lanes are shared out */
} scan_job;

/* Fills in the plan from its problem. */
void om_scan_plan(om_cumsum_plan *plan);
om_status om_scan_run(const om_cumsum_plan *plan, void *out, const void *in);

/* The block of one line, with all its lanes. */
scan_block om_scan_line(const scan_job *job, int64_t line);
/* Runs the kernel on a block, in whichever way the block needs. */
void om_scan_block(const scan_job *job, const scan_block *block);
void om_scan_staged(const scan_job *job, const scan_block *block);
/* For plans that are bundled. */
void om_scan_bundles(const scan_job *job);
/* For plans with segments. */
void om_scan_segments(const scan_job *job, int threads);

/* Whether either tensor runs along the axis rather than across it. */
static inline bool om_scan_crosswise(scan_dim axis, scan_dim lanes) {
    return axis.length > 1 &&
           (om_abs(axis.in) < om_abs(lanes.in) || om_abs(axis.out) < om_abs(lanes.out));
}

/* Narrows one of a block's dims to at most `length` positions from `first`. */
static inline void om_scan_cut(scan_block *block, scan_dim *dim, int64_t first, int64_t length) {
    block->in += first * dim->in;
    if (block->out)
        block->out += first * dim->out;
    dim->length = om_min(length, dim->length - first);
}

#endif
