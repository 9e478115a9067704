#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/stats.h"
#include "case/inputs.h"

static void test_quantiles_interpolate(void **state) {
    (void)state;
    const double values[] = {1, 2, 4, 8};
    assert_true(stats_quantile(values, 4, 0) == 1 && stats_quantile(values, 4, 1) == 8);
    assert_true(stats_quantile(values, 4, 0.75) == 5);
    assert_true(stats_median((double[]){8, 1, 4, 2}, 4) == 3);
    assert_true(isnan(stats_median(values, 0)));
}

static void test_few_samples_give_no_interval(void **state) {
    (void)state;
    const double ones[] = {1, 1, 1, 1, 1, 1}, times[] = {2, 3, 4, 5, 6, 7};
    assert_true(isnan(stats_paired_ratio(times, ones, 5).low));
    const estimate ratio = stats_paired_ratio(times, ones, 6);
    assert_true(fabs(ratio.low - 2) < 1e-12 && fabs(ratio.high - 7) < 1e-12);
}

/* Under noise with a heavy tail, as timings have. */
static void test_the_interval_covers_the_true_ratio(void **state) {
    (void)state;
    enum { TRIALS = 4000, MOST = 200 };
    const size_t counts[] = {6, 13, 40, MOST};
    uint64_t position = 0;
    for (int k = 0; k < COUNT_OF(counts); k++) {
        int covered = 0;
        for (int trial = 0; trial < TRIALS; trial++) {
            double slow[MOST], fast[MOST];
            for (size_t round = 0; round < counts[k]; round++) {
                slow[round] = 3 / (1 - uniform_at(1, position++));
                fast[round] = 1 / (1 - uniform_at(1, position++));
            }
            const estimate ratio = stats_paired_ratio(slow, fast, counts[k]);
            covered += ratio.low <= 3 && 3 <= ratio.high;
        }
        assert_in_range(covered, TRIALS * 94 / 100, TRIALS * 99 / 100);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_quantiles_interpolate),
                                       cmocka_unit_test(test_few_samples_give_no_interval),
                                       cmocka_unit_test(test_the_interval_covers_the_true_ratio)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
