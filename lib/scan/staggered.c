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

static void scan_rows(const scan_job *job, int64_t line, int64_t first, int64_t end) {
    _Alignas(OM_CACHE_LINE) scan_sum sums[SCAN_MAX_STAGGERED_CHANNELS];
    scan_block block = om_scan_line(job, line);
    if (first > 0) {
        block.sums = memset(sums, 0, (size_t)block.channels.length * sizeof *sums);
        scan_block dry = block;
        dry.out = NULL;
        dry.axis.length = first;
        om_scan_block(job, &dry);
    }
    om_scan_cut(&block, &block.axis, first, end - first);
    om_scan_block(job, &block);
}

/* An item is a part. A thread that gets several parts of one line scans them as one. */
static void scan_parts(void *context, int64_t begin, int64_t end) {
    const scan_job *job = context;
    for (int64_t line = begin / job->parts; line * job->parts < end; line++) {
        const int64_t before = line * job->parts;
        const int64_t top = first_row(job, om_max(begin - before, 0));
        const int64_t bottom = first_row(job, om_min(end - before, job->parts));
        if (top < bottom)
            scan_rows(job, line, top, bottom);
    }
}

void om_scan_staggered(const scan_job *job) {
    om_parallel_for(job->plan->lines * job->parts, 1, scan_parts, (void *)job);
}
