/* The statistics under the verifier of samplers. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "generators.h"
#include "verify/samplers/frequency.h"
#include "verify/samplers/independence.h"
#include "verify/samplers/special.h"

/* 1e-9 cannot be observed, so the same bounds are tried at a risk that can. */
TEST(false_alarms_are_rarer_than_the_risk) {
    enum { REPEATS = 1000, MOST_DRAWS = 1000 };
    const double risk = 0.05;
    const distribution of = distribution_gamma(OM_FLOAT32, 1, 1);
    bins sorted_into;
    bins_make(&sorted_into, &of);
    for (int count = 10; count <= MOST_DRAWS; count *= 10) {
        int alarms[3] = {0};
        for (int repeat = 0; repeat < REPEATS; repeat++) {
            double values[MOST_DRAWS];
            uint8_t labels[MOST_DRAWS];
            for (int k = 0; k < count; k++)
                values[k] = exponential();
            bins_assign(&sorted_into, values, count, labels);
            const sample taken = {&sorted_into, labels, count};
            verdict frequencies = {0}, serial = {0};
            int64_t earlier, later;
            check_frequencies(&taken, risk, &frequencies);
            check_serial_correlation(&taken, risk, &serial);
            alarms[0] += frequencies.wrong;
            alarms[1] += serial.wrong;
            alarms[2] += find_repeat(&taken, risk, &earlier, &later);
        }
        for (int k = 0; k < 3; k++)
            assert_in_range(alarms[k], 0, risk * REPEATS);
    }
}

/* Judges 2^20 labels that follow `actual` without any noise. */
static void expect_moment(distribution claimed, distribution actual, const char *words) {
    enum { COUNT = 1 << 20 };
    bins sorted_into;
    bins_make(&sorted_into, &claimed);
    uint8_t *labels = zeroed(COUNT, 1);
    for (int k = 1; k < sorted_into.count; k++) {
        const size_t below =
            (size_t)round(COUNT * distribution_below(&actual, sorted_into.edges[k]));
        memset(labels + below, k, COUNT - below);
    }
    verdict result = {0};
    check_frequencies(&(sample){&sorted_into, labels, COUNT}, 1e-10, &result);
    free(labels);
    assert_string_equal(result.reason, words);
}

TEST(moments_find_what_no_range_shows) {
    const distribution standard = distribution_normal(OM_FLOAT32, 0, 1);
    expect_moment(standard, standard, "");
    expect_moment(standard, distribution_normal(OM_FLOAT32, -0.008, 1),
                  "the mean of 1048576 draws is 0.008 standard deviations too low");
    expect_moment(standard, distribution_normal(OM_FLOAT32, 0, sqrt(1.011)),
                  "the variance of 1048576 draws is 1.1% too high");
}

TEST(distribution_functions_match_known_values) {
    /* From SciPy's gammainc and betainc; one for each method. */
    static const double gammas[][3] = {{0.01, 1e-10, 0.7988610914},
                                       {2.5, 6, 0.9652122195},
                                       {5000, 4950, 0.2404799143},
                                       {1000000, 1001000, 0.8413447864}};
    static const double betas[][4] = {{20, 25, 0.4, 0.2773365573},
                                      {490, 150, 0.77, 0.5970710987},
                                      {2, 1e+09, 1e-09, 0.2642411180},
                                      {100000000, 3, 0.99999998, 0.6766764056},
                                      {20000000, 60000000, 0.25005, 0.8491495381}};
    for (int k = 0; k < COUNT_OF(gammas); k++)
        assert_true(fabs(gamma_below(gammas[k][0], gammas[k][1]) - gammas[k][2]) < 1e-7);
    for (int k = 0; k < COUNT_OF(betas); k++) {
        const double *row = betas[k];
        assert_true(fabs(beta_below(row[0], row[1], row[2], 1 - row[2]) - row[3]) < 1e-7);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SEEDED(false_alarms_are_rarer_than_the_risk),
        SEEDED(moments_find_what_no_range_shows),
        SEEDED(distribution_functions_match_known_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
