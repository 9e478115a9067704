/* The verifier finds the flaws of samplers. */
#include "model/variant_list.h"
#include "sampler_trial.h"

#define MILLION "/shape=1048576"

static void stretch(trial *t, double centre, double variance_ratio) {
    for (int64_t k = 0; k < t->c.elements; k++)
        t->values[k] = centre + (t->values[k] - centre) * sqrt(variance_ratio);
}

TEST(a_variance_two_percent_off_fails) {
    trial t;
    for (int dtype = 0; dtype < 2; dtype++)
        for (int sign = -1; sign <= 1; sign += 2) {
            start(&t, "random_normal/dtype=%s" MILLION, floats[dtype]);
            stretch(&t, 0, 1 + sign * 0.02);
            expect_wrong(&t, "draws");
            start(&t, "random_exponential/dtype=%s" MILLION, floats[dtype]);
            stretch(&t, 0, 1 + sign * 0.02);
            expect_wrong(&t, "draws");
        }
    start(&t, "random_uniform/dtype=float16/high=5" MILLION);
    stretch(&t, 2.5, 0.98);
    expect_wrong(&t, "should be");

    /* These two keep their means. */
    start(&t, "random_gamma/alpha=2.5" MILLION);
    for (int64_t k = 0; k < t.c.elements; k++)
        t.values[k] = gamma_draw(2.5 / 1.02) * 1.02;
    expect_wrong(&t, "draws");
    start(&t, "random_poisson" MILLION);
    for (int64_t k = 0; k < t.c.elements; k++)
        t.values[k] = poisson(gamma_draw(50) / 50);
    expect_wrong(&t, "draws");
}

TEST(draws_of_a_narrower_float_fail) {
    static const om_dtype narrower[] = {OM_BFLOAT16, OM_FLOAT16, OM_FLOAT32};
    static const char *const cases[] = {"uniform", "normal", "gamma/alpha=2.5", "exponential"};
    trial t;
    for (int dtype = 0; dtype < 3; dtype++)
        for (int k = 0; k < COUNT_OF(cases); k++) {
            start(&t, "random_%s/dtype=%s/shape=1000", cases[k], floats[dtype]);
            for (int64_t at = 0; at < t.c.elements; at++)
                t.values[at] = -rounded_up_to(narrower[dtype], -t.values[at]);
            expect_wrong(&t, "significant bits");
        }
    /* Scaling fills the low bits again. */
    for (int dtype = 1; dtype < 3; dtype++) {
        start(&t, "random_normal/dtype=%s/shape=262144/scale=0.3", floats[dtype]);
        for (int64_t at = 0; at < t.c.elements; at++)
            t.values[at] = 0.3 * rounded_to(narrower[dtype], normal());
        expect_wrong(&t, "less than the precision");
    }
}

static void redraw_outside(trial *t, double low, double high, double (*again)(void)) {
    for (int64_t k = 0; k < t->c.elements; k++)
        while (t->values[k] < low || t->values[k] > high)
            t->values[k] = again();
}

TEST(a_truncated_tail_fails) {
    trial t;
    start(&t, "random_normal/dtype=float16" MILLION);
    redraw_outside(&t, -4, 4, normal);
    expect_wrong(&t, "should be");
    start(&t, "random_normal" MILLION);
    redraw_outside(&t, -3.8, INFINITY, normal);
    expect_wrong(&t, "draws are at most -3.");
    start(&t, "random_exponential" MILLION);
    redraw_outside(&t, 0, 9.5, exponential);
    expect_wrong(&t, "0 of 1048576 draws are");
    start(&t, "random_poisson" MILLION);
    for (int64_t k = 0; k < t.c.elements; k++)
        t.values[k] = fmin(t.values[k], 6);
    expect_wrong(&t, "0 of 1048576 draws are above 6");
}

static uint64_t byte_modulo_100(void) {
    return (bits() & 0xff) % 100;
}

static uint64_t short_modulo_10000(void) {
    return (bits() & 0xffff) % 10000;
}

static uint64_t word_times_three_quarters(void) {
    return (bits() >> 32) * 3 / 4;
}

static uint64_t scaled_float(void) {
    return (uint64_t)(uniform() * 0x1p40);
}

TEST(biased_integers_fail) {
    static const struct {
        const char *high, *words;
        uint64_t (*draw)(void);
    } flaws[] = {{"100", "should be", byte_modulo_100},
                 {"10000", "should be", short_modulo_10000},
                 {"3221225472", "modulo 3", word_times_three_quarters},
                 {"1099511627776", "modulo 2", scaled_float}};
    trial t;
    for (int flaw = 0; flaw < COUNT_OF(flaws); flaw++) {
        start(&t, "random_randint/dtype=int64/low=0/high=%s" MILLION, flaws[flaw].high);
        for (int64_t k = 0; k < t.c.elements; k++)
            t.values[k] = (double)flaws[flaw].draw();
        expect_wrong(&t, flaws[flaw].words);
    }
}

TEST(a_repeated_block_fails) {
    static const char *const cases[] = {"random_uniform/dtype=float16", "random_poisson",
                                        "random_randint/low=0/high=2"};
    trial t;
    for (int k = 0; k < COUNT_OF(cases); k++) {
        start(&t, "%s" MILLION, cases[k]);
        memcpy(t.values + 777777, t.values + 1234, 1024 * sizeof *t.values);
        expect_wrong(&t, "repeat those from 1");
    }
}

TEST(a_wrong_remainder_fails) {
    trial t;
    for (int dtype = 0; dtype < 3; dtype++) {
        start(&t, "random_normal/dtype=%s/shape=100040", floats[dtype]);
        memset(t.values + 100032, 0, 8 * sizeof *t.values);
        expect_wrong(&t, "8 draws from number 100032 on are all 0");
        start(&t, "random_normal/dtype=%s/shape=100040/loc=3/scale=0.5", floats[dtype]);
        for (int64_t k = 100000; k < t.c.elements; k++)
            t.values[k] = normal() / 2;
        expect_wrong(&t, "draws");
    }
    start(&t, "random_poisson/shape=100040");
    memset(t.values + 100000, 0, 40 * sizeof *t.values);
    expect_wrong(&t, "are all 0");
    start(&t, "random_uniform/shape=100040");
    for (int64_t k = 99960; k < t.c.elements; k++)
        t.values[k] /= 2;
    expect_wrong(&t, "the last ");
    start(&t, "random_normal/shape=50x200/loc=2");
    for (int64_t k = 199; k < t.c.elements; k += 200)
        t.values[k] = 2;
    expect_wrong(&t, "draws of the last column are 2");
}

TEST(a_wrong_last_row_of_classes_fails) {
    trial t;
    start(&t, "sample_multinomial/probs=1000x20/shape=40");
    int likeliest = 0;
    for (int k = 0; k < 20; k++)
        if (input_at(&t, 0, 999 * 20 + k) > input_at(&t, 0, 999 * 20 + likeliest))
            likeliest = k;
    for (int64_t k = 999 * 40; k < t.c.elements; k++)
        t.values[k] = likeliest;
    expect_wrong(&t, "row 999: ");
}

TEST(an_element_that_is_never_drawn_fails) {
    static const char *const cases[] = {"sample_normal/mu=1,2/sigma=1,3", "random_poisson/lam=2",
                                        "random_normal/dtype=float16",
                                        "random_randint/low=0/high=3"};
    trial t;
    for (int k = 0; k < COUNT_OF(cases); k++)
        for (int stuck = 0; stuck < 2; stuck++) {
            start(&t, "%s/shape=1001", cases[k]);
            int calls = 0;
            do {
                draw(&t);
                if (stuck)
                    t.values[t.c.elements - 1] = 2;
                judge(&t);
            } while (!t.result.wrong && t.result.undecided && ++calls < 64);
            assert_true(calls < 32);
            assert_int_equal(t.result.wrong, stuck);
            assert_true(!stuck || strstr(t.result.reason, "1000] had the same value in each of"));
            finish(&t);
        }
}

TEST(a_mirrored_half_fails) {
    static const char *const cases[] = {"random_normal/shape=100000", "random_normal/shape=100001",
                                        "random_randint/low=-1/high=2/shape=100000"};
    trial t;
    for (int k = 0; k < COUNT_OF(cases); k++)
        for (int backwards = 0; backwards < 2; backwards++) {
            start(&t, "%s", cases[k]);
            const int64_t count = t.c.elements;
            for (int64_t at = 0; at < count / 2; at++)
                t.values[backwards ? count - 1 - at : (count + 1) / 2 + at] =
                    backwards ? t.values[at] : -t.values[at];
            expect_wrong(&t, backwards ? "backwards, have a correlation of 1" : "correlation of -");
        }
}

TEST(ignored_parameters_are_not_called_repeats) {
    trial t;
    start(&t, "random_uniform/low=-1/high=200/shape=100000");
    for (int64_t k = 0; k < t.c.elements; k++)
        t.values[k] = uniform();
    expect_wrong(&t, "should be");
}

TEST(serial_correlation_fails) {
    trial t;
    for (int lag = 1; lag <= 16; lag *= 16) {
        start(&t, "random_normal" MILLION);
        for (int64_t k = lag; k < t.c.elements; k++)
            t.values[k] = 0.02 * t.values[k - lag] + sqrt(1 - 0.02 * 0.02) * t.values[k];
        expect_wrong(&t, text_short("ranks of draws %d apart", lag).text);
    }
    start(&t, "random_normal/shape=10000");
    for (int64_t k = 0; k < t.c.elements; k += 2)
        t.values[k + 1] = copysign(t.values[k], t.values[k + 1]);
    expect_wrong(&t, "distances from the median of draws 1 apart");
}

/* Redraws a row from the stream that made another. */
static void share_stream(trial *t, int64_t row, int64_t other, int64_t length) {
    seed(NULL);
    draw_row(t, row, length);
    seed(NULL);
    draw_row(t, other, length);
}

TEST(rows_that_share_a_stream_fail) {
    trial t;
    start(&t, "sample_normal/mu=2,2.5/sigma=1,3.7/shape=1000");
    share_stream(&t, 0, 1, 1000);
    expect_wrong(&t, "row 0 and row 1 have a correlation");
    start(&t, "sample_multinomial/shape=1000");
    share_stream(&t, 3, 19, 1000);
    expect_wrong(&t, "row 3 and row 19 have a correlation");
    start(&t, "sample_exponential/lam=1,8.5/rows=6/shape=1000");
    share_stream(&t, 1, 5, 1000);
    expect_wrong(&t, "rows 1, 3, ...: the draws from number 2");
}

TEST(the_same_output_twice_fails_unless_chance_explains_it) {
    trial t;
    start(&t, "random_uniform/shape=10");
    judge(&t);
    assert_false(t.result.wrong);
    expect_wrong(&t, "the same draws");
    start(&t, "random_poisson/shape=10");
    judge(&t);
    expect_right(&t, 1);
}

TEST(short_rows_are_pooled) {
    trial t;
    start(&t, "sample_exponential/lam=1,8.5,3/rows=100001/shape=1");
    expect_right(&t, 2);
    start(&t, "sample_exponential/lam=1,8.5,3/rows=100001/shape=1");
    for (int64_t k = 1; k < t.c.elements; k += 3)
        t.values[k] *= 1.1;
    expect_wrong(&t, "rows 1, 4, ...");

    start(&t, "sample_multinomial/probs=50000x5/shape=1");
    expect_right(&t, 2);
    start(&t, "sample_multinomial/probs=50000x5/shape=1");
    for (int64_t row = 0; row < t.c.elements; row += 10)
        t.values[row] = input_at(&t, 0, row * 5) > 0 ? 0 : 1;
    expect_wrong(&t, "as quantiles of their rows");
}

TEST(one_impossible_draw_fails) {
    static const struct {
        const char *id;
        double value;
        const char *words;
    } flaws[] = {
        {"random_uniform/dtype=float16/high=5", 4.9999, "out[8999] is 5, the excluded upper bound"},
        {"random_uniform", -1e-30, "cannot be below 0"},
        {"random_normal", NAN, "never written"},
        {"random_normal", 13, "cannot be above"},
        {"random_exponential", INFINITY, "cannot be above"},
        {"random_poisson", 0.5, "whole number"},
        {"random_negative_binomial", 1, "cannot be above 0"},
        {"random_randint/low=-5/high=5", 5, "is 5, which is out of range"},
        {"random_randint/low=-5/high=5", -6, "is -6, which is out of range"},
        {"sample_uniform/low=0,2.5/high=1,3.7", 0.5, "out[1, 8999]"},
        {"sample_multinomial/probs=4", 0, "a class of probability 0"},
        {"sample_multinomial/probs=4", 4, "no class"},
        {"sample_multinomial/probs=4/dtype=float32", 1.5, "no class"},
    };
    trial t;
    for (int k = 0; k < COUNT_OF(flaws); k++) {
        start(&t, "%s/shape=9000", flaws[k].id);
        t.values[t.c.elements - 1] = flaws[k].value;
        expect_wrong(&t, flaws[k].words);
    }
}

TEST(a_large_output_is_sampled_but_read_in_full) {
    enum { COUNT = 1 << 23, HALF = COUNT / 2 };
    trial t;
    start(&t, "random_uniform/shape=%d", COUNT);
    judge(&t);
    assert_false(t.result.wrong);
    memcpy(t.values + HALF, t.values, HALF * sizeof *t.values);
    judge(&t);
    assert_non_null(strstr(t.result.reason, "from number 4194"));
    t.result = (verdict){0};
    t.values[WINDOW + 1] = NAN;
    expect_wrong(&t, "out[8193]");
}

TEST(wrong_class_frequencies_and_logarithms_fail) {
    trial t;
    start(&t, "sample_multinomial/probs=4x8/shape=100000");
    for (int64_t k = 200000; k < 300000; k += 50)
        t.values[k] = 1;
    expect_wrong(&t, "row 2: ");
    start(&t, "sample_multinomial/get_prob=true/shape=300");
    t.logs[9000] *= 1.0001;
    expect_wrong(&t, "log_probs[30, 0]");
}

TEST(the_backward_pass_is_checked) {
    static const char *const cases[] = {"probs=2x9/shape=100000", "probs=3000x3/shape=2",
                                        "dtype=float16/probs_dtype=float64/shape=10x10"};
    trial t;
    for (int k = 0; k < 2 * COUNT_OF(cases); k++) {
        const char *grad = k % 2 ? "normal" : "ones";
        start(&t, "sample_multinomial_backward/%s/grad=%s", cases[k / 2], grad);
        expect_right(&t, 3);
        start(&t, "sample_multinomial_backward/%s/grad=%s", cases[k / 2], grad);
        t.values[(int64_t)input_at(&t, 2, 0)] *= 1.01;
        expect_wrong(&t, "grad_probs[0, ");
    }
    start(&t, "sample_multinomial_backward/shape=0");
    json_t *variants = variants_of(&t.c);
    assert_string_equal(json_string_value(json_array_get(variants, 0)), "grad=normal");
    json_decref(variants);
    t.values[0] = NAN;
    expect_wrong(&t, "grad_probs[0, 0] is nan, but should be 0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SEEDED(a_variance_two_percent_off_fails),
        SEEDED(draws_of_a_narrower_float_fail),
        SEEDED(a_truncated_tail_fails),
        SEEDED(biased_integers_fail),
        SEEDED(a_repeated_block_fails),
        SEEDED(a_wrong_remainder_fails),
        SEEDED(a_wrong_last_row_of_classes_fails),
        SEEDED(an_element_that_is_never_drawn_fails),
        SEEDED(a_mirrored_half_fails),
        SEEDED(ignored_parameters_are_not_called_repeats),
        SEEDED(serial_correlation_fails),
        SEEDED(rows_that_share_a_stream_fail),
        SEEDED(the_same_output_twice_fails_unless_chance_explains_it),
        SEEDED(short_rows_are_pooled),
        SEEDED(one_impossible_draw_fails),
        SEEDED(a_large_output_is_sampled_but_read_in_full),
        SEEDED(wrong_class_frequencies_and_logarithms_fail),
        SEEDED(the_backward_pass_is_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
