/* Scans integers along contiguous memory. They wrap, so any grouping gives the same sums. */
#include "scan/kernels/run.h"

enum { MIN_ALIGNED_RUN = 8 * SCAN_STEP };

INLINE void scan_runs(const scan_block *block, options o, variant v) {
    const int64_t period = block->axis.length * o.lanes;
    const bool joined = block->lines.length > 1 && om_scan_continues(block->axis, block->lines);
    masks table;
    if (joined)
        make_masks(&table, period, v);
    for (int64_t line = 0; line < (joined ? 1 : block->lines.length); line++) {
        run r = {.in = block->in + line * block->lines.in,
                 .out = block->out + line * block->lines.out,
                 .count = joined ? block->lines.length * period : period,
                 .period = period,
                 .masks = joined ? &table : NULL};
        o.stream &= r.count >= MIN_ALIGNED_RUN;
        r.skipped = r.count >= MIN_ALIGNED_RUN ? elements_to_skip(r.out, OM_CACHE_LINE, v) : 0;
        state s = {0};
        if (block->sums) {
            s.sums = spread_lanes(block->sums, o.lanes, r.skipped, v);
            memset(block->sums, 0, (size_t)o.lanes * sizeof *block->sums);
        }
        scan_run(&s, &r, o, v);
        if (block->sums)
            add_totals(block->sums, &s, o.lanes, r.skipped, v);
    }
}

INLINE void scan_lines(const scan_block *block, variant v) {
    const int lanes = (int)block->lanes.length;
    if (!block->out)
        total_run(block->sums, block->in, block->axis.length * lanes, lanes, v);
    else if (is_usual(block, v))
        scan_runs(block, options_of(block, true), v);
    else
        scan_runs(block, options_of(block, false), v);
    if (block->stream)
        vec_stream_fence();
}

SCAN_INTEGER_PAIRS(DEFINE_KERNEL_ALONG)
const scan_kernels OM_PER_ISA(om_scan_along_integers) = {{SCAN_INTEGER_PAIRS(LIST_KERNEL_ALONG)}};
