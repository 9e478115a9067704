/* The tensors that a built-in operator can declare. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "measure/inputs.h"
#include "model/elements.h"

enum { LENGTH = 1000, PARTS = 20 };
static const int64_t shape[] = {LENGTH};

static bool describe(bench_case *c, fault *why) {
    const tensor_spec specs[] = {
        {"rows", TENSOR_INPUT, OM_INT64, 1, shape, .domain = {DOMAIN_RANGE, -2, 5}},
        {"mask", TENSOR_INPUT, OM_BOOL, 1, shape, .domain = {DOMAIN_MASK}},
        {"bias", TENSOR_INPUT, .absent = true},
        {"total", TENSOR_UPDATED, OM_FLOAT16, 1, shape, .domain = {DOMAIN_RANGE, 2, 3}},
        {"out", TENSOR_OUTPUT, OM_UINT8, 2, (const int64_t[]){2, 3}, (const int64_t[]){1, 4}}};
    const tensor_spec part = {"parts", TENSOR_INPUT, OM_FLOAT32,      1,
                              shape,   NULL,         {DOMAIN_NORMAL}, TENSOR_IN_LIST};
    bool ok = true;
    for (int k = 0; ok && k < COUNT_OF(specs) + PARTS; k++)
        ok = case_add_tensor(c, k < COUNT_OF(specs) ? &specs[k] : &part, why);
    return ok;
}

static const param_def params[] = {{"axis", PARAM_INT, .optional = true}, {0}};
static const op_def op = {.name = "trial", .params = params, .describe = describe};

static bench_case make_case(void) {
    bench_case c;
    case_start(&c, &op);
    assert_true(case_finish(&c, &(fault){0}));
    return c;
}

static void test_tensors_have_names_and_roles(void **state) {
    (void)state;
    bench_case c = make_case();
    assert_int_equal(c.input_count, 4 + PARTS);
    assert_string_equal(tensor_label_of(&c.inputs[c.input_count - 1]).text, "parts[19]");
    assert_null(case_tensor_named(&c, "bias"));
    assert_string_equal(c.outputs[case_tensor_named(&c, "total")->twin].name, "total");
    assert_int_equal(c.bytes, LENGTH * (8 + 1 + 2 * 2 + 4 * PARTS) + 6);
    assert_int_equal(c.flops_dtype, OM_FLOAT16);
    for (int64_t position = 0; position < c.outputs[1].span; position++)
        assert_int_equal(tensor_has_element_at(&c.outputs[1], position), position % 4 < 2);

    fault why;
    assert_false(case_add_tensor(&c, &(tensor_spec){"mask", TENSOR_OUTPUT}, &why));
    assert_string_equal(why.text, "trial has two tensors named mask");
    case_free(&c);
}

static void check_range(const case_tensor *input, double low, double high) {
    double values[LENGTH], least = high, most = low;
    elements_gather_reals(&input->view, 0, LENGTH, values);
    for (int k = 0; k < LENGTH; k++) {
        assert_true(values[k] >= low && values[k] <= high);
        least = values[k] < least ? values[k] : least;
        most = values[k] > most ? values[k] : most;
    }
    assert_true(least < low + 0.1 && most > high - 0.1);
}

static void test_inputs_are_filled_from_their_domains(void **state) {
    (void)state;
    bench_case c = make_case();
    case_inputs inputs;
    assert_true(case_inputs_create(&inputs, &c, 1));
    case_inputs_change(&inputs);
    check_range(case_tensor_named(&c, "rows"), -2, 4);
    check_range(case_tensor_named(&c, "mask"), 0, 1);
    check_range(case_tensor_named(&c, "total"), 2, 3);
    const case_tensor *parts = case_tensor_named(&c, "parts");
    assert_memory_not_equal(parts[0].view.data, parts[1].view.data, LENGTH);
    case_inputs_free(&inputs);
    case_free(&c);
}

static void test_an_undeclared_parameter_is_no_zero(void **state) {
    (void)state;
    bench_case c = make_case();
    assert_int_equal(case_int(&c, "axis"), 0);
    const pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        close(STDERR_FILENO);
        _exit((int)case_int(&c, "axes"));
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    case_free(&c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_tensors_have_names_and_roles),
        cmocka_unit_test(test_inputs_are_filled_from_their_domains),
        cmocka_unit_test(test_an_undeclared_parameter_is_no_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
