/* The integer kernels along the axis; see along.h. Integer sums wrap, so every order of
 * additions gives the same result, and window.h always applies. */
#define VEC_MAX_BYTES OM_OCTET_VECTOR_BYTES
#include "scan/kernels/steps.h"

/* A shorter run is neither aligned nor streamed: the extra partial step would cost more than it
 * saves. */
enum { MIN_ALIGNED_RUN = 8 * SCAN_STEP };

/* Lines that lie end to end are joined into one masked run. Otherwise each line is a run. */
INLINE void scan_runs(const scan_block *block, options opt, kernel_spec spec) {
    const int64_t line_size = block->axis.length * opt.channels;
    const bool joined = block->lines.length > 1 && om_scan_continues(block->axis, block->lines);
    masks table;
    if (joined)
        make_masks(&table, line_size, spec);
    for (int64_t line = 0; line < (joined ? 1 : block->lines.length); line++) {
        run r = {.in = block->in + line * block->lines.in,
                 .out = block->out + line * block->lines.out,
                 .count = joined ? block->lines.length * line_size : line_size,
                 .line_size = line_size,
                 .masks = joined ? &table : NULL};
        opt.stream &= r.count >= MIN_ALIGNED_RUN;
        r.padding = r.count >= MIN_ALIGNED_RUN ? padding_to_align(r.out, OM_CACHE_LINE, spec) : 0;
        state s = {0};
        if (block->sums) {
            /* The earlier sums enter as the carry, so the run's totals will include them. They are
             * cleared here so that add_totals does not count them twice. */
            s.sums = spread_sums(block->sums, opt.channels, r.padding, spec);
            memset(block->sums, 0, (size_t)opt.channels * sizeof *block->sums);
        }
        scan_run(&s, &r, opt, spec);
        if (block->sums)
            add_totals(block->sums, &s, opt.channels, r.padding, spec);
    }
}

INLINE void scan_lines(const scan_block *block, kernel_spec spec) {
    assert_along(block, spec);
    OM_ASSERT(block->out ||
              (block->sums && block->axis.length * block->channels.length % SCAN_STEP == 0));
    const int channels = (int)block->channels.length;
    if (!block->out) /* a dry run */
        total_run(block->sums, block->in, block->axis.length * channels, channels, spec);
    else if (has_common_options(block, spec))
        scan_runs(block, options_of(block, true), spec);
    else
        scan_runs(block, options_of(block, false), spec);
    if (block->stream)
        vec_stream_fence();
}

SCAN_INTEGER_PAIRS(DEFINE_KERNEL_ALONG)
const scan_kernels OM_PER_ISA(om_scan_along_integers) = {
    .of_pair = {SCAN_INTEGER_PAIRS(LIST_KERNEL_ALONG)}};
