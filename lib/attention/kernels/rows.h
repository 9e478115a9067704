/* What both methods do with whole rows: read them as float32, and write their results. */
#ifndef OM_ATTENTION_KERNELS_ROWS_H
#define OM_ATTENTION_KERNELS_ROWS_H

#include <float.h>

#include "attention/kernels.h"
#include "core/dispatch.h"
#include "cpu/caches.h"
#include "simd/batch.h"
#include "simd/float_rows.h"

enum { PANEL_ROWS = PANEL_VECTORS * LANES32 };

/* The peak of a row that has seen no key. Were it infinite, score - peak could be NaN. */
#define NO_PEAK (-FLT_MAX)

/* Turns `n` vectors of scores into exp(score - peak). Weights below 2^-91 become 0, so that their
 * products are seldom subnormal, which many CPUs are very slow at. For that the power of two is
 * taken 2^SHIFT too small, and the polynomial makes up for it. */
INLINE void weigh_batch(vf32 *scores, int n, vf32 peak) {
    enum { DEGREE = 5, SHIFT = 35 };
    vf32 x[BATCH], power[BATCH];
    EACH (k, n)
        x[k] = f32_max(f32_splat((SHIFT - 127) * 0.6931472f), scores[k] - peak);
    batch_split_exp(x, power, n, -SHIFT, false);
    batch_polynomial(scores, x, n, exp_terms(DEGREE), DEGREE + 1, (float)(INT64_C(1) << SHIFT));
    EACH (k, n)
        scores[k] *= power[k];
}

INLINE vf32 weight_of(vf32 score, vf32 peak) {
    weigh_batch(&score, 1, peak);
    return score;
}

typedef struct span {
    int64_t first, count;
} span;

INLINE span rows_of_panel(const attention_problem *problem, int64_t panel) {
    const int64_t first = panel_start(panel, problem->rows, LANES32);
    return (span){first, panel_start(panel + 1, problem->rows, LANES32) - first};
}

/* The elements in a row of the output, the query, the key or the value. */
INLINE int64_t row_length(const attention_problem *problem, int operand) {
    return operand == QUERY || operand == KEY ? problem->depth : problem->width;
}

/* Hands out the next `count` floats of scratch, in whole cache lines. With an address of 0 to start
 * from, it only counts the bytes. */
INLINE void *take_floats(uintptr_t *scratch, int64_t count) {
    const uintptr_t start = *scratch;
    *scratch += (uintptr_t)(count * 4 + OM_CACHE_LINE - 1) & -(uintptr_t)OM_CACHE_LINE;
    return (void *)start;
}

#define read_rows OM_PER_ISA(om_attention_read_rows)
#define read_mask OM_PER_ISA(om_attention_read_mask)
#define write_rows OM_PER_ISA(om_attention_write_rows)

/* Copies queries, keys or values to rows that are `stride` floats apart, and pads them with zeros
 * to whole vectors. */
void read_rows(float *to, int64_t stride, const attention_task *task, int operand, span rows);

/* The same for the mask. A bool mask becomes 0 and minus infinity. */
void read_mask(float *to, int64_t stride, const attention_task *task, span rows, span keys);

/* Writes the output and the log-sum-exp of a panel's rows, or the task's partial results. */
void write_rows(const attention_task *task, span rows, const float *sums, int64_t stride,
                const float *peaks, const float *totals);

#endif
