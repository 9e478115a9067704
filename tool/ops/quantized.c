/* quantize, dequantize and the six comparisons. */
#include <inttypes.h>

#include "model/case.h"
#include "model/elements.h"
#include "model/values.h"
#include "model/variant_list.h"
#include "verify/expect.h"

#define CODE_TYPES NAMES("quint8", "qint8", "qint32")
#define LEFT_PARAMS                                                                      \
    {"dtype", PARAM_DTYPE, "quint8", CODE_TYPES}, {"shape", PARAM_SHAPE}, STRIDES_PARAM, \
        {"scale", PARAM_REAL, "1", .keyword = true}, {                                   \
        "zero_point", PARAM_INT, "0", .keyword = true                                    \
    }

static const param_def convert_params[] = {LEFT_PARAMS, OUT_PARAM, {0}};

static const param_def compare_params[] = {
    LEFT_PARAMS,
    {"scalar", PARAM_REAL, .optional = true, .keyword = true},
    {"other_dtype", PARAM_DTYPE, NULL, CODE_TYPES, .optional = true},
    {"other_shape", PARAM_SHAPE, .optional = true},
    {"other_scale", PARAM_REAL, "1", .keyword = true},
    {"other_zero_point", PARAM_INT, "0", .keyword = true},
    {"data", PARAM_CHOICE, "same", NAMES("same", "independent", "close")},
    OUT_PARAM,
    {0},
};

typedef struct coding {
    om_dtype dtype;
    double lowest, highest;
    float scale;
    int64_t zero_point;
} coding;

static const char *const scale_names[] = {"scale", "other_scale"};
static const char *const zero_point_names[] = {"zero_point", "other_zero_point"};

static coding coding_of(const bench_case *c, int side) {
    const char *type = side && case_has(c, "other_dtype") ? "other_dtype" : "dtype";
    coding found = case_is(c, type, "quint8")  ? (coding){OM_UINT8, 0, UINT8_MAX}
                   : case_is(c, type, "qint8") ? (coding){OM_INT8, INT8_MIN, INT8_MAX}
                                               : (coding){OM_INT32, INT32_MIN, INT32_MAX};
    found.scale = (float)case_real(c, scale_names[side]);
    found.zero_point = case_int(c, zero_point_names[side]);
    return found;
}

static bool check_coding(const bench_case *c, int side, fault *why) {
    const coding is = coding_of(c, side);
    if (!(is.scale > 0 && isfinite(is.scale)))
        return REFUSE(why, "%s is %g, but must be positive and finite in float32",
                      scale_names[side], case_real(c, scale_names[side]));
    return ((double)is.zero_point >= is.lowest && (double)is.zero_point <= is.highest) ||
           REFUSE(why, "%s is %" PRId64 ", but must be from %.0f to %.0f", zero_point_names[side],
                  is.zero_point, is.lowest, is.highest);
}

static double code_of(const coding *is, double steps) {
    const double code = nearbyint(steps) + (double)is->zero_point;
    return code < is->lowest ? is->lowest : code > is->highest ? is->highest : code;
}

static float value_of(const coding *is, double code) {
    return (float)(code - (double)is->zero_point) * is->scale;
}

/* With data=same, both operands quantize the same values, in memory order. With data=close, values
 * lie within a step or so of the scalar or of each other, so that all three outcomes are common. */
static void fill(const bench_case *c, int input, int64_t first, int64_t count, uint64_t seed) {
    const om_tensor *view = &c->inputs[input].view;
    const coding is = coding_of(c, input);
    const bool close = case_is(c, "data", "close");
    const double centre = !close ? 0 : case_has(c, "scalar") ? case_real(c, "scalar") : 24;
    const double step = fmax(fmaxf(coding_of(c, c->input_count - 1).scale, coding_of(c, 0).scale),
                             0x1p-23 * fabs(centre));
    const double width = close ? 3 * step : 256;
    seed += input && !case_is(c, "data", "same");
    double values[WINDOW];
    for (int64_t done = 0; done < count; done += WINDOW) {
        const int64_t length = window_at(done, count), at = first + done;
        for (int64_t k = 0; k < length; k++) {
            const float real =
                (float)(centre + (uniform_at(seed, (uint64_t)(at + k)) - 0.5) * width);
            values[k] = view->dtype == OM_FLOAT32 ? real : code_of(&is, real / is.scale);
        }
        elements_from_reals(view->dtype, values, length,
                            (char *)view->data + at * (int64_t)om_dtype_size(view->dtype));
    }
}

/* The variants' scales have few bits, so that every precision gives the same values. */
static double base_scale(const bench_case *c) {
    return farther_from(case_real(c, "scale"), 0.375, 0.75);
}

static short_text base_coding(const bench_case *c) {
    return text_short("scale=%g/zero_point=%g", base_scale(c),
                      farther_from(case_real(c, "zero_point"), 3, 29));
}

/* A zero point of none, below 0, beyond int8, and with more bits than a float32 has. */
#define ZERO_POINT_REGIMES(name) name "=0", name "=-29", name "=150", name "=2000000001"

/* A scale of 2^-27. Values from 16 on are then more than 2^31 steps from the zero point, and those
 * above 27.2 and below -4.8 saturate a qint32. */
#define WIDE_CODING(prefix) prefix "scale=7.450580596923828e-09/" prefix "zero_point=-1500000001"

static const char *const conversion_regimes[] = {
    ZERO_POINT_REGIMES("zero_point"), "scale=1/zero_point=0", "scale=6", WIDE_CODING(""), NULL};

/* The other operand of a wide coding has a scale of 2^-19, the spacing of float32 at 24. */
static const char *const comparison_regimes[] = {
    ZERO_POINT_REGIMES("zero_point"),
    ZERO_POINT_REGIMES("other_zero_point"),
    "scale=0.75/other_scale=0.75",
    "scale=0.75/other_scale=0.75/zero_point=29/other_zero_point=29",
    "scalar=12.375",
    "scalar=-12/zero_point=100",
    "scalar=98304",
    WIDE_CODING("") "/scalar=24",
    WIDE_CODING("") "/other_scale=1.9073486328125e-06",
    WIDE_CODING("other_") "/scale=1.9073486328125e-06",
    NULL};

static void add_conversion_variants(const bench_case *c, variant_list *list) {
    variants_set_base(list, "%s", base_coding(c).text);
    variants_add_base(list);
}

static bool describe_conversion(bench_case *c, om_dtype from, om_dtype to, fault *why) {
    const om_tensor *input = &c->inputs[0].view;
    case_list_variants(c);
    return check_coding(c, 0, why) && case_add_strided_input(c, from, why) &&
           case_add_output(c, to, input->rank, input->shape, why);
}

static bool describe_quantize(bench_case *c, fault *why) {
    return describe_conversion(c, OM_FLOAT32, coding_of(c, 0).dtype, why);
}

static bool describe_dequantize(bench_case *c, fault *why) {
    return describe_conversion(c, coding_of(c, 0).dtype, OM_FLOAT32, why);
}

/* Dequantizing is exact. Quantizing may multiply by 1 / scale, and so differ next to a tie. */
static void check_conversion(const bench_case *c, readback *outputs, verdict *result) {
    const om_tensor *input = &c->inputs[0].view;
    const coding is = coding_of(c, 0);
    expectation out = {c, outputs, 0, "out", result};
    double values[WINDOW];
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

static bool add_broadcast_output(bench_case *c, fault *why) {
    const om_tensor *a = &c->inputs[0].view, *b = &c->inputs[c->input_count - 1].view;
    const int rank = a->rank > b->rank ? a->rank : b->rank;
    int64_t shape[OM_MAX_RANK];
    for (int back = 1; back <= rank; back++) {
        const int64_t left = back <= a->rank ? a->shape[a->rank - back] : 1;
        const int64_t right = back <= b->rank ? b->shape[b->rank - back] : 1;
        if (left != right && left != 1 && right != 1)
            return REFUSE(why, "shape and other_shape do not broadcast: %" PRId64 " meets %" PRId64,
                          left, right);
        shape[rank - back] = left == 1 ? right : left;
    }
    return case_add_output(c, OM_BOOL, rank, shape, why);
}

static void drop_if_same(bench_case *c, const char *name, const char *as) {
    if (json_equal(json_object_get(c->params, name), json_object_get(c->params, as)))
        json_object_del(c->params, name);
}

/* Differs from the case's second scale, and so does its ratio to the first. */
static double other_base_scale(const bench_case *c) {
    const double own = case_real(c, "other_scale"), own_ratio = own / case_real(c, "scale");
    double scale = 2 * base_scale(c);
    while (fabs(log2(scale / own)) < 0.25 || fabs(log2(scale / base_scale(c) / own_ratio)) < 0.25)
        scale *= 2;
    return scale;
}

static void add_comparison_variants(const bench_case *c, variant_list *list) {
    if (case_has(c, "scalar")) {
        variants_set_base(list, "data=close/%s/scalar=%g", base_coding(c).text,
                          farther_from(case_real(c, "scalar"), 12, 24));
    } else {
        if (case_is(c, "data", "same"))
            variants_add(list, "data=independent");
        variants_set_base(list, "data=close/%s/other_scale=%g/other_zero_point=%g",
                          base_coding(c).text, other_base_scale(c),
                          farther_from(case_real(c, "other_zero_point"), 50, 90));
    }
    variants_add_base(list);
}

static bool describe_comparison(bench_case *c, fault *why) {
    if (!check_coding(c, 0, why) || !check_coding(c, 1, why) ||
        !case_add_strided_input(c, coding_of(c, 0).dtype, why))
        return false;
    drop_if_same(c, "other_dtype", "dtype");
    drop_if_same(c, "other_shape", "shape");
    const coding other = coding_of(c, 1);
    if (case_has(c, "scalar")) {
        if (case_has(c, "other_dtype") || case_has(c, "other_shape") || other.scale != 1 ||
            other.zero_point != 0)
            return REFUSE(why, "with scalar there is no other tensor for other_* to describe");
        case_list_variants(c);
        return add_broadcast_output(c, why);
    }
    case_list_variants(c);
    int64_t shape[OM_MAX_RANK];
    const int rank = case_ints(c, case_has(c, "other_shape") ? "other_shape" : "shape", shape);
    return case_add_input(c, other.dtype, rank, shape, NULL, why) && add_broadcast_output(c, why);
}

static om_tensor broadcast_to(const om_tensor *view, const om_tensor *out) {
    om_tensor wide = *out;
    wide.data = view->data;
    wide.dtype = view->dtype;
    for (int back = 1; back <= out->rank; back++) {
        const bool repeats = back > view->rank || view->shape[view->rank - back] == 1;
        wide.strides[out->rank - back] = repeats ? 0 : view->strides[view->rank - back];
    }
    return wide;
}

static void gather_values(const bench_case *c, int side, int64_t first, int64_t count,
                          double *values) {
    const om_tensor codes = broadcast_to(&c->inputs[side].view, &c->outputs[0].view);
    const coding is = coding_of(c, side);
    elements_gather_reals(&codes, first, count, values);
    for (int64_t k = 0; k < count; k++)
        values[k] = value_of(&is, values[k]);
}

/* The variant spells the answer where a is below, equal to and above b. The error is the share of
 * elements that differ. */
static void check_comparison(const bench_case *c, readback *outputs, verdict *result) {
    const char *answers = c->op->variant;
    double a[WINDOW], b[WINDOW];
    const float scalar = (float)case_real(c, "scalar");
    const bool has_scalar = c->input_count == 1;
    uint8_t got[WINDOW];
    int64_t differing = 0;
    for (int64_t first = 0; first < c->elements; first += WINDOW) {
        const int64_t count = window_at(first, c->elements);
        gather_values(c, 0, first, count, a);
        if (!has_scalar)
            gather_values(c, 1, first, count, b);
        outputs->read(outputs, 0, first, count, got);
        for (int64_t k = 0; k < count; k++) {
            const double right = has_scalar ? scalar : b[k];
            const int expected = answers[(a[k] >= right) + (a[k] > right)] - '0';
            if (got[k] != expected && differing++ == 0)
                verdict_fail(result, "out%s is %d, but %s(%.9g, %.9g) is %d",
                             index_at(&c->outputs[0].view, first + k).text, got[k], c->op->name,
                             a[k], right, expected);
        }
    }
    if (differing)
        result->error = (double)differing / (double)c->elements;
}

#define COMPARISON(name, sign, answers)                                                    \
    {                                                                                      \
        name, "a " sign " b, on the values of quantized tensors", compare_params, answers, \
            .describe = describe_comparison, .fill = fill, .check = check_comparison,      \
            .add_variants = add_comparison_variants, .regimes = comparison_regimes         \
    }

const op_def quantized_ops[] = {
    COMPARISON("eq", "==", "010"),
    COMPARISON("ne", "!=", "101"),
    COMPARISON("lt", "<", "100"),
    COMPARISON("gt", ">", "001"),
    COMPARISON("le", "<=", "110"),
    COMPARISON("ge", ">=", "011"),
    {"quantize", "float32 values to codes", convert_params, .describe = describe_quantize,
     .fill = fill, .check = check_conversion, .add_variants = add_conversion_variants,
     .regimes = conversion_regimes},
    {"dequantize", "Codes to float32 values", convert_params, .describe = describe_dequantize,
     .fill = fill, .check = check_conversion, .add_variants = add_conversion_variants,
     .regimes = conversion_regimes},
    {0},
};
