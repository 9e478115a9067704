/* The verdict on one case of a live comparison, from passes whose times are made up. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/text.h"
#include "compare/match_verdict.h"
#include "compare/overall.h"

/* The calls take a second, and the waiting comes on top unless it is in every call. */
static result_row steady_row(double *samples, size_t count, double waited, bool always_waits) {
    result_row row = row_empty();
    row.status = STATUS_OK;
    row.samples_ns = (time_list){samples, count};
    row.median_ns = row.p50_ns = samples[0];
    row.mean_ns = always_waits ? samples[0] : samples[0] / (1 - waited);
    row.calls = 1e9 / samples[0];
    row.waited = waited;
    return row;
}

/* Plays passes until the case is closed. The sides wait for a share of each. */
static void expect_verdict(double new_ns, double waited, bool always_waits, const char *wanted) {
    double base[] = {100, 100, 100}, new[] = {new_ns, new_ns, new_ns};
    const result_row rows[] = {steady_row(base, 3, waited, always_waits),
                               steady_row(new, 3, waited, always_waits)};
    match one = {.with = {.time_s = 1}, .threshold = 0.1, .risk = 0.05};
    for (int pass = 0; one.stage != STAGE_CLOSED; pass++) {
        const occasion when = {.pass = pass, .generation = pass};
        assert_true(pass < 100);
        if (one.stage == STAGE_SHORT)
            match_add_short_pass(&one, rows, SIDE_CONTROL, 0.01, when);
        else
            match_add_long_pass(&one, rows, when);
        match_advance(&one, PACE_OWN);
    }
    json_t *comparison = comparison_new("base", "new", one.threshold, "live");
    match_judge(&one, comparison, "");
    comparison_add_overall(comparison, (const observations *[]){match_typical_ratios(&one)},
                           one.risk);
    const json_t *entry = json_array_get(json_object_get(comparison, "cases"), 0);
    assert_string_equal(json_text(entry, "verdict"), wanted);
    assert_string_equal(json_text(json_object_get(comparison, "overall"), "verdict"), wanted);
    json_decref(comparison);
    match_free(&one);
}

static void a_worker_that_mostly_waits_cannot_be_cleared_of_stalls(void **state) {
    (void)state;
    expect_verdict(100, 0.5, true, "same");
    expect_verdict(50, 0.5, true, "faster");
    expect_verdict(100, 0.9, false, "same");
    expect_verdict(100, 0.9, true, "inconclusive");
    expect_verdict(50, 0.9, true, "inconclusive");
    expect_verdict(200, 0.9, true, "slower");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_worker_that_mostly_waits_cannot_be_cleared_of_stalls)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
