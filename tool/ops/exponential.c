/* random_exponential and sample_exponential. */
#include "ops/shared/sampler_trace.h"

static distribution exponential_distribution(om_dtype dtype, double rate, double unused) {
    (void)unused;
    return distribution_gamma(dtype, 1, 1 / rate);
}

static const sampler exponential = {
    .distribution_of = exponential_distribution,
    .arguments = 1,
    .ranges = {POSITIVE},
    .sets = {{0.25}, {3}, {12}},
};

static const char *const regimes[] = {
    "lam=0.015625",
    "lam=1",
    "lam=1000",
    NULL,
};

static const aten_mapping aten[] = {
    {"exponential_", traced_scalar_draws, IN_PLACE, .not_covered = NOT_ROW_MAJOR},
    {0},
};

const op_def exponential_ops[] = {
    {"random_exponential", "Exponential draws of rate lam",
     SCALAR_SAMPLER(exponential, SCALAR_ARGUMENT("lam", "1", "The rate")),
     .definition = "The density is `lam * exp(-lam * x)`, so the mean is `1 / lam`.",
     .regimes = regimes, .examples = NAMES("shape: 3000, lam: 4"),
     .edge_cases = NAMES(SCALAR_FORMS), .aten = aten},
    {"sample_exponential", "Exponential draws, with a rate per row",
     ROW_SAMPLER(exponential, ROW_ARGUMENT("lam", "The rate")),
     .definition = ROW_DEFINITION("random_exponential"), .regimes = regimes,
     .examples = NAMES("shape: 3000, lam: [1, 18.5]"),
     .edge_cases = NAMES("lam: [1, 18.5], " ROW_FORMS)},
    {0},
};
