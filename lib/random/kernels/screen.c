/* Finds the first invalid parameter in an array. The front end says what is wrong with it. */
#include <math.h>

#include "random/kernels/params.h"

INLINE vi64 within(vf64 value, om_interval allowed) {
    return (value >= allowed.least) & (value <= allowed.most);
}

/* A continuous draw passes these reaches with probability under exp(-40), as a count does. */
INLINE vi64 gamma_fits(vf64 shape, vf64 scale, double largest) {
    const double limit = largest * (1 - 0x1p-20); /* a draw is rounded several times */
    const vi64 plainly = (2 * shape + 61) * scale <= limit;
    if (!mask64_bits(~plainly))
        return plainly;
    return ((shape + 9 * f64_sqrt(shape) + 40) * scale <= limit) | (shape == 0);
}

INLINE vi64 suit_each_other(om_sampler sampler, const om_limits *limits, double epsilon,
                            const om_params *params, int i) {
    if (sampler == OM_SAMPLE_UNIFORM) {
        const vf64 low = load_f64(params[0].real + i), high = load_f64(params[1].real + i);
        const vf64 step = f64_greater(high, -low) * epsilon + limits->least_normal;
        if (!mask64_bits(high - low <= step))
            return ~(vi64){0};
        const uniform_bounds bounds = uniform_bounds_of(low, high, limits);
        return bounds.least <= bounds.most;
    }
    if (sampler == OM_SAMPLE_GAMMA)
        return gamma_fits(load_f64(params[0].real + i), load_f64(params[1].real + i),
                          limits->largest);
    return count_reach(count_law_at(sampler, params, i)) <= count_limit(limits);
}

/* The reach of a normal or an exponential implies its intervals, but for the scale's sign. */
INLINE vi64 are_valid(om_sampler sampler, const om_limits *limits, double epsilon,
                      om_interval first, om_interval second, const om_params *params, int i) {
    const vf64 a = load_f64(params[0].real + i), b = load_f64(params[1].real + i);
    if (sampler == OM_SAMPLE_NORMAL)
        return (b >= 0) & ((vf64)((vi64)a & INT64_MAX) + 9 * b <= limits->largest);
    if (sampler == OM_SAMPLE_EXPONENTIAL)
        return (a >= 0) & (40 * a <= limits->largest);
    return within(a, first) & within(b, second) &
           suit_each_other(sampler, limits, epsilon, params, i);
}

/* Whether the dtype's steps near `size` are fine enough for this standard deviation. */
INLINE vi64 resolves(const om_limits *limits, double epsilon, vf64 size, vf64 deviation) {
    const vf64 least =
        f64_greater(size * (STEPS_PER_DEVIATION * epsilon), f64_splat(limits->least_normal));
    return (deviation == 0) | (deviation >= least);
}

/* Counts need no rule here: strict limits end at the last whole number before a gap. */
INLINE vi64 are_resolved(om_sampler sampler, const om_limits *limits, double epsilon,
                         const om_params *params, int i) {
    const vf64 a = load_f64(params[0].real + i), b = load_f64(params[1].real + i);
    if (sampler == OM_SAMPLE_UNIFORM)
        return resolves(limits, epsilon, f64_greater(b, -a),
                        (b - a) * (1.0 / DEVIATIONS_PER_INTERVAL));
    if (sampler == OM_SAMPLE_NORMAL)
        return resolves(limits, epsilon, f64_greater(a, -a), b);
    if (sampler == OM_SAMPLE_EXPONENTIAL)
        return resolves(limits, epsilon, (vf64){0}, a);
    /* A gamma's mean is sqrt(shape) standard deviations. */
    const double share = STEPS_PER_DEVIATION * epsilon;
    return (a == 0) | (b == 0) | ((b >= limits->least_normal) & (a <= 1 / (share * share)));
}

INLINE int count_valid(om_sampler sampler, om_limits limits, om_interval first, om_interval second,
                       const om_params *params, int count) {
    const double epsilon = sampler < OM_SAMPLE_POISSON ? om_epsilon_of(&limits) : 0;
    for (int i = 0; i < count; i += LANES64) {
        vi64 valid = are_valid(sampler, &limits, epsilon, first, second, params, i);
        if (limits.strict && sampler < OM_SAMPLE_POISSON)
            valid &= are_resolved(sampler, &limits, epsilon, params, i);
        const unsigned bits = mask64_bits(valid);
        if (bits != (1u << LANES64) - 1)
            return i + __builtin_ctz(~bits); /* padding repeats an element, so is never first */
    }
    return count;
}

int KERNEL(count_valid)(om_sampler sampler, const om_limits *limits, const om_interval *allowed,
                        const om_params *params, int count) {
    if (sampler == OM_SAMPLE_UNIFORM)
        return count_valid(OM_SAMPLE_UNIFORM, *limits, allowed[0], allowed[1], params, count);
    if (sampler == OM_SAMPLE_NORMAL)
        return count_valid(OM_SAMPLE_NORMAL, *limits, allowed[0], allowed[1], params, count);
    if (sampler == OM_SAMPLE_EXPONENTIAL)
        return count_valid(OM_SAMPLE_EXPONENTIAL, *limits, allowed[0], allowed[1], params, count);
    if (sampler == OM_SAMPLE_GAMMA)
        return count_valid(OM_SAMPLE_GAMMA, *limits, allowed[0], allowed[1], params, count);
    return count_valid(sampler, *limits, allowed[0], allowed[1], params, count);
}

/* The last vector overlaps the one before. */
om_interval KERNEL(float_range)(const float *values, int count) {
    vf32 least = (vf32)vec_load(values + count - LANES32), most = least;
    vi32 ordered = least <= most;
#pragma GCC unroll 4
    for (int i = 0; i + LANES32 < count; i += LANES32) {
        const vf32 value = (vf32)vec_load(values + i);
        least = f32_min(least, value);
        most = f32_max(most, value);
        ordered &= value <= INFINITY;
    }
    om_interval range = {least[0], most[0]};
    for (int lane = 1; lane < LANES32; lane++) {
        range.least = least[lane] < range.least ? least[lane] : range.least;
        range.most = most[lane] > range.most ? most[lane] : range.most;
    }
    return mask32_bits(~ordered) ? (om_interval){NAN, NAN} : range;
}
