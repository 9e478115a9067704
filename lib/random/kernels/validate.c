/* Finds the first invalid pair of parameters in a batch. ../validate.c says what is wrong with
 * it, and ../samplers.h has the bounds. */
#include <math.h>

#include "random/kernels/params.h"

INLINE vi64 within(vf64 value, om_interval allowed) {
    return (value >= allowed.least) & (value <= allowed.most);
}

/* Whether the dtype holds the gamma's bound. As z sqrt(shape) <= shape + z^2 / 4, a looser bound
 * without the square root is tried first. */
INLINE vi64 gamma_fits(vf64 shape, vf64 scale, double largest) {
    const double limit = largest * GAMMA_HEADROOM;
    const double loose_term = (int)(TAIL_SIGMAS * TAIL_SIGMAS / 4 + TAIL_EXPONENT) + 1;
    const vi64 plainly = (2 * shape + loose_term) * scale <= limit;
    if (!mask64_bits(~plainly))
        return plainly;
    return ((shape + TAIL_SIGMAS * f64_sqrt(shape) + TAIL_EXPONENT) * scale <= limit) |
           (shape == 0);
}

/* The rules that involve both parameters. A uniform's interval must hold a value of the dtype,
 * which it surely does if it is wider than one gap between values. */
INLINE vi64 are_compatible(om_sampler sampler, const om_limits *limits, double epsilon,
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
    return count_bound(count_distribution_at(sampler, params, i)) <= count_limit(limits);
}

/* If the dtype holds the bound of a normal or an exponential, both parameters are finite and in
 * range. Only the scale's sign is left to test. */
INLINE vi64 are_valid(om_sampler sampler, const om_limits *limits, double epsilon,
                      om_interval first, om_interval second, const om_params *params, int i) {
    const vf64 a = load_f64(params[0].real + i), b = load_f64(params[1].real + i);
    if (sampler == OM_SAMPLE_NORMAL)
        return (b >= 0) & ((vf64)((vi64)a & INT64_MAX) + TAIL_SIGMAS * b <= limits->largest);
    if (sampler == OM_SAMPLE_EXPONENTIAL)
        return (a >= 0) & (TAIL_EXPONENT * a <= limits->largest);
    return within(a, first) & within(b, second) &
           are_compatible(sampler, limits, epsilon, params, i);
}

/* Whether the dtype's values near `size` are close enough together for this standard deviation. */
INLINE vi64 resolves(const om_limits *limits, double epsilon, vf64 size, vf64 deviation) {
    const vf64 least =
        f64_greater(size * (STEPS_PER_DEVIATION * epsilon), f64_splat(limits->least_normal));
    return (deviation == 0) | (deviation >= least);
}

/* The extra rules of strict limits. Counts need none: their strict `largest` already ends where
 * the dtype starts to skip whole numbers. */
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
            return i + __builtin_ctz(
                           ~bits); /* padding repeats the last element, so it cannot fail first */
    }
    return count;
}

int KERNEL(count_valid)(om_sampler sampler, const om_limits *limits, const om_interval *allowed,
                        const om_params *params, int count) {
    OM_ASSERT(sampler >= OM_SAMPLE_UNIFORM && count <= OM_BATCH);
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
    OM_ASSERT(count >= OM_PARAM_PAD);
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
