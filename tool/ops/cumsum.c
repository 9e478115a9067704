#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "model/case.h"
#include "model/elements.h"
#include "model/values.h"
#include "model/variant_list.h"
#include "verify/expect.h"

static const param_def params[] = {
    {"dtype", PARAM_DTYPE, "float32",
     NAMES("bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64",
           "float16", "bfloat16", "float32", "float64")},
    {"shape", PARAM_SHAPE},
    STRIDES_PARAM,
    {"axis", PARAM_INT, "0", .keyword = true},
    {"exclusive", PARAM_BOOL, "false", .keyword = true},
    {"reverse", PARAM_BOOL, "false", .keyword = true},
    {"data", PARAM_CHOICE, "positive", NAMES("positive", "signed", "whole")},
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

static bool describe(bench_case *c, fault *why) {
    if (!case_add_strided_input(c, case_dtype(c, "dtype"), why))
        return false;
    const om_tensor *input = &c->inputs[0].view;
    int64_t axis = case_int(c, "axis");
    if (axis < -input->rank || axis >= input->rank)
        return REFUSE(why, "axis is %" PRId64 ", but shape has %d axes", axis, input->rank);
    axis += axis < 0 ? input->rank : 0;
    json_object_set_new(c->params, "axis", json_integer(axis));
    if (om_tensor_elements(input) > 0)
        c->check_bytes = inner_size(input, axis) * (int64_t)sizeof(line);

    case_list_variants(c);
    const bool keeps_dtype = float_format_of(input->dtype).precision || input->dtype == OM_UINT64;
    return case_add_output(c, keeps_dtype ? input->dtype : OM_INT64, input->rank, input->shape,
                           why);
}

/* From -8 to 8, even and odd in turn along the axis, so that no two neighbours are equal. */
static double level_at(uint64_t seed, int64_t position, int64_t row) {
    const uint64_t bits = random_at(seed, (uint64_t)position);
    return row < 0 ? 0 : row % 2 ? 2 * (double)(bits % 9) - 8 : 2 * (double)(bits % 8) - 7;
}

/* Each term is the step from one level to the next. Every stretch of a line then sums to at most
 * 16, which is exact in any order and any dtype, and every term shows. */
static void fill_steps(const bench_case *c, int64_t first, int64_t count, uint64_t seed) {
    const om_tensor *view = &c->inputs[0].view;
    const int64_t along = view->strides[case_int(c, "axis")], stride = along > 0 ? along : 1;
    double terms[WINDOW];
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

/* The line of the next element, emptied if that element is its first. */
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
    window_bytes dense;
    uint64_t terms[WINDOW], got[WINDOW];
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

/* The order of summation is free, so the tolerance is that of the worst sound one: a running sum in
 * float32 (float64 for float64), whose errors add up like a random walk, rounded once on output.
 * The equal terms of a broadcast axis all round the same way, up to the 1% that is still sound. */
static void check_reals(const bench_case *c, walk *at, const window_bytes *output, int64_t first,
                        int64_t count, verdict *result) {
    const om_dtype dtype = c->outputs[0].view.dtype;
    const float_format format = float_format_of(dtype);
    const double roundoff = dtype == OM_FLOAT64 ? 0x1p-53 : 0x1p-24;
    const bool equal_terms = c->inputs[0].view.strides[case_int(c, "axis")] == 0;
    double terms[WINDOW], got[WINDOW];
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
    window_bytes output;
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

const op_def cumsum_ops[] = {
    {"cumsum", "Prefix sums along one axis", params, .describe = describe, .fill = fill,
     .check = check, .add_variants = add_variants},
    {0},
};
