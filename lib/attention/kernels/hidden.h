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

/* A key may be skipped if it would add exactly 0 to the sums. For that, the scale, queries, keys
 * and values must be moderate, which keeps a product of a query and a key below 2^100. And the
 * key's mask must be minus infinity, or else below VERY_LOW while the row's peak is above about
 * LOW. */
#define MODERATE_BOUND 0x1p20f
#define LOW (-0x1p110f)
#define VERY_LOW (-0x1p120f)

static bool is_moderate(const block *numbers) {
    vi32 most = {0};
    for (int64_t row = 0; row < numbers->count; row++)
        for (int64_t k = 0; k < numbers->length; k += LANES32)
            most = i32_max(most,
                           (vi32)vec_load(numbers->data + row * numbers->stride + k) & INT32_MAX);
    return !mask32_bits(most >= (vi32)f32_splat(MODERATE_BOUND));
}

/* The highest mask that hides a key from a panel. A row's peak will be high enough if it is
 * already, or if the row sees the block's first key. */
static float highest_hiding(const block *mask, const panel *at, bool causality_shows_first) {
    const float *peaks = (const float *)at->peak;
    for (int64_t row = 0; row < at->rows.count; row++)
        if (!(peaks[row] > LOW || (causality_shows_first && mask->data[row * mask->stride] > LOW)))
            return -INFINITY;
    return VERY_LOW;
}

/* Whether a mask hides the vector of keys at `first` from every row. */
static bool hides_vector(const block *mask, int64_t first, float highest) {
    vi32 hidden = ~(vi32){0};
    for (int64_t row = 0; row < mask->count; row++)
        hidden &= *(const vf32 *)(mask->data + row * mask->stride + first) <= highest;
    return !mask32_bits(~hidden & (i32_lane_numbers() < (int32_t)(mask->length - first)));
}

/* The keys of a block without the hidden vectors at either end. */
static span unmasked_keys(const block *mask, float highest) {
    int64_t first = 0, end = om_round_up(mask->length, LANES32);
    while (end > 0 && hides_vector(mask, end - LANES32, highest))
        end -= LANES32;
    while (first < end && hides_vector(mask, first, highest))
        first += LANES32;
    return (span){first, om_min(end, mask->length) - first};
}

#endif
