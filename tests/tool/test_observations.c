/* The interval of a live comparison, on simulated passes. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "compare/observations.h"
#include "model/values.h"

static uint64_t position;

static double normal(void) {
    const double radius = sqrt(-2 * log(1 - uniform_at(7, position++)));
    return radius * cos(2 * M_PI * uniform_at(7, position++));
}

/* One pass in ten is disturbed. */
static double noise(void) {
    return 0.02 * normal() * (uniform_at(7, position++) < 0.1 ? 5 : 1);
}

static double normal_bias(double size) {
    return size * normal();
}

/* Each side has one of two speeds. */
static double two_speeds(double size) {
    const int new = uniform_at(7, position++) < 0.5;
    return size * (new - (uniform_at(7, position++) < 0.5));
}

typedef struct misses {
    int with_generations, without;
} misses;

enum { TRIALS = 400, GENERATIONS = 8, PASSES = 5 };
static const double RISK = 0.025;

/* Counts the trials in which an interval, looked at after every generation, ever misses 1. */
static misses simulate(double (*draw_bias)(double), double size) {
    misses found = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        observations all = {0};
        bool missed = false, plain_missed = false;
        for (int generation = 0; generation < GENERATIONS; generation++) {
            const double bias = draw_bias(size);
            for (int pass = 0; pass < PASSES; pass++)
                observations_add(&all, exp(bias + noise()), (occasion){(int)all.count, generation});
            const estimate ratio = observations_median(&all, RISK);
            const estimate plain = stats_running_median(all.values, all.count, RISK);
            missed |= ratio.low > 1 || ratio.high < 1;
            plain_missed |= plain.low > 1 || plain.high < 1;
        }
        found.with_generations += missed;
        found.without += plain_missed;
        observations_free(&all);
    }
    return found;
}

static void test_the_interval_holds_whatever_the_bias(void **state) {
    (void)state;
    const double sizes[] = {0, 0.01, 0.02, 0.05, 0.5};
    for (int k = 0; k < COUNT_OF(sizes); k++) {
        const misses smooth = simulate(normal_bias, sizes[k]),
                     split = simulate(two_speeds, sizes[k]);
        assert_in_range(smooth.with_generations, 0, 2 * RISK * TRIALS);
        assert_in_range(split.with_generations, 0, 2 * RISK * TRIALS);
        assert_true(sizes[k] < 0.05 ||
                    (smooth.without > TRIALS / 5 && split.without > TRIALS / 10));
    }
}

static void test_new_programs_get_the_plain_interval(void **state) {
    (void)state;
    observations all = {0};
    for (int pass = 0; pass < 30; pass++)
        observations_add(&all, exp(noise()), (occasion){pass, pass});
    const estimate ratio = observations_median(&all, RISK);
    const estimate plain = stats_running_median(all.values, all.count, RISK);
    assert_true(ratio.low == plain.low && ratio.high == plain.high);
    observations_free(&all);
}

static void test_few_generations_give_no_interval(void **state) {
    (void)state;
    observations all = {0};
    for (int pass = 0; pass < 100; pass++)
        observations_add(&all, 2, (occasion){pass, pass / 50});
    assert_true(isnan(observations_median(&all, RISK).low));
    observations_add(&all, 2, (occasion){100, 2});
    assert_true(fabs(observations_median(&all, RISK).low - 2) < 1e-6);
    observations_free(&all);
}

static void test_students_bounds_are_those_of_the_tables(void **state) {
    (void)state;
    assert_float_equal(stats_student_bound(1, 0.05), 12.706, 1e-3);
    assert_float_equal(stats_student_bound(2, 0.05), 4.303, 1e-3);
    assert_float_equal(stats_student_bound(5, 0.01), 4.032, 1e-3);
    assert_float_equal(stats_student_bound(30, 0.001), 3.646, 1e-3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_interval_holds_whatever_the_bias),
        cmocka_unit_test(test_new_programs_get_the_plain_interval),
        cmocka_unit_test(test_few_generations_give_no_interval),
        cmocka_unit_test(test_students_bounds_are_those_of_the_tables)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
