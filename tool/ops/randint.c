/* random_randint: equally likely integers. */
#include <inttypes.h>

#include "model/case.h"
#include "ops/shared/sampler_trace.h"
#include "verify/samplers/fit.h"

static const param_def params[] = {
    {"dtype", PARAM_DTYPE, "int32", NAMES("int32", "int64"), .meaning = "The type of the draws"},
    {"shape", PARAM_SHAPE, .meaning = "The shape of `out`"},
    {"low", PARAM_INT, .keyword = true, .meaning = "The smallest value"},
    {"high", PARAM_INT, .keyword = true, .meaning = "One more than the largest value"},
    OUT_PARAM,
    {0},
};

static const sampler integers = {.arguments = 2, .sets = {{-7, 60}, {-40, 1000}, {-500, 9}}};

static bool describe(bench_case *c, fault *why) {
    const int64_t low = case_int(c, "low"), high = case_int(c, "high");
    if (low >= high)
        return REFUSE(why, "high is %" PRId64 ", but must be above low, which is %" PRId64, high,
                      low);
    if (case_dtype(c, "dtype") == OM_INT32 && low < INT32_MIN)
        return REFUSE(why, "low is %" PRId64 ", which int32 cannot hold", low);
    if (case_dtype(c, "dtype") == OM_INT32 && high - 1 > INT32_MAX)
        return REFUSE(why, "high is %" PRId64 ", so draws could be too large for int32", high);
    c->degenerate = low == high - 1;
    return sampler_add_output(c, why);
}

static void check(const bench_case *c, readback *outputs, verdict *result) {
    const int64_t low = case_int(c, "low"), high = case_int(c, "high");
    const draws all = {outputs, &c->outputs[0].view, 1, c->elements, low};
    fit_integers(&all, (uint64_t)high - (uint64_t)low, result);
}

/* Ranges of a power of 2, below 0, wider than 2^31 and wider than 2^32. */
static const char *const regimes[] = {
    "low=0/high=2",
    "low=-90/high=-30",
    "low=-1500000000/high=1500000000",
    "low=-1000000000000/high=3000000000000",
    NULL,
};

/* random_(tensor, low, high, generator), or random_(tensor, high, generator). */
static bool traced_integers(const argument *in, id_builder *to) {
    if (in[3].given)
        return traced_scalar_draws(in, to);
    id_add(to, "/low=0");
    return id_add_number(to, "high", &in[1]) && id_add_dense(to, &in[0]);
}

static const aten_mapping aten[] = {
    {"random_", traced_integers, IN_PLACE, .comes_from = "`randint`",
     .not_covered = NOT_ROW_MAJOR ", and calls with no upper bound"},
    {0},
};

const op_def randint_ops[] = {
    {"random_randint", "Equally likely integers from [low, high)", params, .context = &integers,
     .definition = "Each integer from `low` up to `high - 1` has the same probability, however "
                   "wide the range is.",
     .describe = describe, .check = check, .add_variants = sampler_add_variants, .regimes = regimes,
     .examples = NAMES("shape: 3000, low: -3, high: 1000"),
     .edge_cases = NAMES("dtype: int64, shape: 3000, low: -3, high: 1000"), .aten = aten,
     .upstream.opperf_inputs = sampler_opperf_inputs},
    {0},
};
