/* The six comparisons of quantized tensors. */
#include <inttypes.h>

#include "model/elements.h"
#include "model/variant_list.h"
#include "ops/shared/quantization.h"
#include "sources/trace/aten_mapping.h"

static const param_def params[] = {
    QUANTIZATION_PARAMS,
    {"scalar", PARAM_REAL, .optional = true, .keyword = true,
     .meaning = "A number to compare with. There is then no `b`"},
    {"other_dtype", PARAM_DTYPE, NULL, CODE_TYPES, .optional = true,
     .meaning = "The type of `b`; by default, that of `a`"},
    {"other_shape", PARAM_SHAPE, .optional = true,
     .meaning = "The shape of `b`, which broadcasts with `a`; by default, that of `a`"},
    {"other_scale", PARAM_REAL, "1", .keyword = true, .meaning = "The scale of `b`"},
    {"other_zero_point", PARAM_INT, "0", .keyword = true, .meaning = "The zero point of `b`"},
    {"data", PARAM_CHOICE, "same", NAMES("same", "independent", "close"),
     .meaning =
         "The operands quantize the same values, unrelated ones, or ones about a step apart"},
    OUT_PARAM,
    {0},
};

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
    return case_add_tensor(c, &(tensor_spec){"out", TENSOR_OUTPUT, OM_BOOL, rank, shape}, why);
}

static void drop_if_same(bench_case *c, const char *name, const char *as) {
    if (json_equal(json_object_get(c->params, name), json_object_get(c->params, as)))
        json_object_del(c->params, name);
}

static bool describe(bench_case *c, fault *why) {
    if (!check_coding(c, 0, why) || !check_coding(c, 1, why) ||
        !case_add_shaped_input(c, "a", coding_of(c, 0).dtype, why))
        return false;
    drop_if_same(c, "other_dtype", "dtype");
    drop_if_same(c, "other_shape", "shape");
    const coding other = coding_of(c, 1);
    if (case_has(c, "scalar")) {
        if (case_has(c, "other_dtype") || case_has(c, "other_shape") || other.scale != 1 ||
            other.zero_point != 0)
            return REFUSE(why, "with scalar there is no other tensor for other_* to describe");
        return add_broadcast_output(c, why);
    }
    int64_t shape[OM_MAX_RANK];
    const int rank = case_ints(c, case_has(c, "other_shape") ? "other_shape" : "shape", shape);
    return case_add_tensor(c, &(tensor_spec){"b", TENSOR_INPUT, other.dtype, rank, shape}, why) &&
           add_broadcast_output(c, why);
}

/* With data=same, both operands quantize the same values, in memory order. With data=close, values
 * lie within a step or so of the scalar or of each other, so that all three outcomes are common. */
static void fill(const bench_case *c, int input, int64_t first, int64_t count, uint64_t seed) {
    seed += input && !case_is(c, "data", "same");
    if (!case_is(c, "data", "close")) {
        fill_quantized(c, input, first, count, seed, 0, USUAL_WIDTH);
        return;
    }
    const double centre = case_has(c, "scalar") ? case_real(c, "scalar") : 24;
    const double scale = fmaxf(coding_of(c, c->input_count - 1).scale, coding_of(c, 0).scale);
    const double float32_spacing = 0x1p-23 * fabs(centre);
    fill_quantized(c, input, first, count, seed, centre, 3 * fmax(scale, float32_spacing));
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

/* The operator's context has three digits: the answers where a is below, equal to and above b. The
 * error is the share of elements that differ. */
static void check(const bench_case *c, readback *outputs, verdict *result) {
    const char *answers = c->op->context;
    static double a[WINDOW], b[WINDOW];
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

/* Differs from the case's second scale, and so does its ratio to the first. */
static double other_base_scale(const bench_case *c) {
    const double own = case_real(c, "other_scale"), own_ratio = own / case_real(c, "scale");
    double scale = 2 * base_scale(c);
    while (fabs(log2(scale / own)) < 0.25 || fabs(log2(scale / base_scale(c) / own_ratio)) < 0.25)
        scale *= 2;
    return scale;
}

static void add_variants(const bench_case *c, variant_list *list) {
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

/* The other operand of a wide coding has a scale of 2^-19, the spacing of float32 at 24. */
static const char *const regimes[] = {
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

/* eq(a, b) and the others, where a is quantized and b is too, or is a number. */
static bool traced_comparison(const argument *in, id_builder *to) {
    to->guess = "guessed-scale";
    if (!argument_is_quantized(&in[0]) || !id_add_strided(to, &in[0]))
        return false;
    if (!argument_is_quantized(&in[1]))
        return id_add_number(to, "scalar", &in[1]);
    id_add(to, "/other_dtype=%s", argument_dtype(&in[1]));
    id_add_list(to, "other_shape", &in[1].dims);
    return true;
}

#define COMES_FROM "A quantized tensor against another, or against a number"

static const char *const examples[] = {
    "dtype: qint8, shape: 33x47, scalar: -3, scale: 0.7, zero_point: 3",
    "shape: 33x47, strides: [1, 33]",
    NULL,
};

static const char *const edge_cases[] = {
    "dtype: quint8, shape: 33x47, strides: [1, 33], out: fresh",
    "dtype: qint8, shape: 33x47, scalar: -3",
    "dtype: qint32, shape: 33x47, scale: 1e-6, zero_point: -5, other_scale: 1e-6",
    "dtype: qint8, shape: 33x47, other_dtype: quint8, other_shape: 2x1x47",
    "shape: [(), 0x3]",
    NULL,
};

#define COMPARISON(name, sign, answers)                                                         \
    {                                                                                           \
        name, "a " sign " b, on the values of quantized tensors", params,                       \
            .context = answers,                                                                 \
            .definition = "`a` and `b` hold codes. Each stands for the float32 value `(code - " \
                          "zero_point) * scale`, and the values are compared. `out` is bool.",  \
            .describe = describe, .fill = fill, .check = check, .add_variants = add_variants,   \
            .regimes = regimes, .examples = examples, .edge_cases = edge_cases,                 \
            .aten = (const aten_mapping[]){                                                     \
                {name, traced_comparison, 2, COMES_FROM, "Plain tensors"}, {0}},                \
    }

const op_def qcompare_ops[] = {
    COMPARISON("eq", "==", "010"),
    COMPARISON("ne", "!=", "101"),
    COMPARISON("lt", "<", "100"),
    COMPARISON("gt", ">", "001"),
    COMPARISON("le", "<=", "110"),
    COMPARISON("ge", ">=", "011"),
    {0},
};
