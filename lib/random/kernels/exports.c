#include "random/kernels/internal.h"

static om_draws continuous(const om_batch *batch) {
    return batch->dtype == OM_FLOAT64 ? KERNEL(continuous_f64)(batch)
                                      : KERNEL(continuous_f32)(batch);
}

static int uniform_run(const om_batch *batch) {
    return batch->dtype == OM_FLOAT64 ? KERNEL(uniform_run_f64)(batch)
                                      : KERNEL(uniform_run_f32)(batch);
}

/* In whole vectors where it can, so that the loads that follow are not stalled. */
static void repeat(uint64_t *params, int first, int count, uint64_t value) {
    int i = first;
    for (; i % LANES64; i++)
        params[i] = value;
    for (; i < ((count + OM_PARAM_PAD - 1) & -OM_PARAM_PAD); i += LANES64)
        vec_store(params + i, (vu8)VEC_SPLAT(vu64, value));
}

const om_random_kernels KERNEL(kernel_table) = {
    .draw = {[OM_SAMPLE_BITS] = KERNEL(bits),
             [OM_SAMPLE_RANDINT] = KERNEL(randint),
             [OM_SAMPLE_UNIFORM] = continuous,
             [OM_SAMPLE_NORMAL] = continuous,
             [OM_SAMPLE_EXPONENTIAL] = continuous,
             [OM_SAMPLE_GAMMA] = continuous,
             [OM_SAMPLE_POISSON] = KERNEL(counts),
             [OM_SAMPLE_NEGATIVE_BINOMIAL] = KERNEL(counts),
             [OM_SAMPLE_GENERALIZED] = KERNEL(counts)},
    .uniform_run = uniform_run,
    .count_valid = KERNEL(count_valid),
    .float_range = KERNEL(float_range),
    .convert = KERNEL(convert),
    .repeat = repeat,
    .fine_uniforms = KERNEL(fine_uniforms),
    .build_guide = KERNEL(build_guide),
    .look_up = KERNEL(look_up),
    .sum_groups = KERNEL(sum_groups),
    .group_cdf = KERNEL(group_cdf),
    .count_up_to = KERNEL(count_up_to),
    .take_logs = KERNEL(take_logs),
    .to_classes = KERNEL(to_classes),
    .any_nonzero = KERNEL(any_nonzero),
    .divide_sums = KERNEL(divide_sums),
};
