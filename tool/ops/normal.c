/* random_normal and sample_normal. */
#include "ops/shared/sampler_trace.h"

static const sampler normal = {
    .distribution_of = distribution_normal,
    .arguments = 2,
    .ranges = {ANY, NOT_NEGATIVE},
    .sets = {{-3, 0.25}, {5, 3}, {20, 12}},
    .fits = {FITS_DRAWS, FITS_DRAWS},
};

/* The last regime is narrow and far from the defaults, so that even one element that ignores a
 * parameter is impossible. */
#define REGIMES(mean, deviation) \
    NAMES(mean "=0", deviation "=1", deviation "=0", mean "=-8/" deviation "=0.015625")

static const aten_mapping aten[] = {
    {"normal_", traced_scalar_draws, IN_PLACE, .comes_from = "`randn` and the like",
     .not_covered = NOT_ROW_MAJOR},
    {0},
};

const op_def normal_ops[] = {
    {"random_normal", "Normal draws",
     SCALAR_SAMPLER(normal, SCALAR_ARGUMENT("loc", "0", "The mean"),
                    SCALAR_ARGUMENT("scale", "1", "The standard deviation")),
     .definition = "Each draw is `loc + scale * z`, where z is standard normal.",
     .regimes = REGIMES("loc", "scale"), .examples = NAMES("dtype: float64, shape: 3000"),
     .edge_cases = NAMES(SCALAR_FORMS, "shape: [(), 0, 3000], loc: -2, scale: 3.7"), .aten = aten},
    {"sample_normal", "Normal draws, with parameters per row",
     ROW_SAMPLER(normal, ROW_ARGUMENT("mu", "The mean"),
                 ROW_ARGUMENT("sigma", "The standard deviation")),
     .definition = ROW_DEFINITION("random_normal"), .regimes = REGIMES("mu", "sigma"),
     .examples = NAMES("dtype: float16, shape: 3000, mu: [2, 2.5], sigma: [1, 3.7]"),
     .edge_cases = NAMES("mu: [2, 2.5], sigma: [1, 3.7], " ROW_FORMS)},
    {0},
};
