#define REAL_BITS 64
#include "random/kernels/large_counts.h"
#include "random/kernels/params.h"
#include "random/kernels/quantile.h"
#include "random/kernels/variates.h"

/* An element's own block continues its radius to 84 bits, and its angle to 52. */
static void refine_normals(const om_batch *batch, const normal_words *words, const int32_t *slots,
                           int count, double *normals) {
    philox_picks picks;
    ALIGNED uint64_t leading[OM_PICKS], following[OM_PICKS], angles[OM_PICKS];
    KERNEL(philox_blocks)(&batch->philox, PLANE_COUNT_FINE, batch->first, slots, count, &picks);
    for (int k = 0; k < count; k++) {
        const unsigned slot = (unsigned)slots[k], second = slot / PAIR_RUN % 2;
        const unsigned pair = slot / (2 * PAIR_RUN) * PAIR_RUN + slot % PAIR_RUN;
        const uint32_t angle = words->angles[pair];
        leading[k] = words->radii[pair];
        following[k] = (uint64_t)picks.word[0][k] << 32 | picks.word[1][k];
        angles[k] = (uint64_t)((angle & ~3u) ^ 1u << 31) << 32 | (uint64_t)picks.word[2][k] << 2 |
                    ((angle & 3) ^ second << 1);
    }
    for (int k = 0; k < count; k += LANES) {
        const vf64 fraction = one_plus_fraction(load_word(following + k)) - (1 - 0x1p-53);
        const vf64 u = (f64_from_unsigned(load_word(leading + k)) + fraction) * 0x1p-32;
        store_f64(normals + k, box_muller(f64_log(u), load_word(angles + k)).x);
    }
}

void KERNEL(exact_counts)(const om_batch *batch, const normal_words *words, const int32_t *slots,
                          int count, double *values) {
    ALIGNED double normals[OM_PICKS];
    refine_normals(batch, words, slots, (count + LANES - 1) & -LANES, normals);
    const vf64 limit = f64_splat(count_limit(batch->limits));
    for (int k = 0; k < count; k += LANES) {
        const vf64 mean = f64_greater(load_f64(values + k), f64_splat(LEAST_LARGE_MEAN));
        /* The whole part is set aside, or a huge mean would round the offset. */
        const vf64 whole = f64_round_down(mean);
        const vf64 offset = quantile_offset(mean, load_f64(normals + k)) + (mean - whole);
        store_f64(values + k,
                  f64_lesser(f64_greater(whole + f64_round_down(offset), (vf64){0}), limit));
    }
}
