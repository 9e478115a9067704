/* Which parameters a sampler's case takes, and what follows from them. */
#include <opmark/random.h>

#include "sampler_trial.h"

TEST(invalid_parameters_are_named) {
    static const char *const cases[][2] = {
        {"random_normal/scale=-1", "scale is -1, but must be at least 0"},
        {"random_normal/loc=nan", "loc is 'nan'"},
        {"random_normal/dtype=float16/scale=1e4", "scale is 10000, so draws could be too large"},
        {"random_uniform/low=2", "high is 1"},
        {"random_uniform/dtype=float16/low=1.0001/high=1.0002", "holds no float16"},
        {"random_uniform/dtype=float16/high=65510", "high is 65510, which float16 cannot hold"},
        {"sample_gamma/dtype=float16/alpha=1,0/beta=1,1e5", "beta[1] is 100000, which float16"},
        {"random_gamma/alpha=1e39/beta=1e-30", "alpha is 1e+39, which float32 cannot hold"},
        {"random_exponential/lam=0", "lam is 0"},
        {"random_poisson/lam=1e19", "too large for a count"},
        {"random_negative_binomial/p=1.5", "p is 1.5"},
        {"random_negative_binomial/dtype=float64/p=1e-320", "too large"},
        {"random_randint/low=3/high=3", "high is 3, but must be above low"},
        {"random_randint/low=0/high=2147483649", "too large for int32"},
        {"random_randint/low=-2147483649/high=0", "low is -2147483649"},
        {"sample_gamma/alpha=1,2,-3/beta=1,1,1", "alpha[2] is -3"},
        {"sample_gamma/alpha=1,2/beta=1", "alpha has 2 entries, but beta has 1"},
        {"sample_poisson/lam=1,1e39", "lam[1] is 1e+39"},
        {"sample_poisson/lam=()", "lam needs at least one entry"},
        {"sample_poisson/lam=1,2/rows=1", "rows is 1"},
        {"sample_multinomial/probs=4x0", "probs needs at least one class"},
        {"sample_multinomial/dtype=uint8/probs=257", "probs has 257 classes"},
        {"sample_multinomial_backward/dtype=float16/probs=2050", "probs has 2050 classes"},
    };
    for (int k = 0; k < COUNT_OF(cases); k++) {
        char *id = text_format("%s/shape=1", cases[k][0]);
        bench_case c;
        fault why = {""};
        if (case_parse(&c, id, &why) || !strstr(why.text, cases[k][1]))
            fail_msg("%s: expected '%s', not '%s'", id, cases[k][1], why.text);
        case_free(&c);
        free(id);
    }
}

static om_status ask_library(int sampler, om_dtype dtype, double first, double second) {
    static om_status (*const of_two[])(om_rng *, om_param, om_param, const om_tensor *) = {
        om_random_uniform, om_random_normal, om_random_gamma, om_random_negative_binomial,
        om_random_generalized_negative_binomial};
    double element;
    om_tensor out;
    om_rng rng = {0};
    assert_int_equal(om_tensor_init(&out, &element, dtype, 1, (int64_t[]){1}, NULL), OM_OK);
    if (sampler < COUNT_OF(of_two))
        return of_two[sampler](&rng, (om_param){NULL, first}, (om_param){NULL, second}, &out);
    return sampler == COUNT_OF(of_two)
               ? om_random_poisson(&rng, (om_param){NULL, first}, &out)
               : om_random_exponential(&rng, (om_param){NULL, 1 / first}, &out);
}

TEST(the_library_takes_every_case_that_the_command_does) {
    static const char *const names[][3] = {{"uniform", "low", "high"},
                                           {"normal", "loc", "scale"},
                                           {"gamma", "alpha", "beta"},
                                           {"negative_binomial", "k", "p"},
                                           {"generalized_negative_binomial", "mu", "alpha"},
                                           {"poisson", "lam"},
                                           {"exponential", "lam"}};
    static const double values[] = {
        -65510, -1,     0,      5e-324,     1e-46,        1e-38, 1e-17, 1e-8,        6e-4,
        1,      1.0001, 1.0002, 1 + 1e-9,   1 + 2e-9,     1400,  7300,  64000,       65504,
        65510,  9.2e18, 1e30,   3.40282e38, 3.4028235e38, 1e39,  1e307, 1.797693e308};
    static const om_dtype dtypes[] = {OM_FLOAT16, OM_FLOAT32, OM_FLOAT64};
    const int count = COUNT_OF(values);
    for (int sampler = 0; sampler < COUNT_OF(names); sampler++) {
        const char *const *name = names[sampler];
        int accepted = 0;
        for (int k = 0; k < 3 * count * (name[2] ? count : 1); k++) {
            const double first = values[k / 3 % count], second = values[k / 3 / count];
            char *id = text_format("random_%s/shape=1/dtype=%s/%s=%.17g", name[0], floats[k % 3],
                                   name[1], first);
            char *full = name[2] ? text_format("%s/%s=%.17g", id, name[2], second) : NULL;
            bench_case c;
            fault why;
            const bool taken = case_parse(&c, full ? full : id, &why);
            if (taken && ask_library(sampler, dtypes[k % 3], first, second) != OM_OK)
                fail_msg("%s: %s", c.id, om_last_error());
            accepted += taken;
            case_free(&c);
            free(full);
            free(id);
        }
        assert_true(accepted > count);
    }
}

TEST(probabilities_follow_float64_draws) {
    static const struct {
        const char *params;
        om_dtype probs;
        bool in_id;
    } cases[] = {{"dtype=int64", OM_FLOAT32, false},
                 {"dtype=float16/probs_dtype=float32", OM_FLOAT32, false},
                 {"dtype=float64", OM_FLOAT64, false},
                 {"dtype=float64/probs_dtype=float64", OM_FLOAT64, false},
                 {"dtype=float64/probs_dtype=float32", OM_FLOAT32, true},
                 {"probs_dtype=float64", OM_FLOAT64, true}};
    trial t;
    for (int k = 0; k < 2 * COUNT_OF(cases); k++) {
        start(&t, "sample_multinomial%s/shape=1/%s", k % 2 ? "_backward" : "", cases[k / 2].params);
        assert_int_equal(t.c.inputs[k % 2].view.dtype, cases[k / 2].probs);
        assert_int_equal(strstr(t.c.id, "probs_dtype") != NULL, cases[k / 2].in_id);
        finish(&t);
    }
}

static bool is_degenerate(const char *id) {
    bench_case c;
    fault why;
    assert_true(case_parse(&c, id, &why));
    case_free(&c);
    return c.degenerate;
}

TEST(constant_answers_are_degenerate) {
    assert_true(is_degenerate("random_negative_binomial/shape=4"));
    assert_true(is_degenerate("sample_gamma/shape=4/alpha=0,2.5/beta=1,0.7"));
    assert_true(is_degenerate("random_randint/shape=4/low=1/high=2"));
    assert_false(is_degenerate("random_negative_binomial/shape=4/p=0.9"));
    assert_false(is_degenerate("sample_generalized_negative_binomial/shape=4/mu=2/alpha=0"));
    assert_false(is_degenerate("sample_exponential/shape=1/lam=1/rows=4294967297"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SEEDED(invalid_parameters_are_named),
        SEEDED(the_library_takes_every_case_that_the_command_does),
        SEEDED(probabilities_follow_float64_draws),
        SEEDED(constant_answers_are_degenerate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
