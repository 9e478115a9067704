/* What the methods for single lines are told about the lines beside them. */
#ifndef OM_FFT_LINE_BATCH_H
#define OM_FFT_LINE_BATCH_H

#include "core/arith.h"
#include "cpu/caches.h"

/* Evenly spaced lines, of which a plan may take several in one call. Gaps count reals. */
typedef struct fft_line_batch {
    int64_t lines, in_gap, out_gap;
    int64_t uncached_reals; /* of each line's output, if that is in no cache; else 0 */
} fft_line_batch;

/* A call's input, scratch and output should all stay in the L1 cache. */
static inline int64_t om_fft_lines_at_once(const fft_line_batch *batch, int64_t line_bytes) {
    return om_max(1, om_min(batch->lines, om_cache_sizes()->l1 / 4 / line_bytes));
}

#endif
