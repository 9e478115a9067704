/* What both methods do with whole rows: read them as float32, and write their results. */
#ifndef OM_ATTENTION_KERNELS_ROWS_H
#define OM_ATTENTION_KERNELS_ROWS_H

#include <float.h>

#include "attention/kernels.h"
#include "core/dispatch.h"
#include "cpu/caches.h"
#include "simd/fast_math.h"
#include "simd/float_rows.h"

enum { PANEL_ROWS = PANEL_VECTORS * LANES32 };

/* The peak of a row that has seen no key. Were it infinite, score - peak could be NaN. */
#define NO_PEAK (-FLT_MAX)

/* exp(score - peak), from that difference. */
INLINE vf32 weight_of(vf32 below_peak) {
    return f32_fast_exp(below_peak, 5);
}

typedef struct span {
    int64_t first, count;
} span;

INLINE span rows_of_panel(const attention_problem *problem, int64_t panel) {
    const int64_t first = panel_start(panel, problem->rows, LANES32);
    return (span){first, panel_start(panel + 1, problem->rows, LANES32) - first};
}

/* The length of the task's blocks: at most `most`, and as equal as whole vectors allow. */
INLINE int64_t keys_per_block(int64_t keys, int64_t most) {
    return om_round_up(keys <= most ? keys : om_ceil_div(keys, om_ceil_div(keys, most)), LANES32);
}

/* Hands out the next `count` floats of scratch, in whole cache lines. With an address of 0 to start
 * from, it only counts the bytes. */
INLINE void *take_floats(uintptr_t *scratch, int64_t count) {
    const uintptr_t start = *scratch;
    *scratch += (uintptr_t)(count * 4 + OM_CACHE_LINE - 1) & -(uintptr_t)OM_CACHE_LINE;
    return (void *)start;
}

INLINE const char *key_address(const attention_task *task, int operand, int64_t key) {
    return (const char *)(task->start[operand] +
                          (uintptr_t)(key * task->problem->operands[operand].row));
}

/* The readers fill whole vectors of rows that are `stride` floats apart. */
#define read_queries OM_PER_ISA(om_attention_read_queries)
#define read_mask OM_PER_ISA(om_attention_read_mask)
#define read_keys OM_PER_ISA(om_attention_read_keys)
#define write_rows OM_PER_ISA(om_attention_write_rows)

/* Multiplies the queries by the scale. */
void read_queries(float *to, int64_t stride, const attention_task *task, span rows);

/* A bool mask becomes 0 and minus infinity. */
void read_mask(float *to, int64_t stride, const attention_task *task, span rows, span keys);

/* `operand` is KEY or VALUE. */
void read_keys(float *to, int64_t stride, const attention_task *task, int operand, span keys);

/* Writes the output and the log-sum-exp of some rows, or the task's partial results. */
void write_rows(const attention_task *task, span rows, const float *sums, int64_t stride,
                const float *peaks, const float *totals);

#endif
