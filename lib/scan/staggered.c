/* The method for a few lines that fit the cache. Each thread scans one part of a line, and first
 * finds the sums before that part by a dry run from the line's start. A dry run takes only a
 * fraction d of a scan's time, so later parts are shorter, and all threads finish together:
 *
 *     thread 0   |  scan 0                          |
 *     thread 1   | dry run 0   |  scan 1            |
 *     thread 2   | dry run 0 and 1     |  scan 2    |
 *
 * Part k has (1 - d)^k times the rows of the first, so no number of threads gains more than 1 / d.
 * But unlike segments.c, this passes nothing from core to core, and each core writes the same
 * memory in every call. */
#include "scan/staggered.h"

#include <stdatomic.h>
#include <string.h>

#include "core/arith.h"
#include "core/parallel.h"
#include "cpu/caches.h"
#include "scan/block.h"

/* The d above. It varies from 0.4 to 0.6 with the kernel, which matters little. */
static const double DRY_FRACTION = 0.45;

/* Along the axis, a part starts at a group. */
static int64_t first_row(const scan_job *job, int64_t part) {
    const om_cumsum_plan *plan = job->plan;
    const int64_t rows = plan->problem.axis.length;
    const int64_t unit = plan->kind == SCAN_ALONG ? SCAN_GROUP / plan->channels.length : 1;
    double before = 0, all = 0, size = 1;
    for (int k = 0; k < job->parts; k++, size *= 1 - DRY_FRACTION) {
        before += k < part ? size : 0;
        all += size;
    }
    return part == job->parts ? rows : (int64_t)((double)(rows - 1) * before / all) / unit * unit;
}

typedef struct staggering {
    const scan_job *job;
    _Atomic uint64_t claimed; /* bit k is for part k, counting through all the lines */
} staggering;

static bool claim(staggering *s, int64_t item) {
    return !(atomic_fetch_or(&s->claimed, 1ULL << item) >> item & 1);
}

/* A thread goes on into the next part if no other has started it, which saves that part's dry run.
 * So a thread that is slow to wake costs little. */
static void scan_from(staggering *s, int64_t item) {
    _Alignas(OM_CACHE_LINE) scan_sum sums[SCAN_MAX_STAGGERED_CHANNELS];
    const scan_job *job = s->job;
    int64_t part = item % job->parts, row = first_row(job, part);
    scan_block line = om_scan_line(job, item / job->parts);
    line.sums = memset(sums, 0, (size_t)line.channels.length * sizeof *sums);
    scan_block dry = line;
    dry.out = NULL;
    dry.axis.length = row;
    if (row > 0)
        om_scan_block(job, &dry);
    /* A forced method always takes its dry runs, so that tests reach them on any machine. */
    do {
        const int64_t end = first_row(job, ++part);
        scan_block block = line;
        om_scan_cut(&block, &block.axis, row, end - row);
        if (end > row)
            om_scan_block(job, &block);
        row = end;
    } while (part < job->parts && !om_method_forced("staggered") && claim(s, ++item));
}

static void scan_parts(void *context, int64_t begin, int64_t end) {
    for (int64_t item = begin; item < end; item++)
        if (claim(context, item))
            scan_from(context, item);
}

void om_scan_staggered(const scan_job *job) {
    staggering s = {.job = job};
    OM_ASSERT(job->plan->lines * job->parts <= SCAN_MAX_STAGGERED_ITEMS);
    om_parallel_for(job->plan->lines * job->parts, 1, scan_parts, &s);
}
