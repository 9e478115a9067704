/* Keys that a panel cannot see, because of causality or of a mask, in the method `tiles`. */
#ifndef OM_ATTENTION_KERNELS_HIDDEN_H
#define OM_ATTENTION_KERNELS_HIDDEN_H

#include "attention/kernels/panel.h"

/* The end of the keys that the rows before `end_row` can see. */
static int64_t visible_end(const attention_task *task, int64_t end_row) {
    const attention_problem *problem = task->problem;
    return problem->causal ? om_min(task->end_key, om_ceil_div(end_row, problem->group))
                           : task->end_key;
}

/* Key j is hidden from the rows before j * group. */
static void hide_later_keys(line *scores, const panel *at, span keys, int64_t group) {
    for (int64_t key = om_max(at->rows.first / group + 1 - keys.first, 0); key < keys.count;
         key++) {
        const int32_t hidden = (int32_t)((keys.first + key) * group - at->rows.first);
        EACH (v, PANEL_VECTORS)
            scores[key].part[v] = VEC_SELECT(i32_lane_numbers() + v * LANES32 < hidden,
                                             f32_splat(-INFINITY), scores[key].part[v]);
    }
}

/* Whether a mask hides the vector of keys at `first` from every row. */
static bool hides_vector(const block *mask, int64_t first) {
    vi32 seen = {0};
    for (int64_t row = 0; row < mask->count; row++)
        seen |= *(const vf32 *)(mask->data + row * mask->stride + first) != -INFINITY;
    return !mask32_bits(seen & (i32_lane_numbers() < (int32_t)(mask->length - first)));
}

/* The keys of a block without the hidden vectors at either end. */
static span unmasked_keys(const block *mask) {
    int64_t first = 0, end = om_round_up(mask->length, LANES32);
    while (end > 0 && hides_vector(mask, end - LANES32))
        end -= LANES32;
    while (first < end && hides_vector(mask, first))
        first += LANES32;
    return (span){first, om_min(end, mask->length) - first};
}

/* A masked key adds exactly 0 to the sums, and so may be skipped, unless its score or its value is
 * NaN or infinite. That cannot be if all the numbers are moderate: below 2^40 in magnitude. */
static bool is_moderate(const block *numbers) {
    vi32 most = {0};
    for (int64_t row = 0; row < numbers->count; row++)
        for (int64_t k = 0; k < numbers->length; k += LANES32)
            most = i32_max(most,
                           (vi32)vec_load(numbers->data + row * numbers->stride + k) & INT32_MAX);
    return !mask32_bits(most >= (vi32)f32_splat(0x1p40f));
}

#endif
