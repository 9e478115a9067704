/* Categorical draws, their logarithms and the backward pass, against a plain running sum. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "forced_methods.h"
#include "random_support.h"

typedef struct categorical_case {
    int64_t rows, classes, draws;
    check_tensor probs, out, logs, grad_probs;
    om_rng state;
} categorical_case;

static double element(const check_tensor *tensor, int64_t position) {
    return check_read(tensor->view.dtype, check_element(&tensor->view, position));
}

static void check_rounded(const check_tensor *tensor, int64_t position, double expected) {
    static const double tolerances[] = {0x1p-10, 0x1p-7, 0x1p-23, 0x1p-50};
    const double got = element(tensor, position);
    if (!(fabs(got - expected) <= fabs(expected) * tolerances[tensor->view.dtype - OM_FLOAT16]))
        check_fail("element %ld is %.17g, not %.17g", (long)position, got, expected);
}

static void check_row(const categorical_case *c, int64_t row, double *cdf, double *sums) {
    cdf[0] = 0;
    for (int64_t k = 0; k < c->classes; k++) {
        cdf[k + 1] = cdf[k] + element(&c->probs, row * c->classes + k);
        sums[k] = 0;
    }
    for (int64_t i = row * c->draws; i < (row + 1) * c->draws; i++) {
        const int64_t k = (int64_t)element(&c->out, i);
        const double target = fine_uniform(c->state, i) * cdf[c->classes];
        if (k < 0 || k >= c->classes || target < cdf[k] || target >= cdf[k + 1])
            check_fail("draw %ld of %ld classes is %ld", (long)i, (long)c->classes, (long)k);
        check_rounded(&c->logs, i, log(element(&c->probs, row * c->classes + k)));
        sums[k] += element(&c->logs, i);
    }
    for (int64_t k = 0, at = row * c->classes; k < c->classes; k++, at++)
        check_rounded(&c->grad_probs, at, sums[k] == 0 ? 0 : sums[k] / element(&c->probs, at));
}

static void normalise(const categorical_case *c, int64_t row) {
    double total = 0;
    for (int64_t at = row * c->classes; at < (row + 1) * c->classes; at++)
        total += element(&c->probs, at);
    for (int64_t at = row * c->classes; at < (row + 1) * c->classes; at++)
        check_write(c->probs.view.dtype, check_element(&c->probs.view, at),
                    element(&c->probs, at) / total);
}

/* The logarithms also serve as the gradient. */
static void check_draws_and_gradient(const categorical_case *c, bool with_logs) {
    for (int64_t i = 0; !with_logs && i < c->rows * c->draws; i++)
        check_write(
            c->logs.view.dtype, check_element(&c->logs.view, i),
            log(element(&c->probs, i / c->draws * c->classes + (int64_t)element(&c->out, i))));
    om_force_method(NULL); /* the backward pass has none of the draws' methods */
    check_ok(om_random_categorical_backward(&c->logs.view, &c->probs.view, &c->out.view,
                                            &c->grad_probs.view));
    assert_string_equal(om_last_method(), "histogram");
    om_force_method(forced_name);
    double *scratch = malloc((size_t)(2 * c->classes + 1) * sizeof *scratch);
    for (int64_t row = 0; row < c->rows; row++)
        check_row(c, row, scratch + c->classes, scratch);
    free(scratch);
}

static void check_categorical(check_rng *rng, int64_t rows, int64_t classes, int64_t draws) {
    categorical_case c = {rows, classes, draws, .state = random_state(rng)};
    const int64_t probs_shape[] = {rows, classes}, out_shape[] = {rows, draws};
    const om_dtype weight = (om_dtype)check_between(rng, OM_BOOL, OM_FLOAT64);
    om_dtype dtype = classes > 128 ? OM_INT32 : (om_dtype)check_between(rng, OM_INT8, OM_FLOAT64);
    c.probs = check_tensor_new(rng, weight, 2, probs_shape, CHECK_OUTPUT);
    c.out = check_tensor_new(rng, dtype, 2, out_shape, CHECK_OUTPUT);
    dtype = (om_dtype)check_between(rng, OM_FLOAT16, OM_FLOAT64);
    c.logs = check_tensor_new(rng, dtype, 2, out_shape, CHECK_OUTPUT);
    dtype = (om_dtype)check_between(rng, OM_BFLOAT16, OM_FLOAT64);
    c.grad_probs = check_tensor_new(rng, dtype, 2, probs_shape, CHECK_OUTPUT);
    const double zeros = check_uniform(rng);
    for (int64_t i = 0; i < rows * classes; i++) {
        const bool zero = check_uniform(rng) < zeros && i % classes != i / classes % classes;
        const double value = weight == OM_BOOL ? 1 : 2 + 50 * check_uniform(rng);
        check_write(weight, check_element(&c.probs.view, i), zero ? 0 : value);
    }
    const bool with_logs = weight >= OM_FLOAT16 && check_between(rng, 0, 3);
    for (int64_t row = 0; with_logs && row < rows; row++)
        normalise(&c, row);
    check_tensor_protect(&c.probs);
    om_rng state = c.state;
    const bool ran = check_ran(
        om_random_categorical(&state, &c.probs.view, &c.out.view, with_logs ? &c.logs.view : NULL));
    if (ran)
        check_draws_and_gradient(&c, with_logs);
    check_tensor *tensors[] = {&c.probs, &c.out, &c.logs, &c.grad_probs};
    for (int k = 0; k < 4; k++)
        check_tensor_free(tensors[k]);
}

static void categorical_trial(check_rng *rng) {
    int64_t shape[2];
    check_shape(rng, 2, 20000, shape);
    const int64_t draws = (int64_t)pow(30000.0 / (double)shape[0], check_uniform(rng));
    check_categorical(rng, shape[0], shape[1], check_between(rng, 0, 30) ? draws : 0);
}

static void long_row_trial(check_rng *rng) {
    check_categorical(rng, 2, (1 << 18) + 777, 3000);
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The CDF steps very near each uniform, on either side, and the weights may be tiny or huge. The
 * method `groups` uses every bit of the CDF and of the uniform, and the others must agree. */
static void close_call_trial(check_rng *rng) {
    enum { MOST = 3000 };
    static const double scales[] = {1, 1, 3.7, 1e300, 0x1p-985, 0x1p-1000, 0x1p-1050};
    static const char *const methods[] = {"groups", "tree", "bisection", "guide"};
    static double steps[MOST + 1], weights[MOST + 1];
    static int32_t drawn[4][MOST];
    const int64_t draws = check_between(rng, 1, check_between(rng, 0, 3) ? 300 : MOST),
                  classes = draws + 1;
    const om_rng state = random_state(rng);
    for (int64_t i = 0; i < draws; i++) {
        const double off = ldexp(check_uniform(rng) - 0.5, -(int)check_between(rng, 20, 40));
        steps[i] = fmin(fmax(fine_uniform(state, i) + off, 0), 1);
    }
    steps[draws] = 1;
    qsort(steps, (size_t)classes, sizeof *steps, compare_doubles);
    const double scale = scales[check_between(rng, 0, 6)];
    for (int64_t k = 0; k < classes; k++)
        weights[k] = (steps[k] - (k ? steps[k - 1] : 0)) * scale;
    om_tensor probs, out;
    check_ok(om_tensor_init(&probs, weights, OM_FLOAT64, 1, &classes, NULL));
    for (int m = 0; m < 4; m++) {
        om_rng copy = state;
        om_force_method(methods[m]);
        check_ok(om_tensor_init(&out, drawn[m], OM_INT32, 1, &draws, NULL));
        check_ok(om_random_categorical(&copy, &probs, &out, NULL));
        if (memcmp(drawn[m], drawn[0], (size_t)draws * sizeof **drawn) != 0)
            check_fail("%s and groups differ on %ld classes", methods[m], (long)classes);
    }
}

static void test_close_calls(void **state) {
    (void)state;
    check_trials(60, close_call_trial);
}

/* The deepest tree. */
static void deep_tree_trial(check_rng *rng) {
    check_categorical(rng, 1, 1 << 18, 3000);
}

/* Short rows are checked many at a time, and the fault must still be placed. */
static void bad_row_trial(check_rng *rng) {
    const int64_t shape[] = {check_between(rng, 2, 400), check_between(rng, 2, 80)};
    check_tensor probs = check_tensor_new(rng, OM_FLOAT32, 2, shape, CHECK_DENSE);
    check_tensor out = check_tensor_new(rng, OM_INT32, 1, shape, CHECK_DENSE);
    const int64_t row = check_between(rng, 0, shape[0] - 1),
                  k = check_between(rng, 0, shape[1] - 1);
    const bool negative = check_between(rng, 0, 1);
    float *weights = probs.view.data;
    for (int64_t i = 0; i < shape[0] * shape[1]; i++)
        weights[i] = negative || i / shape[1] != row ? 1 : 0;
    weights[row * shape[1] + k] = negative ? -0.5f : 0;
    char words[64];
    if (negative)
        snprintf(words, sizeof words, "probs[%ld, %ld] is -0.5", (long)row, (long)k);
    else
        snprintf(words, sizeof words, "probs[%ld] sum to 0", (long)row);
    check_error(om_random_categorical(&(om_rng){0}, &probs.view, &out.view, NULL),
                OM_ERROR_ARGUMENT, words);
    check_tensor_free(&probs);
    check_tensor_free(&out);
}

static void test_bad_rows(void **state) {
    (void)state;
    check_trials(60, bad_row_trial);
}

static void test_categorical(void **state) {
    (void)state;
    check_trials(150, categorical_trial);
    check_trials(1, long_row_trial);
    check_trials(1, deep_tree_trial);
}

static void test_forced_methods(void **state) {
    (void)state;
    check_forced("guide", 0.8, 25, categorical_trial);
    check_forced("tree", 0.8, 25, categorical_trial);
    check_forced("bisection", 0.8, 25, categorical_trial);
    check_forced("groups", 0.8, 25, categorical_trial);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_categorical), cmocka_unit_test(test_bad_rows),
        cmocka_unit_test_teardown(test_close_calls, stop_forcing),
        cmocka_unit_test_teardown(test_forced_methods, stop_forcing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
