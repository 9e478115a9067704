/* sample_multinomial_backward: the gradient of the drawn classes' log-probabilities. */
#include <math.h>
#include <stdlib.h>

#include "model/elements.h"
#include "model/values.h"
#include "model/variant_list.h"
#include "ops/shared/multinomial.h"
#include "verify/expect.h"

static const param_def params[] = {MULTINOMIAL_PARAMS, GRAD_PARAM, OUT_PARAM, {0}};

enum { GRAD, PROBS, DRAWS }; /* the inputs */

static bool describe(bench_case *c, fault *why) {
    multinomial_shapes of;
    if (!multinomial_read_shapes(c, &of, why) ||
        !case_add_tensor(
            c, &(tensor_spec){"grad", TENSOR_INPUT, of.probs_dtype, of.drawn_rank, of.drawn},
            why) ||
        !multinomial_add_probs(c, &of, why) ||
        !case_add_tensor(
            c,
            &(tensor_spec){"draws", TENSOR_INPUT, case_dtype(c, "dtype"), of.drawn_rank, of.drawn},
            why))
        return false;
    c->elements = c->inputs[DRAWS].span;
    return case_add_tensor(
        c, &(tensor_spec){"grad_probs", TENSOR_OUTPUT, of.probs_dtype, of.probs_rank, of.probs},
        why);
}

/* With a gradient of ones, counting the draws would pass for adding up the gradient. */
static void add_variants(const bench_case *c, variant_list *list) {
    (void)c;
    variants_set_base(list, "grad=normal");
    variants_add_base(list);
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
    static double picked[WINDOW];
    for (int64_t at = first; at < first + count; at += WINDOW) {
        const int64_t length = window_at(at, first + count);
        pick_classes(c, at, length, seed, picked);
        elements_from_reals(view->dtype, picked, length,
                            (char *)view->data + at * (int64_t)om_dtype_size(view->dtype));
    }
}

static void fill(const bench_case *c, int input, int64_t first, int64_t count, uint64_t seed) {
    if (input == GRAD)
        fill_gradient(c, input, first, count, seed);
    else if (input == PROBS)
        multinomial_fill_probs(&c->inputs[input], first, count, seed);
    else
        fill_draws(c, first, count, seed);
}

/* The running state of one class of one row. */
typedef struct class_total {
    double sum, squares, peak, count;
} class_total;

static void add_up_row(const bench_case *c, int64_t row, class_total *totals) {
    const int64_t length = c->elements / rows_of(&c->inputs[PROBS]);
    for (int64_t label = 0; label < classes_of(&c->inputs[PROBS]); label++)
        totals[label] = (class_total){0};
    static double grad[WINDOW], drawn[WINDOW];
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

/* The tolerance of a running sum in the gradient's dtype. Its errors add up like a random walk. But
 * equal terms all round the same way, and then up to 1% is allowed. */
static double sum_tolerance(const class_total *total, double roundoff, bool equal_terms) {
    if (equal_terms)
        return fmin(roundoff * (4 + total->count / 2), 0.01) * total->sum;
    return 8 * roundoff * sqrt(total->count) * (total->peak + sqrt(total->squares));
}

static void check(const bench_case *c, readback *outputs, verdict *result) {
    const case_tensor *probs = &c->inputs[PROBS];
    const int64_t classes = classes_of(probs);
    const double roundoff = ldexp(1, -float_format_of(probs->view.dtype).precision);
    const bool equal_terms = case_is(c, "grad", "ones");
    class_total *totals = zeroed((size_t)classes, sizeof *totals);
    double *row_probs = zeroed((size_t)classes, sizeof *row_probs);
    expectation output = {c, outputs, 0, result};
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

const op_def multinomial_backward_ops[] = {
    {"sample_multinomial_backward", "The gradient of the drawn classes' log-probabilities", params,
     .definition =
         "`grad` is the gradient of the forward pass's `log_probs`, and `draws` is its `out`. For "
         "each class of a row, `grad_probs` is the sum of `grad` over the draws of that class, "
         "divided by its probability. It is 0 for a class that was not drawn.",
     .describe = describe, .fill = fill, .check = check, .add_variants = add_variants,
     .upstream.opperf_inputs = multinomial_opperf_inputs},
    {0},
};
