/* The table through which the driver calls this instruction set's kernels. */
#include "random/kernels/internal.h"

static om_draws continuous(const om_batch *batch) {
    return batch->dtype == OM_FLOAT64 ? KERNEL(continuous_f64)(batch)
                                      : KERNEL(continuous_f32)(batch);
}

static int uniform_run(const om_batch *batch) {
    return batch->dtype == OM_FLOAT64 ? KERNEL(uniform_run_f64)(batch)
                                      : KERNEL(uniform_run_f32)(batch);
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
    .repeat = KERNEL(repeat),
    .repeat_each = KERNEL(repeat_each),
    .fine_uniforms = KERNEL(fine_uniforms),
    .build_guide = KERNEL(build_guide),
    .look_up = KERNEL(look_up),
    .philox_words = KERNEL(philox_words),
    .tree_keys = KERNEL(tree_keys),
    .build_tree = KERNEL(build_tree),
    .search_tree = KERNEL(search_tree),
    .sum_groups = KERNEL(sum_groups),
    .groups_cdf = KERNEL(groups_cdf),
    .sum_rows = KERNEL(sum_rows),
    .rows_cdf = KERNEL(rows_cdf),
    .bisect = KERNEL(bisect),
    .take_logs = KERNEL(take_logs),
    .to_classes = KERNEL(to_classes),
    .any_nonzero = KERNEL(any_nonzero),
    .divide_sums = KERNEL(divide_sums),
};
