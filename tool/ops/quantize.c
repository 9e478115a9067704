/* quantize and dequantize, as PyTorch defines them for one scale per tensor. */
#include "model/elements.h"
#include "model/variant_list.h"
#include "ops/shared/quantization.h"
#include "sources/trace/aten_mapping.h"
#include "verify/expect.h"

static const param_def params[] = {QUANTIZATION_PARAMS, OUT_PARAM, {0}};

static bool describe_conversion(bench_case *c, om_dtype from, om_dtype to, fault *why) {
    const om_tensor *input = &c->inputs[0].view;
    return check_coding(c, 0, why) && case_add_shaped_input(c, "x", from, why) &&
           case_add_tensor(c, &(tensor_spec){"out", TENSOR_OUTPUT, to, input->rank, input->shape},
                           why);
}

static bool describe_quantize(bench_case *c, fault *why) {
    return describe_conversion(c, OM_FLOAT32, coding_of(c, 0).dtype, why);
}

static bool describe_dequantize(bench_case *c, fault *why) {
    return describe_conversion(c, coding_of(c, 0).dtype, OM_FLOAT32, why);
}

static void fill(const bench_case *c, int input, int64_t first, int64_t count, uint64_t seed) {
    fill_quantized(c, input, first, count, seed, 0, USUAL_WIDTH);
}

/* Dequantizing is exact. Quantizing may multiply by 1 / scale, and so differ next to a tie. */
static void check(const bench_case *c, readback *outputs, verdict *result) {
    const om_tensor *input = &c->inputs[0].view;
    const coding is = coding_of(c, 0);
    expectation out = {c, outputs, 0, result};
    static double values[WINDOW];
    for (int64_t first = 0; first < c->elements; first += WINDOW) {
        const int64_t count = window_at(first, c->elements);
        elements_gather_reals(input, first, count, values);
        for (int64_t k = 0; k < count && input->dtype != OM_FLOAT32; k++)
            expect_next(&out, value_of(&is, values[k]), 0);
        for (int64_t k = 0; k < count && input->dtype == OM_FLOAT32; k++) {
            const double steps = values[k] / is.scale;
            const double slack = 0x1p-22 * (fabs(steps) + fabs((double)is.zero_point));
            const bool exact = is.scale == 1 && is.zero_point == 0;
            expect_next(&out, code_of(&is, steps),
                        exact ? 0 : code_of(&is, steps + slack) - code_of(&is, steps - slack));
        }
    }
    expect_finish(&out);
}

static const char *const regimes[] = {ZERO_POINT_REGIMES("zero_point"), "scale=1/zero_point=0",
                                      "scale=6", WIDE_CODING(""), NULL};

static void add_variants(const bench_case *c, variant_list *list) {
    variants_set_base(list, "%s", base_coding(c).text);
    variants_add_base(list);
}

/* quantize_per_tensor(input, scale, zero_point, dtype). The middle two may be tensors. */
static bool traced_quantize(const argument *in, id_builder *to) {
    const char *dtype = argument_as_dtype(&in[3]);
    if (!dtype || !argument_has_dtype(&in[0], "float32"))
        return false;
    id_add(to, "/dtype=%s", dtype);
    id_add_list(to, "shape", &in[0].dims);
    id_add_list(to, "strides", &in[0].strides);
    to->guess = argument_dtype(&in[1]) ? "guessed-scale" : NULL;
    return to->guess ||
           (id_add_number(to, "scale", &in[1]) && id_add_number(to, "zero_point", &in[2]));
}

static bool traced_dequantize(const argument *in, id_builder *to) {
    to->guess = "guessed-scale";
    return argument_is_quantized(&in[0]) && id_add_strided(to, &in[0]);
}

static const aten_mapping quantize_aten[] = {
    {"quantize_per_tensor", traced_quantize, 4},
    {0},
};
static const aten_mapping dequantize_aten[] = {
    {"dequantize", traced_dequantize, 1, .not_covered = "Plain tensors"},
    {0},
};

static const char *const examples[] = {
    "dtype: qint32, shape: 99, scale: 0.3, zero_point: 17",
    NULL,
};

static const char *const edge_cases[] = {
    "dtype: [quint8, qint8, qint32], shape: 33x47, with: [{}, {scale: 0.3, zero_point: 17, "
    "strides: [1, 33], out: fresh}]",
    NULL,
};

static const char *const benchmarks[] = {
    "dtype: [quint8, qint8, qint32], shape: 1024x1024, scale: 0.9, zero_point: 3",
    NULL,
};

#define COMMON                                                                      \
    .fill = fill, .check = check, .add_variants = add_variants, .regimes = regimes, \
    .examples = examples, .edge_cases = edge_cases, .benchmarks = benchmarks

const op_def quantize_ops[] = {
    {"quantize", "float32 values to codes", params, .describe = describe_quantize, COMMON,
     .definition = "`out = round(x / scale) + zero_point`, with ties rounded to even, and "
                   "saturated to the range of the codes.",
     .aten = quantize_aten},
    {"dequantize", "Codes to float32 values", params, .describe = describe_dequantize, COMMON,
     .definition = "`out = float32(x - zero_point) * scale`. The difference is exact, even where "
                   "it needs more than 32 bits.",
     .aten = dequantize_aten},
    {0},
};
