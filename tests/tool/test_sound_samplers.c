/* What a correct sampler may do raises no alarm. */
#include "sampler_trial.h"

TEST(the_suite_raises_no_alarm) {
    static const char *const cases[] = {
        "random_uniform/high=5",
        "random_normal",
        "random_gamma",
        "random_exponential",
        "random_poisson",
        "random_negative_binomial",
        "random_generalized_negative_binomial",
        "sample_uniform/low=0,2.5/high=1,3.7",
        "sample_normal/mu=2,2.5/sigma=1,3.7",
        "sample_gamma/alpha=0,2.5/beta=1,0.7",
        "sample_exponential/lam=1,8.5",
        "sample_poisson/lam=1,8.5",
        "sample_negative_binomial/k=20,49/p=0.4,0.77",
        "sample_generalized_negative_binomial/mu=2,2.5/alpha=0,2.5",
    };
    static const int lengths[] = {1 << 17, 10000, 50000};
    trial t;
    for (int variant = 0; variant < 3; variant++) {
        for (int k = 0; k < COUNT_OF(cases); k++) {
            start(&t, "%s/dtype=%s/shape=%d", cases[k], floats[variant], lengths[variant]);
            expect_right(&t, variant == 1 ? 5 : 1);
        }
        start(&t, "random_randint/low=0/high=5/dtype=int%d/shape=%d", variant == 1 ? 64 : 32,
              lengths[variant]);
        expect_right(&t, 3);
        start(&t, "sample_multinomial/get_prob=true/dtype=%s/shape=10000", floats[variant]);
        expect_right(&t, 2);
    }
}

TEST(unusual_cases_raise_no_alarm) {
    static const char *const cases[] = {
        "random_uniform/dtype=float64/low=1/high=1.0000000000009095",
        "random_uniform/low=1/high=1.0000002384185791",
        "random_uniform/dtype=float16/low=0.1/high=0.101",
        "random_uniform/dtype=float16/low=-1e-7/high=1e-7",
        "random_uniform/dtype=float64/low=-1e300/high=1e300",
        "random_uniform/low=0.1/high=0.1",
        "random_normal/dtype=float16/loc=1000/scale=0.3",
        "random_normal/dtype=float64/scale=1e-310",
        "random_normal/loc=0.1/scale=0",
        "random_gamma/dtype=float16/alpha=0.01",
        "random_gamma/dtype=float64/alpha=0.001",
        "random_gamma/alpha=1e9/beta=1e-20",
        "random_poisson/lam=0.0001",
        "random_poisson/lam=0.1",
        "random_poisson/dtype=float16/lam=5000",
        "random_poisson/lam=1e9",
        "random_negative_binomial/k=0.05/p=0.01",
        "random_negative_binomial/dtype=float64/k=2/p=1e-9",
        "random_generalized_negative_binomial/mu=4/alpha=1e-10",
        "random_randint/low=-3/high=1000",
        "random_randint/dtype=int64/low=-1099511627776/high=7",
        "sample_poisson/lam=0,1,30/rows=4",
        "sample_multinomial/probs=1",
        "sample_multinomial/dtype=uint8/probs=256/probs_dtype=float64/get_prob=true",
        "sample_multinomial/probs=2x2",
    };
    static const char *const shapes[] = {"0", "()", "2", "17", "300", "20001"};
    trial t;
    for (int k = 0; k < COUNT_OF(cases); k++)
        for (int shape = 0; shape < COUNT_OF(shapes); shape++) {
            start(&t, "%s/shape=%s", cases[k], shapes[shape]);
            expect_right(&t, 2);
        }
}

TEST(tiny_gamma_draws_may_be_flushed_or_clamped) {
    static const double floors[] = {0x1p-24, 0x1p-126, 0x1p-1022};
    trial t;
    for (int dtype = 0; dtype < 3; dtype++)
        for (int clamps = 0; clamps < 2; clamps++) {
            start(&t, "random_gamma/dtype=%s/alpha=0.002/shape=30000", floats[dtype]);
            for (int64_t k = 0; k < t.c.elements; k++)
                t.values[k] = t.values[k] < floors[dtype] ? clamps * floors[dtype] : t.values[k];
            expect_right(&t, 1);
        }
}

typedef enum rounding { DOWN, CLAMPED, WRAPPED, ROUNDED_BOUNDS, ALL_LOW, ALL_LAST } rounding;

static void redraw_uniform(trial *t, rounding method) {
    const om_dtype dtype = case_dtype(&t->c, "dtype");
    const double low = case_real(&t->c, "low"), high = case_real(&t->c, "high");
    const double first = rounded_up_to(dtype, low), last = -value_after(dtype, -high);
    const double from = method == ROUNDED_BOUNDS ? rounded_to(dtype, low) : low;
    const double width = (method == ROUNDED_BOUNDS ? rounded_to(dtype, high) : high) - from;
    for (int64_t k = 0; k < t->c.elements; k++) {
        const double offset = width * uniform();
        double x = rounded_to(dtype, from + offset);
        if (method == DOWN && x - from > offset)
            x = fmax(-value_after(dtype, -x), first);
        if (x >= high)
            x = method == WRAPPED ? first : last;
        t->values[k] = method == ALL_LOW ? first : method == ALL_LAST ? last : x;
    }
}

TEST(narrow_intervals_allow_any_rounding_but_no_constant) {
    static const char *const cases[] = {
        "low=1/high=1.0000002384185791",
        "low=-1.0000003576278687/high=-0.9999998807907104",
        "low=1.00000004/high=1.00000055",
        "low=3/high=3.0000076",
        "low=3/high=3.000008",
        "dtype=float16/low=1024/high=1028",
        "dtype=float16/low=1023/high=1026.7",
        "dtype=float16/low=0.1/high=0.101",
        "dtype=float16/low=-2e-7/high=2e-7",
        "dtype=float64/low=1/high=1.0000000000000004",
        "dtype=float64/low=-2.000000000000001/high=-1.999999999999999",
    };
    trial t;
    for (int k = 0; k < COUNT_OF(cases); k++)
        for (rounding method = DOWN; method <= ALL_LAST; method++) {
            start(&t, "random_uniform/shape=30000/%s", cases[k]);
            redraw_uniform(&t, method);
            if (method < ALL_LOW)
                expect_right(&t, 1);
            else
                expect_wrong(&t, "draws");
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SEEDED(the_suite_raises_no_alarm),
        SEEDED(unusual_cases_raise_no_alarm),
        SEEDED(tiny_gamma_draws_may_be_flushed_or_clamped),
        SEEDED(narrow_intervals_allow_any_rounding_but_no_constant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
