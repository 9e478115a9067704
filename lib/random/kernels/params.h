/* What both the samplers and the check of parameters derive from those parameters. */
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

/* The nearest value of the dtype or, with `down`, the greatest that is no more than x. */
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

/* The ends of the dtype's values in [low, high). They cross if it has none. */
INLINE uniform_bounds uniform_bounds_of(vf64 low, vf64 high, const om_limits *limits) {
    const vf64 away = (vf64)(((vu64)high | (vu64)f64_splat(-0.0)) + 1);
    const vf64 below = VEC_SELECT(high > 0, (vf64)((vu64)high - 1), away);
    const vf64 least = 0 - round_to(-low, limits, true), most = round_to(below, limits, true);
    const vf64 only = round_to(low, limits, false);
    return (uniform_bounds){VEC_SELECT(low == high, only, least),
                            VEC_SELECT(low == high, only, most)};
}

/* Every count is Poisson with a gamma-distributed rate, whose mean and scale these are. The
 * count's variance is mean (1 + spread), and a spread of 0 is the plain Poisson. */
typedef struct count_law {
    vf64 mean, spread;
} count_law;

INLINE count_law count_law_at(om_sampler sampler, const om_params *params, int i) {
    const vf64 first = load_f64(params[0].real + i);
    if (sampler == OM_SAMPLE_POISSON)
        return (count_law){first, {0}};
    const vf64 second = load_f64(params[1].real + i);
    if (sampler == OM_SAMPLE_NEGATIVE_BINOMIAL) {
        const vf64 odds = (vf64)((vi64)((1 - second) / second) & (first > 0));
        return (count_law){first * odds, odds};
    }
    /* A spread that cannot change the variance is dropped, lest mean / spread overflow. */
    const vf64 spread = first * second;
    return (count_law){first, (vf64)((vi64)spread & (spread > 0x1p-60))};
}

/* A count exceeds this with probability under exp(-40), by Bernstein's inequality. */
INLINE vf64 count_reach(count_law law) {
    const vf64 ratio = 1 + law.spread;
    return law.mean + 9 * f64_sqrt(law.mean * ratio) + 40 * ratio;
}

/* The largest count that can be stored. */
INLINE double count_limit(const om_limits *limits) {
    const double below_2_63 = 0x1p63 - 0x1p10;
    return limits->largest < below_2_63 ? limits->largest : below_2_63;
}

#endif
