#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/stats.h"
#include "model/values.h"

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

static void test_a_watched_interval_seldom_ever_misses(void **state) {
    (void)state;
    enum { TRIALS = 1000, LOOKS = 60 };
    int watched_misses = 0, fixed_misses = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        double values[LOOKS];
        bool watched = false, fixed = false;
        for (size_t count = 1; count <= LOOKS; count++) {
            values[count - 1] = uniform_at((uint64_t)trial, count) - 0.5;
            const estimate running = stats_running_median(values, count, 0.05);
            const estimate once = stats_median_interval(values, count);
            watched |= running.low > 0 || running.high < 0;
            fixed |= once.low > 0 || once.high < 0;
        }
        watched_misses += watched;
        fixed_misses += fixed;
    }
    assert_in_range(watched_misses, 5, TRIALS * 5 / 100);
    assert_true(fixed_misses > TRIALS * 10 / 100);
    assert_int_equal(stats_fewest_for_running(0.05), 7);
    assert_int_equal(stats_fewest_for_running(0.05 / 20), 12);
    assert_int_equal(stats_fewest_for_running(0.05 / 200), 15);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_quantiles_interpolate),
                                       cmocka_unit_test(test_a_watched_interval_seldom_ever_misses),
                                       cmocka_unit_test(test_few_samples_give_no_interval),
                                       cmocka_unit_test(test_the_interval_covers_the_true_ratio)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
