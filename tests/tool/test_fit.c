/* The verifier of samplers, fed by sound and by flawed generators that share nothing with it. */
#include <math.h>
#include <opmark/random.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "case/case.h"
#include "case/elements.h"
#include "fit/frequency.h"
#include "fit/independence.h"
#include "fit/special.h"
#include "measure/stimulus.h"

#define TEST(name) static void name(void **unused __attribute__((unused)))
#define MILLION "/shape=1048576"

static uint64_t state[2];

/* xoroshiro128** */
static uint64_t bits(void) {
    const uint64_t a = state[0], b = state[1] ^ a, times5 = a * 5;
    state[0] = (a << 24 | a >> 40) ^ b ^ b << 16;
    state[1] = b << 37 | b >> 27;
    return (times5 << 7 | times5 >> 57) * 9;
}

static int seed(void **unused __attribute__((unused))) {
    state[0] = 0x243f6a8885a308d3;
    state[1] = 0x13198a2e03707344;
    return 0;
}

/* Only 24 bits, as many float32 samplers have. */
static double uniform(void) {
    return (double)(bits() >> 40) * 0x1p-24;
}

static double exponential(void) {
    return -log(1 - uniform());
}

static double normal(void) {
    const double radius = sqrt(2 * exponential());
    return radius * cosf((float)(2 * M_PI * uniform()));
}

static double gamma_draw(double shape) {
    const double boost = shape >= 1 ? 1 : shape > 0 ? exp(-exponential() / shape) : 0;
    const double d = shape + (shape < 1) - 1 / 3.0;
    for (;;) {
        const double z = normal(), root = 1 + z / sqrt(9 * d), v = root * root * root;
        if (v > 0 && -exponential() < z * z / 2 + d * (1 - v + log(v)))
            return boost * d * v;
    }
}

/* Counts a Poisson process's arrivals, skipping ahead while the end is surely far. */
static double poisson(double time) {
    double count = 0;
    while (time > 150) {
        const double skipped = floor(time - 10 * sqrt(time));
        time -= gamma_draw(skipped);
        count += skipped;
    }
    const double end = exp(-time);
    double product = uniform();
    while (product > end) {
        product *= uniform();
        count++;
    }
    return count;
}

/* A case, with outputs in memory and a draw for each element to fill them from. */
typedef struct trial {
    readback base;
    bench_case c;
    stimulus inputs;
    double *values, *logs;
    void *outputs[2];
    verdict result;
} trial;

static void read_memory(readback *base, int output, int64_t first, int64_t count, void *to) {
    const trial *t = (trial *)base;
    const int64_t size = (int64_t)om_dtype_size(t->c.outputs[output].view.dtype);
    assert_true(first >= 0 && count <= WINDOW && first + count <= t->c.outputs[output].span);
    memcpy(to, (char *)t->outputs[output] + first * size, (size_t)(count * size));
}

static double input_at(const trial *t, int input, int64_t position) {
    double value;
    elements_gather_reals(&t->c.inputs[input].view, position, 1, &value);
    return value;
}

static double draw_named(const char *name, om_dtype dtype, double a, double b) {
    if (strcmp(name, "uniform") == 0) {
        const double x = a + (b - a) * uniform();
        return rounded_to(dtype, x) < b ? x : a;
    }
    if (strcmp(name, "randint") == 0)
        return a + (double)(bits() % (uint64_t)(b - a));
    if (strcmp(name, "normal") == 0)
        return a + b * normal();
    if (strcmp(name, "gamma") == 0)
        return gamma_draw(a) * b;
    if (strcmp(name, "exponential") == 0)
        return exponential() / a;
    if (strcmp(name, "negative_binomial") == 0)
        return poisson(gamma_draw(a) * (1 - b) / b);
    return poisson(b > 0 ? gamma_draw(1 / b) * a * b : a);
}

static void draw_classes(trial *t, int64_t row, int64_t length) {
    const int64_t classes = t->c.inputs[0].group;
    double *probs = zeroed((size_t)classes, sizeof *probs);
    elements_gather_reals(&t->c.inputs[0].view, row * classes, classes, probs);
    for (int64_t at = row * length; at < (row + 1) * length; at++) {
        int64_t label = 0;
        double rest = uniform();
        for (int64_t k = 0; k < classes && rest >= 0; k++) {
            label = probs[k] > 0 ? k : label;
            rest -= probs[k];
        }
        t->values[at] = (double)label;
        t->logs[at] = log(probs[label]);
    }
    free(probs);
}

static void draw_row(trial *t, int64_t row, int64_t length) {
    const op_def *op = t->c.op;
    if (case_has(&t->c, "probs")) {
        draw_classes(t, row, length);
        return;
    }
    double arguments[2] = {0};
    for (int k = 0; k < 2; k++)
        if (k < t->c.input_count)
            arguments[k] = input_at(t, k, row);
        else if (op->params[2 + k].keyword)
            arguments[k] = case_real(&t->c, op->params[2 + k].name);
    for (int64_t at = row * length; at < (row + 1) * length; at++)
        t->values[at] = draw_named(strchr(op->name, '_') + 1, t->c.outputs[0].view.dtype,
                                   arguments[0], arguments[1]);
}

/* In float32, one term at a time: the least exact of the sound methods. */
static void run_backward(trial *t) {
    const int64_t classes = t->c.inputs[1].group, entries = t->c.outputs[0].span;
    const bool single = t->c.outputs[0].view.dtype == OM_FLOAT32;
    memset(t->values, 0, (size_t)entries * sizeof *t->values);
    for (int64_t k = 0; k < t->c.elements; k++) {
        const int64_t row = k / (t->c.elements / (entries / classes));
        const int64_t at = row * classes + (int64_t)input_at(t, 2, k);
        assert_true(input_at(t, 2, k) < (double)classes && input_at(t, 1, at) > 0);
        const double sum = t->values[at] + input_at(t, 0, k) / input_at(t, 1, at);
        t->values[at] = single ? (float)sum : sum;
    }
}

static void draw(trial *t) {
    const int64_t rows = t->c.input_count ? t->c.inputs[0].span / t->c.inputs[0].group : 1;
    if (t->c.input_count == 3)
        run_backward(t);
    else
        for (int64_t row = 0; row < rows; row++)
            draw_row(t, row, t->c.elements / rows);
}

/* Starts a case, with sound draws. */
PRINTF_LIKE(2) static void start(trial *t, const char *format, ...) {
    char id[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(id, sizeof id, format, arguments);
    va_end(arguments);
    *t = (trial){{read_memory}};
    fault why;
    if (!case_parse(&t->c, id, &why))
        fail_msg("%s: %s", id, why.text);
    assert_true(stimulus_create(&t->inputs, &t->c, (int64_t)(bits() >> 1)));
    const size_t count = (size_t)t->c.outputs[0].span + 1;
    t->values = zeroed(count, sizeof(double));
    t->logs = zeroed(count, sizeof(double));
    for (int k = 0; k < t->c.output_count; k++)
        t->outputs[k] = zeroed(count, sizeof(double));
    draw(t);
}

static void judge(trial *t) {
    for (int k = 0; k < t->c.output_count; k++)
        elements_from_reals(t->c.outputs[k].view.dtype, k ? t->logs : t->values,
                            t->c.outputs[k].span, t->outputs[k]);
    t->c.op->check(&t->c, &t->base, &t->result);
}

static void finish(trial *t) {
    stimulus_free(&t->inputs);
    case_free(&t->c);
    free(t->values);
    free(t->logs);
    free(t->outputs[0]);
    free(t->outputs[1]);
}

/* Checks it `checks` times, with new inputs and draws as in a run. */
static void expect_right(trial *t, int checks) {
    for (judge(t); --checks > 0; judge(t)) {
        stimulus_change(&t->inputs);
        draw(t);
    }
    if (t->result.wrong)
        fail_msg("%s: %s", t->c.id, t->result.reason);
    finish(t);
}

static void expect_wrong(trial *t, const char *words) {
    judge(t);
    if (!t->result.wrong || !strstr(t->result.reason, words))
        fail_msg("%s: expected '%s', not '%s'", t->c.id, words, t->result.reason);
    finish(t);
}

static const char *const floats[] = {"float16", "float32", "float64"};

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

/* 1e-9 cannot be observed, so the same bounds are tried at a risk that can. */
TEST(false_alarms_are_rarer_than_the_risk) {
    enum { REPEATS = 1000, MOST_DRAWS = 1000 };
    const double risk = 0.05;
    const law of = law_gamma(OM_FLOAT32, 1, 1);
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

/* Judges 2^20 labels that follow `actual` without any noise. */
static void expect_moment(law claimed, law actual, const char *words) {
    enum { COUNT = 1 << 20 };
    bins sorted_into;
    bins_make(&sorted_into, &claimed);
    uint8_t *labels = zeroed(COUNT, 1);
    for (int k = 1; k < sorted_into.count; k++) {
        const size_t below = (size_t)round(COUNT * law_below(&actual, sorted_into.edges[k]));
        memset(labels + below, k, COUNT - below);
    }
    verdict result = {0};
    check_frequencies(&(sample){&sorted_into, labels, COUNT}, 1e-10, &result);
    free(labels);
    assert_string_equal(result.reason, words);
}

TEST(moments_find_what_no_range_shows) {
    const law standard = law_normal(OM_FLOAT32, 0, 1);
    expect_moment(standard, standard, "");
    expect_moment(standard, law_normal(OM_FLOAT32, -0.008, 1),
                  "the mean of 1048576 draws is 0.008 standard deviations too low");
    expect_moment(standard, law_normal(OM_FLOAT32, 0, sqrt(1.011)),
                  "the variance of 1048576 draws is 1.1% too high");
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
    assert_string_equal(t.c.probe, "grad=normal");
    t.values[0] = NAN;
    expect_wrong(&t, "grad_probs[0, 0] is nan, but should be 0");
}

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

#define SEEDED(test) cmocka_unit_test_setup(test, seed)

int main(void) {
    const struct CMUnitTest tests[] = {
        SEEDED(the_suite_raises_no_alarm),
        SEEDED(unusual_cases_raise_no_alarm),
        SEEDED(narrow_intervals_allow_any_rounding_but_no_constant),
        SEEDED(false_alarms_are_rarer_than_the_risk),
        SEEDED(a_variance_two_percent_off_fails),
        SEEDED(moments_find_what_no_range_shows),
        SEEDED(a_truncated_tail_fails),
        SEEDED(biased_integers_fail),
        SEEDED(a_repeated_block_fails),
        SEEDED(serial_correlation_fails),
        SEEDED(rows_that_share_a_stream_fail),
        SEEDED(the_same_output_twice_fails_unless_chance_explains_it),
        SEEDED(short_rows_are_pooled),
        SEEDED(one_impossible_draw_fails),
        SEEDED(a_large_output_is_sampled_but_read_in_full),
        SEEDED(wrong_class_frequencies_and_logarithms_fail),
        SEEDED(the_backward_pass_is_checked),
        SEEDED(invalid_parameters_are_named),
        SEEDED(the_library_takes_every_case_that_the_command_does),
        SEEDED(probabilities_follow_float64_draws),
        SEEDED(constant_answers_are_degenerate),
        SEEDED(distribution_functions_match_known_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
