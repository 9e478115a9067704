/* Poisson and negative binomial draws, as kernels/counts.c and exact_counts.c define them. */
#ifndef OM_RANDOM_CUDA_COUNTS_CUH
#define OM_RANDOM_CUDA_COUNTS_CUH

#include "random/cuda/variates.cuh"
#include "random/quantile_series.h"

namespace om {

/* A Poisson whose rate is a gamma with this mean and the scale `dispersion`; see
 * kernels/params.h. */
struct CountDistribution {
    double mean, dispersion;

    METHOD double bound() const {
        return mean + TAIL_SIGMAS * sqrt(mean * (1 + dispersion)) +
               TAIL_EXPONENT * (1 + dispersion);
    }
};

DEVICE CountDistribution count_distribution(om_sampler sampler, double first, double second) {
    if (sampler == OM_SAMPLE_POISSON)
        return {first, 0};
    if (sampler == OM_SAMPLE_NEGATIVE_BINOMIAL) {
        const double odds = first > 0 ? (1 - second) / second : 0;
        return {first * odds, odds};
    }
    return {first, first * second > MIN_DISPERSION ? first * second : 0};
}

DEVICE double invert_count(CountDistribution dist, double u) {
    const double ratio = 1 + dist.dispersion, inverse = 1 / ratio,
                 limit = dist.dispersion * inverse;
    const double excess = dist.mean * inverse - limit;
    double p = exp(-dist.mean * (ratio > 1 ? log(ratio) / (ratio - 1) : 1)), cdf = p;
    int count = 0;
    while (cdf <= u && count < OM_COUNT_TABLE) {
        count++;
        p *= fma(excess, 1.0 / count, limit);
        cdf += p;
    }
    return count > (int)TAIL_EXPONENT && count > dist.bound() ? floor(dist.mean) : count;
}

DEVICE double large_count(const om_philox &philox, int64_t element, double mean) {
    const uint32_t radius = plane_word(philox, PLANE_COUNT_RADIUS, pair_of(element));
    const uint32_t angle = plane_word(philox, PLANE_COUNT_ANGLE, pair_of(element));
    const om_philox_block fine = block_at(philox, PLANE_COUNT_FINE, element);
    const double fraction =
        one_plus_fraction((uint64_t)fine.word[0] << 32 | fine.word[1]) - (1 - 0x1p-53);
    const uint64_t fine_angle = (uint64_t)((angle & ~3u) ^ 1u << 31) << 32 |
                                (uint64_t)fine.word[2] << 2 |
                                ((angle & 3) ^ (is_second(element) ? 2 : 0));
    const double w = box_muller<double>(log((radius + fraction) * 0x1p-32), fine_angle).x;

    const double sigma = sqrt(mean), s = w / sigma, h = 1 / mean, whole = floor(mean);
    const double corrections[] = {polynomial(s, {QUANTILE_Y1}), polynomial(s, {QUANTILE_Y2}),
                                  polynomial(s, {QUANTILE_Y3}), polynomial(s, {QUANTILE_Y4}),
                                  polynomial(s, {QUANTILE_Y5})};
    const double offset = fma(sigma * w, polynomial(s, {QUANTILE_Y0}), polynomial(h, corrections));
    return greatest_of(whole + floor(offset + (mean - whole)), 0.0);
}

/* `u` is the element's own uniform. */
OUT_OF_LINE double count_draw(om_philox philox, int64_t element, CountDistribution dist, double u) {
    if (dist.dispersion > 0 && !(dist.mean <= MAX_MIXED_MEAN && dist.bound() < OM_COUNT_TABLE))
        dist = {gamma_draw<double>(philox, element, standard_normal<double>(philox, element),
                                   dist.mean / dist.dispersion, dist.dispersion),
                0};
    return dist.dispersion > 0 || dist.mean < MIN_LARGE_MEAN
               ? invert_count(dist, u)
               : large_count(philox, element, dist.mean);
}

} // namespace om

#endif
