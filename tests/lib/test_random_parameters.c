/* However the parameters and the output are laid out, on any instruction set and thread count, the
 * bits must be the same, and a bad parameter must be found. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "forced_methods.h"
#include "random_support.h"

/* Valid values on both sides of each change of method. */
static double random_value(check_rng *rng, sampler kind, int which, om_dtype out) {
    static const double shapes[] = {0, 0.05, 0.5, 1, 1.25, 2.5, 3000};
    static const double means[] = {0, 0.3, 4, 20, 63.5, 64, 128, 130, 900};
    static const double chances[] = {1, 0.9, 0.4, 0.3}, alphas[] = {0, 0.01, 0.3, 1};
    static const double ends[] = {12, 100, 127, 33554400, 134217728, 2e9, 1e15, 6e18};
    const int64_t size = (int64_t)om_dtype_size(out);
    const bool is_signed = out % 2 == OM_INT8 % 2;
    if (kind == RANDINT)
        return which ? ends[check_between(rng, 0,
                                          size == 8   ? 7
                                          : size == 4 ? 5
                                                      : 2)]
                     : (double)check_between(rng, is_signed ? -100 : 0, 11);
    if (kind >= POISSON)
        return !which                ? PICK(rng, means)
               : kind == GENERALIZED ? PICK(rng, alphas)
                                     : PICK(rng, chances);
    if (kind == GAMMA && !which)
        return PICK(rng, shapes);
    return which || kind == EXPONENTIAL ? 1 + 3 * check_uniform(rng) : 3 * check_uniform(rng) - 2.5;
}

/* A scalar, or a tensor that broadcasts to `out`; and its value at each of out's positions. */
typedef struct parameter {
    check_tensor given, expanded;
    om_param param;
} parameter;

static void make_parameter(parameter *p, check_rng *rng, sampler kind, int which,
                           const om_tensor *out) {
    static const om_dtype reals[] = {OM_FLOAT16, OM_BFLOAT16, OM_FLOAT32, OM_FLOAT64};
    const bool scalar = check_between(rng, 0, 2) == 0;
    const om_dtype wide = kind == RANDINT ? OM_INT64 : OM_FLOAT64;
    om_dtype dtype = scalar || kind == RANDINT ? wide : PICK(rng, reals);
    if (kind == RANDINT && !scalar && check_between(rng, 0, 1))
        dtype = which ? OM_UINT64 : OM_INT8;
    const int skipped = scalar ? out->rank : (int)check_between(rng, 0, out->rank) / 3;
    int64_t shape[OM_MAX_RANK];
    for (int axis = skipped; axis < out->rank; axis++)
        shape[axis - skipped] = check_between(rng, 0, 1) ? out->shape[axis] : 1;
    p->given = check_tensor_new(rng, dtype, out->rank - skipped, shape, CHECK_INPUT);
    const om_tensor *given = &p->given.view;
    for (int64_t i = 0; i < om_tensor_elements(given); i++)
        check_write(dtype, check_element(given, i), random_value(rng, kind, which, out->dtype));
    check_tensor_protect(&p->given);
    p->param = scalar ? (om_param){NULL, check_read(dtype, given->data)} : (om_param){given, 0};

    om_tensor broadcast = *out;
    broadcast.data = given->data;
    broadcast.dtype = dtype;
    for (int axis = 0; axis < out->rank; axis++)
        broadcast.strides[axis] =
            axis < skipped || shape[axis - skipped] == 1 ? 0 : given->strides[axis - skipped];
    const int64_t count = om_tensor_elements(out);
    p->expanded = check_tensor_new(rng, wide, 1, &count, CHECK_DENSE);
    for (int64_t i = 0; i < count; i++)
        check_write(wide, check_element(&p->expanded.view, i),
                    check_read(dtype, check_element(&broadcast, i)));
}

static om_dtype random_dtype(check_rng *rng, sampler kind) {
    static const om_dtype counts[] = {OM_INT32,   OM_UINT32,   OM_INT64,   OM_UINT64,
                                      OM_FLOAT16, OM_BFLOAT16, OM_FLOAT32, OM_FLOAT64};
    if (kind == RANDINT)
        return (om_dtype)check_between(rng, OM_INT8, OM_UINT64);
    return kind >= POISSON ? PICK(rng, counts)
                           : (om_dtype)check_between(rng, OM_FLOAT16, OM_FLOAT64);
}

/* Compares with a flat call that has a parameter for each element, on one thread. */
static void check_layouts_agree(check_rng *rng, check_tensor out, sampler kind, om_isa other_isa) {
    const om_rng state = random_state(rng);
    parameter a, b;
    make_parameter(&a, rng, kind, 0, &out.view);
    make_parameter(&b, rng, kind, 1, &out.view);
    assert_true(check_ran(call_sampler(kind, state, a.param, b.param, &out.view)));
    om_force_method(NULL);

    const int64_t count = om_tensor_elements(&out.view);
    check_tensor flat = check_tensor_new(rng, out.view.dtype, 1, &count, CHECK_DENSE);
    const int threads = om_get_num_threads();
    om_isa isa;
    check_ok(om_get_isa(&isa));
    check_ok(om_set_isa(other_isa));
    check_ok(om_set_num_threads(1));
    check_ok(call_sampler(kind, state, (om_param){&a.expanded.view, 0},
                          (om_param){&b.expanded.view, 0}, &flat.view));
    om_force_method(forced_name);
    check_ok(om_set_isa(isa));
    check_ok(om_set_num_threads(threads));
    for (int64_t i = 0; i < count; i++)
        if (memcmp(check_element(&out.view, i), check_element(&flat.view, i),
                   om_dtype_size(out.view.dtype)) != 0)
            check_fail("sampler %d, %s: element %ld is %.17g, not %.17g", kind,
                       om_dtype_name(out.view.dtype), (long)i,
                       check_read(out.view.dtype, check_element(&out.view, i)),
                       check_read(out.view.dtype, check_element(&flat.view, i)));
    check_tensor *tensors[] = {&out, &flat, &a.given, &a.expanded, &b.given, &b.expanded};
    for (int k = 0; k < 6; k++)
        check_tensor_free(tensors[k]);
}

static om_isa best_isa(void) {
    om_isa isa = OM_ISA_COUNT - 1;
    while (!om_isa_supported(isa))
        isa--;
    return isa;
}

static void layout_trial(check_rng *rng) {
    const sampler kind = (sampler)check_between(rng, UNIFORM, RANDINT);
    check_layouts_agree(rng, random_output(rng, random_dtype(rng, kind), 6000), kind, best_isa());
}

static void threaded_trial(check_rng *rng) {
    const sampler kind = (sampler)check_between(rng, UNIFORM, RANDINT);
    const om_dtype dtype = random_dtype(rng, kind);
    const int64_t rows = check_between(rng, 2, 40), shape[] = {rows, 40000 / rows};
    check_layouts_agree(rng, check_tensor_new(rng, dtype, 2, shape, CHECK_OUTPUT), kind,
                        best_isa());
}

/* Rows of few draws, whose parameters are copied out in a way that depends on their number. */
static void short_row_trial(check_rng *rng) {
    static const int64_t lengths[] = {2, 2, 3, 5, 9, 32, 33, 100};
    const sampler kind =
        check_between(rng, 0, 1) ? NORMAL : (sampler)check_between(rng, UNIFORM, RANDINT);
    const om_dtype dtype = random_dtype(rng, kind);
    const int64_t length = PICK(rng, lengths),
                  shape[] = {check_between(rng, 1, 2500 / length), length};
    check_layouts_agree(rng, check_tensor_new(rng, dtype, 2, shape, CHECK_OUTPUT), kind,
                        best_isa());
}

static void test_layouts_agree(void **state) {
    (void)state;
    check_trials(700, layout_trial);
    check_trials(150, short_row_trial);
    check_trials(36, threaded_trial);
}

static void test_forced_methods(void **state) {
    (void)state;
    check_forced("shared", 1, 120, layout_trial);
    check_forced("per-element", 1, 120, layout_trial);
}

static void bad_parameter_trial(check_rng *rng) {
    const sampler kind = (sampler)check_between(rng, UNIFORM, RANDINT);
    const int64_t shape[] = {check_between(rng, 1, 300), check_between(rng, 1, 300)};
    check_tensor out =
        check_tensor_new(rng, kind == RANDINT ? OM_INT64 : OM_FLOAT32, 2, shape, CHECK_DENSE);
    check_tensor bad = check_tensor_new(rng, out.view.dtype, 2, shape, CHECK_OUTPUT);
    const int64_t count = shape[0] * shape[1], first = check_between(rng, 0, count - 1);
    for (int64_t i = 0; i < count; i++)
        check_write(bad.view.dtype, check_element(&bad.view, i),
                    i < first || (i - first) % 7 ? 0
                    : kind == RANDINT            ? 1
                                                 : NAN);
    check_tensor_protect(&out);
    char words[64];
    snprintf(words, sizeof words, "[%ld, %ld] is", (long)(first / shape[1]),
             (long)(first % shape[1]));
    check_error(
        call_sampler(kind, (om_rng){0}, (om_param){&bad.view, 0}, (om_param){NULL, 1}, &out.view),
        OM_ERROR_ARGUMENT, words);
    check_tensor_free(&out);
    check_tensor_free(&bad);
}

static void test_bad_arguments(void **state) {
    (void)state;
    check_trials(30, bad_parameter_trial);
    check_error(om_random_bits(NULL, NULL), OM_ERROR_ARGUMENT, "rng is null");
    check_error(om_random_bits(&(om_rng){0}, NULL), OM_ERROR_ARGUMENT, "out is null");
    check_error(om_random_categorical(&(om_rng){0}, NULL, NULL, NULL), OM_ERROR_ARGUMENT, "probs");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_layouts_agree), cmocka_unit_test(test_bad_arguments),
        cmocka_unit_test_teardown(test_forced_methods, stop_forcing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
