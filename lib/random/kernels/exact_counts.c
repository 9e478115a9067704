#define REAL_BITS 64
#include "random/kernels/exact_counts.h"
#include "random/kernels/params.h"
#include "random/kernels/quantile.h"
#include "random/kernels/variates.h"

/* Makes the listed elements' normals in float64. Each element's own block extends its pair's
 * 32-bit words:
 *
 *     u for the radius    radius word | block word 0 | block word 1      84 bits are used
 *     angle               angle word, less 2 bits | block word 2        52 bits are used
 *
 * The angle word's two low bits stay at the bottom, where box_muller takes them as the quadrant.
 * The second element of a pair flips the bit that swaps x and y. */
static void refine_normals(const om_batch *batch, const normal_words *words, const int32_t *indices,
                           int count, double *normals) {
    listed_blocks blocks;
    ALIGNED uint64_t leading[OM_MAX_LISTED], following[OM_MAX_LISTED], angles[OM_MAX_LISTED];
    KERNEL(philox_blocks)(&batch->philox, PLANE_COUNT_FINE, batch->first, indices, count, &blocks);
    for (int k = 0; k < count; k++) {
        const unsigned index = (unsigned)indices[k], second = index / PAIR_RUN % 2;
        const unsigned pair = index / (2 * PAIR_RUN) * PAIR_RUN + index % PAIR_RUN;
        const uint32_t angle = words->angles[pair];
        leading[k] = words->radii[pair];
        following[k] = (uint64_t)blocks.word[0][k] << 32 | blocks.word[1][k];
        angles[k] = (uint64_t)((angle & ~3u) ^ 1u << 31) << 32 | (uint64_t)blocks.word[2][k] << 2 |
                    ((angle & 3) ^ second << 1);
    }
    for (int k = 0; k < count; k += LANES) {
        const vf64 fraction = one_plus_fraction(load_word(following + k)) - (1 - 0x1p-53);
        const vf64 u = (f64_from_unsigned(load_word(leading + k)) + fraction) * 0x1p-32;
        store_f64(normals + k, box_muller(f64_log(u), load_word(angles + k)).x);
    }
}

void KERNEL(exact_counts)(const om_batch *batch, const normal_words *words, const int32_t *indices,
                          int count, double *values) {
    OM_ASSERT(count <= OM_MAX_LISTED);
    ALIGNED double normals[OM_MAX_LISTED];
    refine_normals(batch, words, indices, (count + LANES - 1) & -LANES, normals);
    const vf64 limit = f64_splat(count_limit(batch->limits));
    for (int k = 0; k < count; k += LANES) {
        const vf64 mean = f64_greater(load_f64(values + k), f64_splat(MIN_LARGE_MEAN));
        /* The mean's whole part is added last, or a huge mean would round away the offset's
         * fraction. */
        const vf64 whole = f64_round_down(mean);
        const vf64 offset = quantile_offset(mean, load_f64(normals + k)) + (mean - whole);
        store_f64(values + k,
                  f64_lesser(f64_greater(whole + f64_round_down(offset), (vf64){0}), limit));
    }
}
