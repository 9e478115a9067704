/* random_poisson and sample_poisson. */
#include "ops/shared/sampler.h"

static distribution poisson_distribution(om_dtype dtype, double mean, double unused) {
    (void)unused;
    return distribution_poisson(dtype, mean);
}

static const sampler poisson = {
    .distribution_of = poisson_distribution,
    .arguments = 1,
    .ranges = {NOT_NEGATIVE},
    .sets = {{0.5}, {4}, {16}},
};

/* Most samplers change their method at a mean of about 10, and exp(-lam) is 0 from 746 on. */
static const char *const regimes[] = {
    "lam=0", "lam=0.0625", "lam=7.5", "lam=40", "lam=5000", NULL,
};

const op_def poisson_ops[] = {
    {"random_poisson", "Poisson counts",
     SCALAR_SAMPLER(poisson, SCALAR_ARGUMENT("lam", "1", "The mean")),
     .definition =
         "The count n has the probability `lam^n * exp(-lam) / n!`. Counts are stored as floats.",
     .regimes = regimes, .examples = NAMES("shape: 3000, lam: 4"),
     .edge_cases = NAMES(SCALAR_FORMS)},
    {"sample_poisson", "Poisson counts, with a mean per row",
     ROW_SAMPLER(poisson, ROW_ARGUMENT("lam", "The mean")),
     .definition = ROW_DEFINITION("random_poisson"), .regimes = regimes,
     .examples = NAMES("shape: 3000, lam: [1, 18.5]"),
     .edge_cases = NAMES("lam: [1, 18.5], " ROW_FORMS)},
    {0},
};
