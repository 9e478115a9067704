/* What both the samplers and the validation derive from the parameters. */
#ifndef OM_RANDOM_KERNELS_PARAMS_H
#define OM_RANDOM_KERNELS_PARAMS_H

#include <float.h>

#include "random/kernels/internal.h"
#include "simd/math.h"

INLINE vf64 load_f64(const double *from) {
    return (vf64)vec_load(from);
}

/* Lanes from `count` on are 0. */
INLINE vf64 load_up_to(const double *from, int count) {
    if (count >= LANES64)
        return load_f64(from);
    return count > 0 ? (vf64)vec_load_first(from, (size_t)count * sizeof *from) : (vf64){0};
}

INLINE void store_f64(double *to, vf64 value) {
    vec_store(to, (vu8)value);
}

/* Rounds x to the dtype: to nearest, or downwards if `down`. `step` is the dtype's gap at x, and
 * adding 1.5 * 2^52 steps rounds to a multiple of it. */
INLINE vf64 round_to(vf64 x, const om_limits *limits, bool down) {
    if (limits->digits == DBL_MANT_DIG)
        return x;
    const vf64 binade = (vf64)((vu64)x & 0x7ff0000000000000);
    const vf64 step = (vf64)((vu64)f64_greater(binade, f64_splat(limits->least_normal)) -
                             ((uint64_t)(limits->digits - 1) << 52));
    const vf64 rounder = step * 0x1.8p52, nearest = (x + rounder) - rounder;
    return down ? nearest - (vf64)((vi64)step & (nearest > x)) : nearest;
}

typedef struct uniform_bounds {
    vf64 least, most;
} uniform_bounds;

/* The least and the greatest value of the dtype in [low, high). If it has none, least > most. */
INLINE uniform_bounds uniform_bounds_of(vf64 low, vf64 high, const om_limits *limits) {
    /* The float64 just below `high` is one step nearer to 0 if `high` is positive, else one
     * further away. */
    const vf64 away = (vf64)(((vu64)high | (vu64)f64_splat(-0.0)) + 1);
    const vf64 below = VEC_SELECT(high > 0, (vf64)((vu64)high - 1), away);
    const vf64 least = 0 - round_to(-low, limits, true), most = round_to(below, limits, true);
    const vf64 only = round_to(low, limits, false);
    return (uniform_bounds){VEC_SELECT(low == high, only, least),
                            VEC_SELECT(low == high, only, most)};
}

/* All three count samplers draw from a Poisson whose rate is a gamma with this mean and with the
 * scale `dispersion`. The count's variance is mean * (1 + dispersion).
 *
 *                                     mean            dispersion
 *     Poisson(lam)                    lam             0
 *     negative binomial(k, p)         k (1 - p) / p   (1 - p) / p
 *     generalized(mu, alpha)          mu              mu alpha
 */
typedef struct count_distribution {
    vf64 mean, dispersion;
} count_distribution;

INLINE count_distribution count_distribution_at(om_sampler sampler, const om_params *params,
                                                int i) {
    const vf64 first = load_f64(params[0].real + i);
    if (sampler == OM_SAMPLE_POISSON)
        return (count_distribution){first, {0}};
    const vf64 second = load_f64(params[1].real + i);
    if (sampler == OM_SAMPLE_NEGATIVE_BINOMIAL) {
        const vf64 odds = (vf64)((vi64)((1 - second) / second) & (first > 0));
        return (count_distribution){first * odds, odds};
    }
    const vf64 dispersion = first * second;
    return (count_distribution){first, (vf64)((vi64)dispersion & (dispersion > MIN_DISPERSION))};
}

/* A count exceeds this with a probability under exp(-TAIL_EXPONENT). */
INLINE vf64 count_bound(count_distribution dist) {
    const vf64 ratio = 1 + dist.dispersion;
    return dist.mean + TAIL_SIGMAS * f64_sqrt(dist.mean * ratio) + TAIL_EXPONENT * ratio;
}

/* The largest count that can be stored. */
INLINE double count_limit(const om_limits *limits) {
    return limits->largest < MAX_COUNT ? limits->largest : MAX_COUNT;
}

#endif
