/* leaky_relu: a complete built-in operator. Copy this file to tool/ops/ to add it.
 * docs/internals/adding-an-operator.md explains each part. */
#include "model/case.h"
#include "model/elements.h"
#include "sources/trace/aten_mapping.h"
#include "verify/expect.h"

static const param_def params[] = {
    {"dtype", PARAM_DTYPE, "float32", NAMES("float32", "float64"),
     .meaning = "The type of `x` and of `out`"},
    {"shape", PARAM_SHAPE, .meaning = "The shape of `x` and of `out`"},
    STRIDES_PARAM,
    {"slope", PARAM_REAL, "0.01", .keyword = true, .meaning = "The factor for negative values"},
    OUT_PARAM,
    {0},
};

static bool describe(bench_case *c, fault *why) {
    if (fabs(case_real(c, "slope")) > 1000)
        return REFUSE(why, "slope is %g, but must be from -1000 to 1000", case_real(c, "slope"));
    if (!case_add_shaped_input(c, "x", case_dtype(c, "dtype"), why))
        return false;
    c->inputs[0].domain.kind = DOMAIN_NORMAL;
    const om_tensor *x = &c->inputs[0].view;
    return case_add_tensor(c, &(tensor_spec){"out", TENSOR_OUTPUT, x->dtype, x->rank, x->shape},
                           why);
}

/* A backend may round the slope, and then rounds the product. */
static void check(const bench_case *c, readback *outputs, verdict *result) {
    const om_tensor *x = &c->inputs[0].view;
    const double slope = case_real(c, "slope"), tolerance = 3 * roundoff_of(x->dtype);
    expectation out = {c, outputs, 0, result};
    static double values[WINDOW];
    for (int64_t first = 0; first < c->elements; first += WINDOW) {
        const int64_t count = window_at(first, c->elements);
        elements_gather_reals(x, first, count, values);
        for (int64_t k = 0; k < count; k++) {
            const double expected = values[k] < 0 ? slope * values[k] : values[k];
            expect_next(&out, expected, tolerance * fabs(expected));
        }
    }
    expect_finish(&out);
}

/* leaky_relu(input, slope, out) */
static bool traced_leaky_relu(const argument *in, id_builder *to) {
    return id_add_strided(to, &in[0]) && id_add_number(to, "slope", &in[1]);
}

static const aten_mapping aten[] = {
    {"leaky_relu", traced_leaky_relu, 2, .comes_from = "`nn.LeakyReLU`"},
    {0},
};

const op_def leaky_relu_ops[] = {
    {"leaky_relu", "Scales the negative values", params,
     .definition = "`out` is `x` where that is at least 0, and `slope * x` elsewhere.",
     .describe = describe, .check = check,
     /* max(x, slope * x) is right only up to a slope of 1. */
     .regimes = NAMES("slope=0", "slope=0.25", "slope=3", "slope=-2"),
     .examples = NAMES("shape: 33x47, slope: 0.2"),
     .edge_cases = NAMES("shape: [(), 0x3]",
                         "dtype: float64, shape: 6x5, strides: [1, 6], out: [given, fresh]"),
     .benchmarks = NAMES("shape: [1024, 64x56x56, 4096x4096]"), .aten = aten},
    {0},
};
