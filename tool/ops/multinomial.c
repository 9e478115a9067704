/* sample_multinomial: classes drawn from rows of probabilities. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/elements.h"
#include "ops/shared/draw_count.h"
#include "ops/shared/multinomial.h"
#include "sources/trace/aten_mapping.h"
#include "verify/expect.h"
#include "verify/samplers/fit.h"

static const param_def params[] = {MULTINOMIAL_PARAMS, OUT_PARAM, {0}};

static bool describe(bench_case *c, fault *why) {
    multinomial_shapes of;
    c->limit = LIMIT_FILL;
    if (!multinomial_read_shapes(c, &of, why) || !multinomial_add_probs(c, &of, why) ||
        !case_add_tensor(
            c,
            &(tensor_spec){"out", TENSOR_OUTPUT, case_dtype(c, "dtype"), of.drawn_rank, of.drawn},
            why))
        return false;
    return !case_bool(c, "get_prob") ||
           case_add_tensor(
               c,
               &(tensor_spec){"log_probs", TENSOR_OUTPUT, of.probs_dtype, of.drawn_rank, of.drawn},
               why);
}

static void add_variants(const bench_case *c, variant_list *list) {
    const int64_t rows = rows_of(&c->inputs[0]);
    if (rows > 0 && c->outputs[0].span < ENOUGH_DRAWS)
        variants_set_base(list, "shape=%s", shape_for_draws(c, rows, ENOUGH_DRAWS).text);
    variants_add_base(list);
}

static void fill(const bench_case *c, int input, int64_t first, int64_t count, uint64_t seed) {
    multinomial_fill_probs(&c->inputs[input], first, count, seed);
}

/* The logarithms of a row's probabilities. Without log_probs it only matters which classes are
 * possible, and those get 0. */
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
    static window_bytes raw;
    static double got[WINDOW];
    outputs->read(outputs, 1, first, count, raw.at);
    elements_to_reals(view->dtype, raw.at, count, got);
    for (int64_t k = 0; k < count; k++)
        if (!(fabs(got[k] - expected[k]) <= tolerance * (1 - expected[k]))) {
            verdict_mismatch(result, "log_probs", index_at(view, first + k), got[k], expected[k],
                             0);
            return;
        }
}

/* Replaces each draw by its logarithm. Stops at an impossible draw, and returns its position. */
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
    static double values[WINDOW];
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

static void check(const bench_case *c, readback *outputs, verdict *result) {
    if (c->elements == 0)
        return;
    const int64_t rows = rows_of(&c->inputs[0]);
    const draws all = {outputs, &c->outputs[0].view, rows, c->elements / rows};
    double *logs = zeroed((size_t)classes_of(&c->inputs[0]), sizeof *logs);
    check_each_draw(c, &all, logs, result);
    free(logs);
    fit_classes(&all, &c->inputs[0].view, result);
}

/* multinomial(weights, draws, replacement). Replacement makes no difference to a single draw. */
static bool traced_multinomial(const argument *in, id_builder *to) {
    const char *dtype = argument_dtype(&in[0]);
    if (!dtype || !(argument_is_true(&in[2]) || strcmp(in[1].value, "1") == 0))
        return false;
    id_add(to, "/dtype=int64/probs_dtype=%s", dtype);
    id_add_list(to, "probs", &in[0].dims);
    return argument_is_dense(&in[0], NULL) && id_add_number(to, "shape", &in[1]);
}

static const aten_mapping aten[] = {
    {"multinomial", traced_multinomial, 4, .comes_from = "`multinomial`, `Categorical.sample`",
     .not_covered = "Several draws without replacement, and weights that are not row-major"},
    {0},
};

static const char *const edge_cases[] = {
    "dtype: uint8, probs: 7, shape: 500",
    "dtype: float16, probs: 2x3x40, shape: 500, get_prob: true, out: fresh",
    "dtype: int64, probs: 4x300, probs_dtype: float64, shape: 500, get_prob: true",
    NULL,
};

const op_def multinomial_ops[] = {
    {"sample_multinomial", "Classes drawn from rows of probabilities", params,
     .backward = "sample_multinomial_backward",
     .definition =
         "Each row of `probs` sums to 1. `out` holds class numbers that are drawn from it with "
         "replacement; its shape is that of `probs` without the last axis, followed by `shape`. "
         "`log_probs` holds the logarithm of each draw's probability.",
     .describe = describe, .fill = fill, .check = check, .add_variants = add_variants,
     .examples = NAMES("probs: 2x3x40, shape: 500, get_prob: true, out: fresh"),
     .edge_cases = edge_cases, .aten = aten, .upstream.opperf_inputs = multinomial_opperf_inputs},
    {0},
};
