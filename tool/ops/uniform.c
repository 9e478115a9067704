/* random_uniform and sample_uniform. */
#include "ops/shared/sampler_trace.h"

/* The widths of the variants are powers of 2, so that low + width * u does not round up to high. */
static const sampler uniform = {
    .distribution_of = distribution_uniform,
    .arguments = 2,
    .ranges = {ANY, NOT_BELOW_FIRST},
    .sets = {{-3.5, 0.5}, {-14, 2}, {-120, 8}},
    .fits = {FITS_DRAWS, FITS_DRAWS},
    .is_interval = true,
};

/* The last regime is narrow and far from the defaults, so that even one element that ignores a
 * parameter is impossible. It ends at 0, which no draw can round up to. */
static const char *const regimes[] = {
    "low=0/high=1",
    "low=0",
    "low=-0.015625/high=0",
    NULL,
};

static const aten_mapping aten[] = {
    {"uniform_", traced_scalar_draws, IN_PLACE, .comes_from = "`rand` and the like",
     .not_covered = NOT_ROW_MAJOR},
    {0},
};

const op_def uniform_ops[] = {
    {"random_uniform", "Uniform draws from [low, high)",
     SCALAR_SAMPLER(uniform, SCALAR_ARGUMENT("low", "0", "The lower bound"),
                    SCALAR_ARGUMENT("high", "1", "The upper bound")),
     .definition = "Draws are at least `low` and below `high`, also after rounding to the dtype.",
     .regimes = regimes, .examples = NAMES("dtype: float64, shape: 3000"),
     .edge_cases = NAMES(SCALAR_FORMS, "low: -2, high: 3.7, " SCALAR_FORMS), .aten = aten},
    {"sample_uniform", "Uniform draws, with bounds per row",
     ROW_SAMPLER(uniform, ROW_ARGUMENT("low", "The lower bound"),
                 ROW_ARGUMENT("high", "The upper bound")),
     .definition = ROW_DEFINITION("random_uniform"), .regimes = regimes,
     .examples = NAMES("dtype: float64, shape: 3000, low: [0, 2.5], high: [1, 3.7]"),
     .edge_cases = NAMES("low: [0, 2.5], high: [1, 3.7], " ROW_FORMS)},
    {0},
};
