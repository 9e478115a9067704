/* The negative binomial samplers, in MXNet's two parametrisations. Each count is a Poisson count
 * whose mean is a gamma draw. */
#include "ops/shared/sampler.h"

static distribution negative_binomial_distribution(om_dtype dtype, double successes, double p) {
    return distribution_gamma_poisson(dtype, successes, (1 - p) / p);
}

static distribution generalized_distribution(om_dtype dtype, double mean, double dispersion) {
    return dispersion * mean < 0x1p-60
               ? distribution_poisson(dtype, mean)
               : distribution_gamma_poisson(dtype, 1 / dispersion, dispersion * mean);
}

static const sampler negative_binomial = {
    .distribution_of = negative_binomial_distribution,
    .arguments = 2,
    .ranges = {NOT_NEGATIVE, PROBABILITY},
    .sets = {{2, 0.05}, {8, 0.2}, {32, 0.8}},
    .opperf_shows_defaults = true,
    .opperf_counts_first = true,
};
static const sampler generalized = {
    .distribution_of = generalized_distribution,
    .arguments = 2,
    .ranges = {NOT_NEGATIVE, NOT_NEGATIVE},
    .sets = {{3, 2}, {12, 0.5}, {48, 0.125}},
};

/* k below 1, equal to 1 and fractional; certain success; a long tail; a large mean. */
static const char *const regimes[] = {
    "k=0.375", "k=1", "k=2.5", "p=1", "k=3/p=0.01", "k=2000/p=0.75", NULL,
};

/* Plain Poisson counts; a gamma of fractional shape above and below 1; a small and a large mean. */
static const char *const generalized_regimes[] = {
    "alpha=0", "alpha=0.375", "alpha=3", "mu=0.25", "mu=1000/alpha=0.001", NULL,
};

const op_def negative_binomial_ops[] = {
    {"random_negative_binomial", "Failures before success number k",
     SCALAR_SAMPLER(negative_binomial, SCALAR_ARGUMENT("k", "1", "The number of successes"),
                    SCALAR_ARGUMENT("p", "1", "The probability of a success")),
     .definition = "The mean is `k * (1 - p) / p`. `k` need not be a whole number. Counts are "
                   "stored as floats.",
     .regimes = regimes, .examples = NAMES("shape: 3000, k: 3, p: 0.4"),
     .edge_cases = NAMES("shape: 3000, k: [0, 3], p: [0.4, 1]")},
    {"sample_negative_binomial", "Negative binomial counts, with k and p per row",
     ROW_SAMPLER(negative_binomial, ROW_ARGUMENT("k", "The number of successes"),
                 ROW_ARGUMENT("p", "The probability of a success")),
     .definition = ROW_DEFINITION("random_negative_binomial"), .regimes = regimes,
     .examples = NAMES("shape: 3000, k: [20, 49], p: [0.4, 0.77]"),
     .edge_cases = NAMES("k: [20, 49], p: [0.4, 0.77], " ROW_FORMS)},
    {"random_generalized_negative_binomial", "Counts of mean mu and dispersion alpha",
     SCALAR_SAMPLER(generalized, SCALAR_ARGUMENT("mu", "1", "The mean"),
                    SCALAR_ARGUMENT("alpha", "1", "The dispersion")),
     .definition = "Negative binomial counts with the variance `mu + alpha * mu^2`, stored as "
                   "floats. With `alpha=0` they are Poisson counts.",
     .regimes = generalized_regimes, .examples = NAMES("shape: 3000, mu: 2.5, alpha: 0"),
     .edge_cases = NAMES("shape: 3000, mu: 2.5, alpha: [0, 2.5]")},
    {"sample_generalized_negative_binomial", "Counts, with a mean and a dispersion per row",
     ROW_SAMPLER(generalized, ROW_ARGUMENT("mu", "The mean"),
                 ROW_ARGUMENT("alpha", "The dispersion")),
     .definition = ROW_DEFINITION("random_generalized_negative_binomial"),
     .regimes = generalized_regimes,
     .examples = NAMES("shape: 3000, mu: [2, 2.5], alpha: [0, 2.5]"),
     .edge_cases = NAMES("mu: [2, 2.5], alpha: [0, 2.5], " ROW_FORMS)},
    {0},
};
