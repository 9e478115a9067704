/* cumsum: prefix sums along one axis, as tf.cumsum defines them. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/case.h"
#include "model/elements.h"
#include "model/values.h"
#include "model/variant_list.h"
#include "sources/trace/aten_mapping.h"
#include "verify/expect.h"

static const param_def params[] = {
    {"dtype", PARAM_DTYPE, "float32",
     NAMES("bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64",
           "float16", "bfloat16", "float32", "float64"),
     .meaning = "The type of `x`"},
    {"shape", PARAM_SHAPE, .meaning = "The shape of `x` and of `out`"},
    STRIDES_PARAM,
    {"axis", PARAM_INT, "0", .keyword = true, .role = ROLE_AXIS,
     .meaning = "The axis to sum along"},
    {"exclusive", PARAM_BOOL, "false", .keyword = true,
     .meaning = "Each sum leaves out its own element"},
    {"reverse", PARAM_BOOL, "false", .keyword = true,
     .meaning = "The sums run from the end of the axis"},
    {"data", PARAM_CHOICE, "positive", NAMES("positive", "signed", "whole"),
     .meaning = "Float inputs lie in [0, 1), lie in [-0.5, 0.5), or are small whole numbers"},
    OUT_PARAM,
    {0},
};

/* The running state of one line along the axis. */
typedef struct line {
    double sum, lost; /* a compensated sum, so that it can judge float64 too */
    double peak;      /* the largest magnitude so far, which scales rounding errors */
    uint64_t exact;   /* the sum of an integer line, wrapped */
} line;

/* Walks the tensor as outer x length x inner, in memory order or against it. */
typedef struct walk {
    int64_t length, inner, row, column;
    bool exclusive, reverse;
    line *lines;
} walk;

static int64_t inner_size(const om_tensor *view, int64_t axis) {
    int64_t inner = 1;
    while (++axis < view->rank)
        inner *= view->shape[axis];
    return inner;
}

/* One wrong term hides in the tolerance of a long sum of positive ones, and a long float16 sum ends
 * in infinities, which any method gets right. Sums of small whole numbers hide nothing. */
static void add_variants(const bench_case *c, variant_list *list) {
    const om_tensor *input = &c->inputs[0].view;
    if (float_format_of(input->dtype).precision)
        variants_set_base(list, "data=whole");
    variants_add_base(list);
    for (int axis = 0; axis < input->rank; axis++)
        if (axis != case_int(c, "axis"))
            variants_add(list, "axis=%d", axis);
}

static om_dtype dtype_of_sums(om_dtype terms) {
    return float_format_of(terms).precision || terms == OM_UINT64 ? terms : OM_INT64;
}

static bool describe(bench_case *c, fault *why) {
    if (!case_add_shaped_input(c, "x", case_dtype(c, "dtype"), why))
        return false;
    const om_tensor *input = &c->inputs[0].view;
    int64_t axis = case_int(c, "axis");
    if (axis < -input->rank || axis >= input->rank)
        return REFUSE(why, "axis is %" PRId64 ", but shape has %d axes", axis, input->rank);
    axis += axis < 0 ? input->rank : 0;
    json_object_set_new(c->params, "axis", json_integer(axis));
    if (om_tensor_elements(input) > 0)
        c->check_bytes = inner_size(input, axis) * (int64_t)sizeof(line);

    return case_add_tensor(c,
                           &(tensor_spec){"out", TENSOR_OUTPUT, dtype_of_sums(input->dtype),
                                          input->rank, input->shape},
                           why);
}

/* With data=whole, the sum up to an element. It lies from -8 to 8, and is even and odd in turn
 * along the axis, so that no term is 0. */
static double level_at(uint64_t seed, int64_t position, int64_t row) {
    const uint64_t bits = random_at(seed, (uint64_t)position);
    return row < 0 ? 0 : row % 2 ? 2 * (double)(bits % 9) - 8 : 2 * (double)(bits % 8) - 7;
}

/* Each term is the step from one level to the next. Every stretch of a line then sums to at most
 * 16, which is exact in any order and any dtype, and every term shows. */
static void fill_steps(const bench_case *c, int64_t first, int64_t count, uint64_t seed) {
    const om_tensor *view = &c->inputs[0].view;
    const int64_t along = view->strides[case_int(c, "axis")], stride = along > 0 ? along : 1;
    static double terms[WINDOW];
    for (int64_t at = first; at < first + count; at += WINDOW) {
        const int64_t length = window_at(at, first + count);
        for (int64_t k = 0; k < length; k++) {
            const int64_t row = (at + k) / stride;
            terms[k] = level_at(seed, at + k, row) - level_at(seed, at + k - stride, row - 1);
        }
        elements_from_reals(view->dtype, terms, length,
                            (char *)view->data + at * (int64_t)om_dtype_size(view->dtype));
    }
}

static void fill(const bench_case *c, int input, int64_t first, int64_t count, uint64_t seed) {
    const case_tensor *tensor = &c->inputs[input];
    if (!float_format_of(tensor->view.dtype).precision)
        fill_bits(tensor, first, count, seed);
    else if (case_is(c, "data", "whole"))
        fill_steps(c, first, count, seed);
    else
        fill_uniform(tensor, first, count, seed, case_is(c, "data", "signed") ? -0.5 : 0);
}

/* Moves on to the next element and returns its line, which is reset if the element is its first. */
static inline line *next_line(walk *at) {
    if (++at->column == at->inner) {
        at->column = 0;
        at->row = at->row + 1 == at->length ? 0 : at->row + 1;
    }
    if (at->row == 0)
        at->lines[at->column] = (line){0};
    return &at->lines[at->column];
}

static void check_integers(const bench_case *c, walk *at, const window_bytes *output, int64_t first,
                           int64_t count, verdict *result) {
    static window_bytes dense;
    static uint64_t terms[WINDOW], got[WINDOW];
    elements_gather(&c->inputs[0].view, first, count, dense.at);
    elements_to_integers(c->inputs[0].view.dtype, dense.at, count, terms);
    elements_to_integers(c->outputs[0].view.dtype, output->at, count, got);
    for (int64_t step = 0; step < count && !result->wrong; step++) {
        const int64_t k = at->reverse ? count - 1 - step : step;
        line *state = next_line(at);
        const uint64_t expected = state->exact + (at->exclusive ? 0 : terms[k]);
        state->exact += terms[k];
        if (got[k] == expected)
            continue;
        result->error =
            fabs((double)(int64_t)(got[k] - expected)) / fmax(fabs((double)(int64_t)expected), 1);
        verdict_fail(result, "out%s is %" PRId64 ", but should be %" PRId64,
                     index_at(&c->outputs[0].view, first + k).text, (int64_t)got[k],
                     (int64_t)expected);
    }
}

static inline void add_term(line *state, double term) {
    const double sum = state->sum + term, added = sum - state->sum;
    state->lost += (state->sum - (sum - added)) + (term - added);
    state->sum = sum;
    state->peak = fabs(sum) > state->peak ? fabs(sum) : state->peak;
}

/* Any order of summation is allowed, so the tolerance is that of the worst sound one: a running sum
 * in float32 (float64 for float64) that is rounded once more on output. After n terms, with u the
 * roundoff of the sum and `peak` its largest magnitude so far:
 *
 *     |error| <= spacing of the output + (4 u sqrt(n) + bias) * peak
 *
 * Rounding errors normally add up like a random walk, and `bias` is 0. On a broadcast axis all
 * terms are equal and round the same way, so `bias` is u n / 2, but at most 1%. */
static void check_reals(const bench_case *c, walk *at, const window_bytes *output, int64_t first,
                        int64_t count, verdict *result) {
    const om_dtype dtype = c->outputs[0].view.dtype;
    const float_format format = float_format_of(dtype);
    const double roundoff = dtype == OM_FLOAT64 ? 0x1p-53 : 0x1p-24;
    const bool equal_terms = c->inputs[0].view.strides[case_int(c, "axis")] == 0;
    static double terms[WINDOW], got[WINDOW];
    elements_gather_reals(&c->inputs[0].view, first, count, terms);
    elements_to_reals(dtype, output->at, count, got);
    for (int64_t step = 0; step < count; step++) {
        const int64_t k = at->reverse ? count - 1 - step : step;
        line *state = next_line(at);
        const line before = *state;
        add_term(state, terms[k]);
        const line expected = at->exclusive ? before : *state;

        const double error = fabs(got[k] - expected.sum - expected.lost);
        const double spacing = float_spacing(&format, expected.sum);
        const double scatter = 4 * roundoff * sqrt((double)at->row + 1);
        const double bias = equal_terms ? fmin(roundoff * (double)at->row / 2, 0.01) : 0;
        const double drift = (scatter + bias) * state->peak;
        if (isinf(got[k]) && copysign(1, got[k]) * expected.sum + drift >= format.overflow)
            continue;
        if (error > result->error * state->peak)
            result->error = error / state->peak;
        if (error > result->ulps * spacing)
            result->ulps = error / spacing;
        if (!(error <= spacing + drift) && !result->wrong)
            verdict_mismatch(result, "out", index_at(&c->outputs[0].view, first + k), got[k],
                             expected.sum + expected.lost, spacing + drift);
    }
}

static void check(const bench_case *c, readback *outputs, verdict *result) {
    if (c->elements == 0)
        return;
    const om_tensor *input = &c->inputs[0].view;
    const int64_t axis = case_int(c, "axis"), inner = inner_size(input, axis);
    walk at = {.length = input->shape[axis],
               .inner = inner,
               .column = -1,
               .exclusive = case_bool(c, "exclusive"),
               .reverse = case_bool(c, "reverse"),
               .lines = zeroed((size_t)inner, sizeof(line))};
    static window_bytes output;
    for (int64_t done = 0; done < c->elements; done += WINDOW) {
        const int64_t count = window_at(done, c->elements);
        const int64_t first = at.reverse ? c->elements - done - count : done;
        outputs->read(outputs, 0, first, count, output.at);
        if (float_format_of(input->dtype).precision)
            check_reals(c, &at, &output, first, count, result);
        else
            check_integers(c, &at, &output, first, count, result);
    }
    free(at.lines);
}

/* cumsum(input, axis, dtype, out). The call must sum in the dtype that the case would. */
static bool traced_cumsum(const argument *in, id_builder *to) {
    const char *dtype = argument_dtype(&in[0]);
    if (!dtype)
        return false;
    const char *aten_default = strstr(dtype, "float") ? dtype : "int64";
    const char *summed = *in[3].type    ? argument_dtype(&in[3])
                         : *in[2].value ? argument_as_dtype(&in[2])
                                        : aten_default;
    return summed && strcmp(summed, aten_default) == 0 && id_add_strided(to, &in[0]) &&
           id_add_number(to, "axis", &in[1]);
}

static const aten_mapping aten[] = {
    {"cumsum", traced_cumsum, 3,
     .not_covered = "Sums of floats in another dtype, or of integers in anything but int64"},
    {0},
};

static const char *const examples[] = {
    "dtype: int32, shape: 5x70x3, axis: 1, exclusive: true, reverse: true",
    "dtype: float64, shape: 5x70x3, axis: 1, exclusive: true, out: fresh",
    NULL,
};

static const char *const edge_cases[] = {
    "dtype: [int8, uint32, float16, float64], shape: 5x70x3, axis: 1, exclusive: [false, true], "
    "reverse: [false, true]",
    "shape: [1, 3x0x4, 33x9], reverse: [false, true], out: [given, fresh]",
    "dtype: [bool, uint8, uint64], shape: 9x40, strides: [1, 18], axis: -1, out: fresh",
    NULL,
};

const op_def cumsum_ops[] = {
    {"cumsum", "Prefix sums along one axis", params,
     .definition = "Along the axis, `out[i] = x[0] + ... + x[i]`. Floats and uint64 keep their "
                   "dtype. Other integers and bool give int64. Integer sums wrap around.",
     .describe = describe, .fill = fill, .check = check, .add_variants = add_variants,
     .examples = examples, .edge_cases = edge_cases, .aten = aten},
    {0},
};
