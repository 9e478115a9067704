/* Cumulative sums over every layout and method, with terms that add exactly in any order. */
#include "scan_support.h"

static void small_trial(check_rng *rng) {
    check_case(rng, pick_case(rng, 3000), EXACT);
}

static void test_small_tensors(void **state) {
    (void)state;
    check_trials(1500, small_trial);
}

static void large_trial(check_rng *rng) {
    check_case(rng, pick_case(rng, 150000), EXACT);
}

static void test_large_tensors(void **state) {
    (void)state;
    check_trials(60, large_trial);
}

static void long_trial(check_rng *rng) {
    check_case(rng, pick_long_case(rng), EXACT);
}

static void test_long_lines(void **state) {
    (void)state;
    check_trials(30, long_trial);
}

/* As many channels as a strip has, or a number on either side of a rule for streaming. */
static void wide_trial(check_rng *rng) {
    static const int64_t widths[] = {256, 300, 512, 516, 1001, 1040, 8192, 8209};
    scan_case c = pick_options(rng);
    c.dense = true;
    c.rank = 2;
    c.shape[1] = widths[check_between(rng, 0, 7)];
    c.shape[0] = check_between(rng, 9000, 45000) / c.shape[1];
    check_case(rng, c, EXACT);
}

static void test_wide_columns(void **state) {
    (void)state;
    check_trials(45, wide_trial);
}

/* Each way of splitting a part of an octet, alone and after whole ones. */
static void narrow_trial(check_rng *rng) {
    scan_case c = pick_options(rng);
    c.rank = 2;
    c.shape[0] = check_between(rng, 1, 700);
    c.shape[1] = check_between(rng, 3, 17);
    check_case(rng, c, EXACT);
}

static void test_narrow_columns(void **state) {
    (void)state;
    check_trials(150, narrow_trial);
}

/* Many short dims, so that lines are bundled, and one that can outgrow a bundle or its tile. */
static void bundled_trial(check_rng *rng) {
    scan_case c = pick_options(rng);
    c.dense = check_between(rng, 0, 4) == 0;
    c.rank = (int)check_between(rng, 3, 5);
    c.axis = (int)check_between(rng, 0, c.rank - 1);
    int64_t elements = 1;
    for (int k = 0; k < c.rank; k++)
        elements *= c.shape[k] = check_between(rng, 2, 5);
    const int64_t most = check_between(rng, 0, 9) ? 6000 : 80000;
    c.shape[check_between(rng, 0, c.rank - 1)] *= check_between(rng, 1, most / elements);
    check_case(rng, c, EXACT);
}

static void test_bundled_lines(void **state) {
    (void)state;
    check_trials(150, bundled_trial);
}

/* Enough short lines to fill the lanes several times, and some that are left over. */
static void short_lines_trial(check_rng *rng) {
    scan_case c = pick_options(rng);
    c.dense |= check_between(rng, 0, 1);
    c.rank = 3;
    c.axis = 1;
    c.shape[2] = check_between(rng, 0, 2) ? 1 : check_between(rng, 2, 9);
    c.shape[1] = check_between(rng, 2, 3 << check_between(rng, 0, 6));
    c.shape[0] = check_between(rng, 4, 20 + 12000 / (c.shape[1] * c.shape[2]));
    check_case(rng, c, EXACT);
}

static void test_short_lines(void **state) {
    (void)state;
    check_trials(300, short_lines_trial);
}

static void rows_trial(check_rng *rng) {
    check_case(rng, pick_rows(rng), EXACT);
}

static void test_streaming_stores(void **state) {
    (void)state;
    const om_caches real = stream_everything();
    check_trials(90, large_trial);
    check_trials(15, long_trial);
    check_trials(90, wide_trial);
    check_trials(90, short_lines_trial);
    check_use_caches(real);
}

/* Lines of two or three segments, which would not be cut unless that is forced. */
static void few_segments_trial(check_rng *rng) {
    scan_case c = pick_long_case(rng);
    c.dense = true;
    c.in = c.out = check_between(rng, 0, 1) ? OM_FLOAT32 : OM_INT32;
    c.shape[1] /= check_between(rng, 2, 3);
    check_case(rng, c, EXACT);
}

/* Lines of several groups, so that each staggered part has some. */
static void few_lines_trial(check_rng *rng) {
    scan_case c = pick_long_case(rng);
    c.dense = true;
    c.shape[1] /= check_between(rng, 10, 40);
    check_case(rng, c, EXACT);
}

static void test_forced_methods(void **state) {
    (void)state;
    static const char *const general[] = {"bundles", "converted", "across"};
    for (int k = 0; k < 3; k++)
        check_forced(general[k], 1, 120, small_trial);
    check_forced("along", 0.5, 60, rows_trial);
    check_forced("scalar", 0.3, 120, small_trial);
    check_forced("transposed", 0.2, 120, short_lines_trial);
    check_forced("streamed", 0.3, 120, rows_trial);
    check_forced("segments", 0.3, 120, small_trial);
    check_forced("segments", 1, 10, few_segments_trial);
    check_forced("staggered", 0.15, 160, small_trial);
    check_forced("staggered", 0.2, 60, few_lines_trial);
    check_forced("streamed", 0.1, 200, small_trial);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_small_tensors),
        cmocka_unit_test(test_large_tensors),
        cmocka_unit_test(test_long_lines),
        cmocka_unit_test(test_wide_columns),
        cmocka_unit_test(test_narrow_columns),
        cmocka_unit_test(test_bundled_lines),
        cmocka_unit_test(test_short_lines),
        cmocka_unit_test(test_streaming_stores),
        cmocka_unit_test_teardown(test_forced_methods, stop_forcing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
