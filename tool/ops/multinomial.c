/* Draws of classes from rows of probabilities, and the backward pass of their logarithms. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "model/case.h"
#include "model/elements.h"
#include "model/values.h"
#include "model/variant_list.h"
#include "ops/shared/draw_count.h"
#include "verify/expect.h"
#include "verify/samplers/fit.h"

#define SHARED_PARAMS                                                                      \
    {"dtype", PARAM_DTYPE, "int32",                                                        \
     NAMES("uint8", "int32", "int64", "float16", "float32", "float64")},                   \
        {"probs", PARAM_SHAPE, "32x32"},                                                   \
        {"probs_dtype", PARAM_DTYPE, NULL, NAMES("float32", "float64"), .optional = true}, \
        {"shape", PARAM_SHAPE}, {                                                          \
        "get_prob", PARAM_BOOL, "false", .keyword = true                                   \
    }

static const param_def forward_params[] = {SHARED_PARAMS, OUT_PARAM, {0}};
static const param_def backward_params[] = {SHARED_PARAMS, GRAD_PARAM, OUT_PARAM, {0}};

enum { GRAD, PROBS, DRAWS }; /* the inputs of the backward pass */

typedef struct shapes {
    int64_t probs[OM_MAX_RANK], drawn[2 * OM_MAX_RANK], classes;
    int probs_rank, drawn_rank;
} shapes;

/* The running state of one class of one row. */
typedef struct class_total {
    double sum, squares, peak, count;
} class_total;

static int64_t classes_of(const case_tensor *probs) {
    return probs->group;
}

static int64_t rows_of(const case_tensor *probs) {
    return probs->span / classes_of(probs);
}

static double most_classes(om_dtype dtype) {
    const int precision = float_format_of(dtype).precision;
    return precision           ? ldexp(1, precision) + 1
           : dtype == OM_UINT8 ? 256
           : dtype == OM_INT32 ? 0x1p31
                               : 0x1p63;
}

static om_dtype default_probs_dtype(const bench_case *c) {
    return case_dtype(c, "dtype") == OM_FLOAT64 ? OM_FLOAT64 : OM_FLOAT32;
}

static om_dtype probs_dtype(const bench_case *c) {
    return case_has(c, "probs_dtype") ? case_dtype(c, "probs_dtype") : default_probs_dtype(c);
}

static bool read_shapes(bench_case *c, shapes *of, fault *why) {
    if (probs_dtype(c) == default_probs_dtype(c))
        json_object_del(c->params, "probs_dtype");
    of->probs_rank = case_ints(c, "probs", of->probs);
    of->classes = of->probs_rank ? of->probs[of->probs_rank - 1] : 0;
    if (of->classes == 0)
        return REFUSE(why, "probs needs at least one class on its last axis");
    const om_dtype dtype = case_dtype(c, "dtype");
    if ((double)of->classes > most_classes(dtype))
        return REFUSE(why, "probs has %" PRId64 " classes, but dtype %s can number only %.0f",
                      of->classes, om_dtype_name(dtype), most_classes(dtype));
    const int leading = case_ints(c, "probs", of->drawn) - 1;
    of->drawn_rank = leading + case_ints(c, "shape", of->drawn + leading);
    if (of->drawn_rank > OM_MAX_RANK)
        return REFUSE(why, "probs and shape give the draws %d axes, but the limit is %d",
                      of->drawn_rank, OM_MAX_RANK);
    c->degenerate = of->classes == 1;
    c->check_bytes =
        (int64_t)fmin((double)of->classes * (sizeof(class_total) + sizeof(double)), 0x1p60);
    return true;
}

static bool add_probs(bench_case *c, const shapes *of, fault *why) {
    if (!case_add_input(c, probs_dtype(c), of->probs_rank, of->probs, NULL, why))
        return false;
    c->inputs[c->input_count - 1].group = of->classes;
    return true;
}

static bool describe_forward(bench_case *c, fault *why) {
    shapes of;
    c->limit = LIMIT_FILL;
    if (!read_shapes(c, &of, why) || !add_probs(c, &of, why) ||
        !case_add_output(c, case_dtype(c, "dtype"), of.drawn_rank, of.drawn, why))
        return false;
    case_list_variants(c);
    return !case_bool(c, "get_prob") ||
           case_add_output(c, probs_dtype(c), of.drawn_rank, of.drawn, why);
}

static bool describe_backward(bench_case *c, fault *why) {
    const om_dtype real = probs_dtype(c);
    shapes of;
    if (!read_shapes(c, &of, why) || !case_add_input(c, real, of.drawn_rank, of.drawn, NULL, why) ||
        !add_probs(c, &of, why) ||
        !case_add_input(c, case_dtype(c, "dtype"), of.drawn_rank, of.drawn, NULL, why))
        return false;
    c->elements = c->inputs[DRAWS].span;
    case_list_variants(c);
    return case_add_output(c, real, of.probs_rank, of.probs, why);
}

static void add_forward_variants(const bench_case *c, variant_list *list) {
    const int64_t rows = rows_of(&c->inputs[0]);
    if (rows > 0 && c->outputs[0].span < ENOUGH_DRAWS)
        variants_set_base(list, "shape=%s", shape_for_draws(c, rows, ENOUGH_DRAWS).text);
    variants_add_base(list);
}

/* With a gradient of ones, counting the draws would pass for adding up the gradient. */
static void add_backward_variants(const bench_case *c, variant_list *list) {
    (void)c;
    variants_set_base(list, "grad=normal");
    variants_add_base(list);
}

/* The same for every seed, so that old draws stay possible when the probabilities change. */
static bool is_impossible(int64_t row, int64_t label, int64_t classes) {
    return classes > 2 && (row + label) % 8 == 0;
}

static double weight_at(int64_t row, int64_t label, int64_t classes, uint64_t seed) {
    const double u = uniform_at(seed, (uint64_t)(row * classes + label));
    return is_impossible(row, label, classes) ? 0 : u * u + 0x1p-6;
}

static void fill_probs(const case_tensor *probs, int64_t first, int64_t count, uint64_t seed) {
    const int64_t classes = classes_of(probs);
    for (int64_t row = first / classes; row < (first + count) / classes; row++) {
        double total = 0;
        for (int64_t label = 0; label < classes; label++)
            total += weight_at(row, label, classes, seed);
        for (int64_t label = 0; label < classes; label++)
            fill_one(probs, row * classes + label, weight_at(row, label, classes, seed) / total);
    }
}

static void fill_forward(const bench_case *c, int input, int64_t first, int64_t count,
                         uint64_t seed) {
    fill_probs(&c->inputs[input], first, count, seed);
}

static void pick_classes(const bench_case *c, int64_t first, int64_t count, uint64_t seed,
                         double *picked) {
    const int64_t classes = classes_of(&c->inputs[PROBS]);
    const int64_t length = c->elements / rows_of(&c->inputs[PROBS]);
    int64_t row = first / length, column = first % length;
    for (int64_t k = 0; k < count; k++) {
        int64_t label = (int64_t)(uniform_at(~seed, (uint64_t)(first + k)) * (double)classes);
        label += is_impossible(row, label, classes);
        picked[k] = (double)(label < classes ? label : is_impossible(row, 0, classes));
        if (++column == length) {
            column = 0;
            row++;
        }
    }
}

static void fill_draws(const bench_case *c, int64_t first, int64_t count, uint64_t seed) {
    const om_tensor *view = &c->inputs[DRAWS].view;
    double picked[WINDOW];
    for (int64_t at = first; at < first + count; at += WINDOW) {
        const int64_t length = window_at(at, first + count);
        pick_classes(c, at, length, seed, picked);
        elements_from_reals(view->dtype, picked, length,
                            (char *)view->data + at * (int64_t)om_dtype_size(view->dtype));
    }
}

static void fill_backward(const bench_case *c, int input, int64_t first, int64_t count,
                          uint64_t seed) {
    if (input == GRAD)
        fill_gradient(c, input, first, count, seed);
    else if (input == PROBS)
        fill_probs(&c->inputs[input], first, count, seed);
    else
        fill_draws(c, first, count, seed);
}

/* The logarithms of a row, or just -infinity and 0 if only the support matters. */
static void load_logs(const bench_case *c, int64_t row, double *logs) {
    const int64_t classes = classes_of(&c->inputs[0]);
    elements_gather_reals(&c->inputs[0].view, row * classes, classes, logs);
    for (int64_t label = 0; label < classes; label++)
        logs[label] = logs[label] == 0 ? -INFINITY : c->output_count > 1 ? log(logs[label]) : 0;
}

static void check_logs(const bench_case *c, readback *outputs, int64_t first, int64_t count,
                       const double *expected, verdict *result) {
    const om_tensor *view = &c->outputs[1].view;
    /* The 1 allows for a sampler that first divides by the row's sum, which is only nearly 1. */
    const double tolerance = ldexp(8, -float_format_of(view->dtype).precision);
    window_bytes raw;
    double got[WINDOW];
    outputs->read(outputs, 1, first, count, raw.at);
    elements_to_reals(view->dtype, raw.at, count, got);
    for (int64_t k = 0; k < count; k++)
        if (!(fabs(got[k] - expected[k]) <= tolerance * (1 - expected[k]))) {
            verdict_mismatch(result, "log_probs", index_at(view, first + k), got[k], expected[k],
                             0);
            return;
        }
}

/* Replaces each draw by its logarithm. Stops at an impossible one, and returns its place. */
static int64_t look_up_logs(const double *logs, int64_t classes, double *values, int64_t count) {
    for (int64_t k = 0; k < count; k++) {
        const double x = values[k];
        if (!(x >= 0 && x < (double)classes) || (double)(int64_t)x != x ||
            logs[(int64_t)x] == -INFINITY)
            return k;
        values[k] = logs[(int64_t)x];
    }
    return count;
}

static void check_each_draw(const bench_case *c, const draws *all, double *logs, verdict *result) {
    const int64_t classes = classes_of(&c->inputs[0]);
    double values[WINDOW];
    for (int64_t first = 0; first < c->elements && !result->wrong; first += WINDOW) {
        const int64_t count = window_at(first, c->elements);
        draws_read(all, first, count, values);
        for (int64_t done = 0, run; done < count; done += run) {
            const int64_t column = (first + done) % all->length;
            if (column == 0)
                load_logs(c, (first + done) / all->length, logs);
            run = count - done < all->length - column ? count - done : all->length - column;
            const int64_t bad = done + look_up_logs(logs, classes, values + done, run);
            if (bad == done + run)
                continue;
            const double x = values[bad];
            const bool is_class = x >= 0 && x < (double)classes && x == floor(x);
            verdict_fail(result, "out%s is %.17g, %s", index_at(all->view, first + bad).text, x,
                         is_class ? "a class of probability 0" : "which is no class");
            return;
        }
        if (c->output_count > 1)
            check_logs(c, all->outputs, first, count, values, result);
    }
}

static void check_forward(const bench_case *c, readback *outputs, verdict *result) {
    if (c->elements == 0)
        return;
    const int64_t rows = rows_of(&c->inputs[0]);
    const draws all = {outputs, &c->outputs[0].view, rows, c->elements / rows};
    double *logs = zeroed((size_t)classes_of(&c->inputs[0]), sizeof *logs);
    check_each_draw(c, &all, logs, result);
    free(logs);
    fit_classes(&all, &c->inputs[0].view, result);
}

static void add_up_row(const bench_case *c, int64_t row, class_total *totals) {
    const int64_t length = c->elements / rows_of(&c->inputs[PROBS]);
    for (int64_t label = 0; label < classes_of(&c->inputs[PROBS]); label++)
        totals[label] = (class_total){0};
    double grad[WINDOW], drawn[WINDOW];
    for (int64_t done = 0; done < length; done += WINDOW) {
        const int64_t count = window_at(done, length);
        elements_gather_reals(&c->inputs[GRAD].view, row * length + done, count, grad);
        elements_gather_reals(&c->inputs[DRAWS].view, row * length + done, count, drawn);
        for (int64_t k = 0; k < count; k++) {
            class_total *total = &totals[(int64_t)drawn[k]];
            total->sum += grad[k];
            total->squares += grad[k] * grad[k];
            total->peak = fabs(total->sum) > total->peak ? fabs(total->sum) : total->peak;
            total->count++;
        }
    }
}

/* That of a running sum in the gradient's dtype. Its errors add up like a random walk, except that
 * equal terms all round the same way; a sum that has lost 1% so is no longer sound. */
static double sum_tolerance(const class_total *total, double roundoff, bool equal_terms) {
    if (equal_terms)
        return fmin(roundoff * (4 + total->count / 2), 0.01) * total->sum;
    return 8 * roundoff * sqrt(total->count) * (total->peak + sqrt(total->squares));
}

static void check_backward(const bench_case *c, readback *outputs, verdict *result) {
    const case_tensor *probs = &c->inputs[PROBS];
    const int64_t classes = classes_of(probs);
    const double roundoff = ldexp(1, -float_format_of(probs->view.dtype).precision);
    const bool equal_terms = case_is(c, "grad", "ones");
    class_total *totals = zeroed((size_t)classes, sizeof *totals);
    double *row_probs = zeroed((size_t)classes, sizeof *row_probs);
    expectation output = {c, outputs, 0, "grad_probs", result};
    for (int64_t row = 0; row < rows_of(probs) && !result->wrong; row++) {
        add_up_row(c, row, totals);
        elements_gather_reals(&probs->view, row * classes, classes, row_probs);
        for (int64_t label = 0; label < classes; label++) {
            const class_total *total = &totals[label];
            const double weight = total->count > 0 ? 1 / row_probs[label] : 0;
            expect_next(&output, total->sum * weight,
                        sum_tolerance(total, roundoff, equal_terms) * weight);
        }
    }
    expect_finish(&output);
    free(totals);
    free(row_probs);
}

const op_def multinomial_ops[] = {
    {"sample_multinomial", "Classes drawn from rows of probabilities", forward_params,
     .backward = "sample_multinomial_backward", .describe = describe_forward, .fill = fill_forward,
     .check = check_forward, .add_variants = add_forward_variants},
    {"sample_multinomial_backward", "The gradient of the drawn classes' log-probabilities",
     backward_params, .describe = describe_backward, .fill = fill_backward, .check = check_backward,
     .add_variants = add_backward_variants},
    {0},
};
