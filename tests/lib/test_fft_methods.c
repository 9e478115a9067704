/* Each method gives right results when it is forced, also where the planner would not choose it,
 * and a call names the methods that it used. */
#include "core/method.h"
#include "fft_problem.h"

static void check_forced(check_rng *rng, const fft_problem *p, const char *method) {
    om_force_method(method);
    fft_check_problem(rng, p);
    assert_string_equal(om_last_method(), method);
}

/* A batch of lines of one length, along either axis of a matrix. */
static fft_problem draw_lines(check_rng *rng, int64_t length, int64_t fewest_lines) {
    fft_problem p = fft_draw_problem(rng, 2);
    const int axis = (int)check_between(rng, 0, 1);
    p.spec.axis_count = 1;
    p.spec.axes[0] = axis;
    p.shape[axis] = length;
    p.shape[1 - axis] = check_between(rng, fewest_lines, fewest_lines + 8);
    return p;
}

/* The lengths below suit each method on every instruction set. A real line of odd length must fill
 * two of the widest vectors to be taken alone. */
enum { WIDEST = 16, SHORTEST_ODD = 2 * WIDEST + 1, LONGEST_DIRECT = 320 };

static void forced_trial(check_rng *rng) {
    fft_problem p = draw_lines(rng, check_between(rng, 1, 400), 1);
    check_forced(rng, &p, "tiled");

    p = draw_lines(rng, check_between(rng, WIDEST, 400), WIDEST + check_between(rng, 0, 40));
    p.spec.kind = OM_FFT_COMPLEX;
    p.in_layout = p.out_layout = CHECK_DENSE;
    check_forced(rng, &p, p.spec.axes[0] == 0 ? "strips" : "incache");

    const int64_t rows = check_between(rng, 6, 15), matrix = rows * check_between(rng, 6, 15);
    p = draw_lines(rng, matrix % 2 ? matrix : 2 * matrix, 1);
    check_forced(rng, &p, "four-step");

    static const int64_t radices[] = {4, 5, 6, 7, 8, 9, 10};
    const int64_t product = radices[check_between(rng, 0, 6)] * radices[check_between(rng, 0, 6)] *
                            check_between(rng, 1, 3);
    p = draw_lines(rng, product, check_between(rng, 1, 40));
    p.shape[p.spec.axes[0]] *= p.spec.kind == OM_FFT_COMPLEX ? 1 : 2;
    check_forced(rng, &p, "stockham");

    const int64_t any = check_between(rng, 1, 150);
    p = draw_lines(rng, any < SHORTEST_ODD ? 2 * any : any, 1);
    check_forced(rng, &p, "bluestein");

    p = draw_lines(rng, check_between(rng, SHORTEST_ODD, LONGEST_DIRECT), 1);
    check_forced(rng, &p, "direct");

    /* A group of real lines of these lengths takes its direct DFT. */
    static const int64_t primes[] = {11, 13, 17, 19, 23, 37, 59, 83, 107};
    p = draw_lines(rng, primes[check_between(rng, 0, 8)], 1);
    check_forced(rng, &p, "tiled");
}

static void test_forced_methods_match_the_reference(void **state) {
    (void)state;
    check_trials(60, forced_trial);
}

static om_status transform(int64_t rows, int64_t columns, int axis_count) {
    static float complex data[4096];
    const om_tensor matrix = fft_matrix(data, OM_COMPLEX64, rows, columns);
    return om_fft(&matrix, &matrix, &(om_fft_spec){.axis_count = axis_count, .axes = {1, 0}});
}

static void expect_method(int64_t rows, int64_t columns, int axis_count, const char *method) {
    check_ok(transform(rows, columns, axis_count));
    assert_string_equal(om_last_method(), method);
}

static void test_calls_name_their_methods(void **state) {
    (void)state;
    expect_method(32, 22, 2, "strips+incache");
    expect_method(1, 4096, 1, "four-step");
    expect_method(1, 90, 1, "stockham");
    expect_method(1, 4093, 1, "bluestein");
    expect_method(1, 37, 1, "direct");
    expect_method(1, 3, 1, "tiled");
    expect_method(0, 64, 1, "empty");
}

static void test_a_forced_method_applies_where_it_can(void **state) {
    (void)state;
    om_force_method("bluestein");
    expect_method(1, 4096, 1, "bluestein");
    om_force_method("direct");
    expect_method(2, 64, 2, "strips+direct");
    check_error(transform(1, 4096, 1), OM_ERROR_ARGUMENT, "it would use 'four-step'");
    om_force_method(NULL);
    expect_method(1, 4096, 1, "four-step");
}

static int stop_forcing(void **state) {
    (void)state;
    om_force_method(NULL);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_forced_methods_match_the_reference, stop_forcing),
        cmocka_unit_test(test_calls_name_their_methods),
        cmocka_unit_test_teardown(test_a_forced_method_applies_where_it_can, stop_forcing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
