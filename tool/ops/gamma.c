/* random_gamma and sample_gamma. */
#include "ops/shared/sampler.h"

static const sampler gamma_sampler = {
    .distribution_of = distribution_gamma,
    .arguments = 2,
    .ranges = {NOT_NEGATIVE, NOT_NEGATIVE},
    .sets = {{0.625, 3}, {2.5, 0.25}, {10, 12}},
    .fits = {FITS_ARITHMETIC, FITS_DRAWS},
};

/* Samplers have one method for a shape below 1, one for 1, and one for larger shapes.
 * The last regime is narrow and far from the defaults, so that even one element that ignores a
 * parameter is impossible. */
static const char *const regimes[] = {
    "alpha=0.3", "alpha=1", "alpha=1.25", "alpha=7", "beta=1", "alpha=400/beta=0.015625", NULL,
};

const op_def gamma_ops[] = {
    {"random_gamma", "Gamma draws of shape alpha and scale beta",
     SCALAR_SAMPLER(gamma_sampler, SCALAR_ARGUMENT("alpha", "1", "The shape of the distribution"),
                    SCALAR_ARGUMENT("beta", "1", "The scale (not the rate)")),
     .definition = "The density is proportional to `x^(alpha - 1) * exp(-x / beta)`. If either "
                   "parameter is 0, so is every draw.",
     .regimes = regimes, .examples = NAMES("shape: 3000, alpha: 0.5, beta: 0.7"),
     .edge_cases = NAMES("alpha: [0.5, 2.5], beta: 0.7, " SCALAR_FORMS)},
    {"sample_gamma", "Gamma draws, with parameters per row",
     ROW_SAMPLER(gamma_sampler, ROW_ARGUMENT("alpha", "The shape of the distribution"),
                 ROW_ARGUMENT("beta", "The scale (not the rate)")),
     .definition = ROW_DEFINITION("random_gamma"), .regimes = regimes,
     .examples = NAMES("shape: 3000, alpha: [0, 2.5], beta: [1, 0.7]"),
     .edge_cases = NAMES("alpha: [0, 2.5], beta: [1, 0.7], " ROW_FORMS)},
    {0},
};
