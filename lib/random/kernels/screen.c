/* Finds the first invalid parameter in an array. The front end says what is wrong with it. */
#include "random/kernels/params.h"

INLINE vi64 within(vf64 value, om_interval allowed) {
    return (value >= allowed.least) & (value <= allowed.most);
}

INLINE vi64 suit_each_other(om_sampler sampler, const om_limits *limits, const om_params *params,
                            int i) {
    if (sampler == OM_SAMPLE_UNIFORM) {
        const uniform_bounds bounds =
            uniform_bounds_of(load_f64(params[0].real + i), load_f64(params[1].real + i), limits);
        return bounds.least <= bounds.most;
    }
    if (sampler >= OM_SAMPLE_POISSON)
        return count_reach(count_law_at(sampler, params, i)) <= count_limit(limits);
    return ~(vi64){0};
}

int KERNEL(count_valid)(om_sampler sampler, const om_limits *limits, const om_interval *allowed,
                        const om_params *params, int count) {
    for (int i = 0; i < count; i += LANES64) {
        const vi64 valid = within(load_f64(params[0].real + i), allowed[0]) &
                           within(load_f64(params[1].real + i), allowed[1]) &
                           suit_each_other(sampler, limits, params, i);
        const unsigned bits = mask64_bits(valid);
        if (bits != (1u << LANES64) - 1)
            return i + __builtin_ctz(~bits); /* padding repeats an element, so is never first */
    }
    return count;
}
