/* Poisson draws of large mean by Hoermann's transformed rejection, PTRS. Vector lanes gain nothing
 * from its squeeze, so every candidate takes the full test. */
#define REAL_BITS 64
#include "random/kernels/params.h"
#include "random/kernels/real.h"
#include "simd/lane_list.h"

enum { QUEUE = 128 }; /* listed elements that are handled together */

/* log(k!) - log(sqrt(2 pi k) (k / e)^k), to 1e-13 from k = 10. */
INLINE vf64 stirling_error(vf64 k) {
    static const double series[] = {1. / 12, -1. / 360, 1. / 1260, -1. / 1680, 1. / 1188};
    const vf64 inverse = 1 / k;
    return inverse * f64_polynomial(inverse * inverse, series, COUNT_OF(series));
}

/* A candidate as its distance from the mean, and the ratio of the hat to sqrt(2 pi k) there. */
INLINE void propose(vf64 mean, vu64 u_bits, vu64 v_bits, vf64 *k, vf64 *distance, vf64 *level) {
    const vf64 b = f64_fma(f64_sqrt(mean), f64_splat(2.53), f64_splat(0.931));
    const vf64 a = f64_fma(b, f64_splat(0.02483), f64_splat(-0.059));
    const vf64 u = centred_fraction(u_bits), v = one_plus_fraction(v_bits) - (1 - 0x1p-53);
    const vf64 edge = 0.5 - f64_greater(u, -u), square = edge * edge;
    /* The whole part is set aside, or a huge mean would round the offset. */
    const vf64 whole = f64_round_down(mean), part = mean - whole;
    const vf64 offset = f64_round_down(f64_fma((a + a) / edge + b, u, part + 0.43));
    const vf64 area = f64_fma(b - 3.4, f64_splat(1.1239), f64_splat(1.1328));
    *k = whole + offset;
    *distance = offset - part;
    *level = v * area * square / (f64_fma(b, square, a) * (b - 3.4));
}

/* Counts below 10 or above 9 means are refused: together they have probability under 1e-17. */
INLINE vi64 rejects(vf64 mean, vf64 k, vf64 distance, vf64 level) {
    static const double leading[] = {1. / 2, -1. / 6, 1. / 3};
    const vf64 t = distance / mean;
    /* (1 + t) log(1 + t) - t */
    const vf64 deviance =
        f64_fma(1 + t, log1p_remainder(t), t * t * f64_polynomial(t, leading, COUNT_OF(leading)));
    const vf64 square_bound = f64_exp(-2 * f64_fma(mean, deviance, stirling_error(k)));
    return (k < 10) | (t > 8) | (level * level * (6.283185307179586 * k) > square_bound);
}

static int attempt_listed(const om_batch *batch, int attempt, const double *all_means,
                          const int32_t *slots, int count, int32_t *rejected, double *out) {
    ALIGNED double mean[QUEUE], counts[QUEUE], distances[QUEUE], levels[QUEUE];
    ALIGNED uint64_t u[QUEUE], v[QUEUE];
    int32_t failed[QUEUE + LANES32];
    for (int k = 0; k < ((count + LANES64 - 1) & -LANES64); k++)
        mean[k] = all_means[slots[k]];
    KERNEL(philox_blocks)
    (&batch->philox, PLANE_RETRY + (uint32_t)attempt, batch->first, slots, count, u, v);
    for (int k = 0; k < count; k += LANES64)
        propose(load_f64(mean + k), load_word(u + k), load_word(v + k), (vf64 *)(counts + k),
                (vf64 *)(distances + k), (vf64 *)(levels + k));
    const vf64 limit = f64_splat(count_limit(batch->limits));
    int listed = 0;
    for (int k = 0; k < count; k += LANES64) {
        const vf64 candidate = load_f64(counts + k);
        const vi64 fails =
            rejects(load_f64(mean + k), candidate, load_f64(distances + k), load_f64(levels + k));
        store_f64(counts + k, f64_lesser(candidate, limit));
        listed += list_lanes(failed + listed, mask64_bits(fails), LANES64, k);
    }
    for (int k = 0; k < count; k++)
        out[slots[k]] = counts[k];
    listed = list_trim(failed, listed, count);
    for (int k = 0; k < listed; k++)
        rejected[k] = slots[failed[k]];
    return listed;
}

void KERNEL(poisson_ptrs)(const om_batch *batch, const double *mean, int32_t *slots, int count,
                          double *out) {
    for (int attempt = 0; count > 0 && attempt < MAX_ATTEMPTS; attempt++) {
        vec_store(slots + count, (vu8){0});
        int kept = 0;
        for (int k = 0; k < count; k += QUEUE)
            kept += attempt_listed(batch, attempt, mean, slots + k,
                                   count - k < QUEUE ? count - k : QUEUE, slots + kept, out);
        count = kept;
    }
}
