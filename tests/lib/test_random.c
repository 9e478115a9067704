/* The stream and the samplers against plain formulas. tests/python/test_random.py tests the
 * distributions. */
#include <math.h>
#include <stdlib.h>

#include "random_support.h"

static void test_known_answers(void **state) {
    (void)state;
    uint32_t zeros[4] = {0}, ones[4] = {~0u, ~0u, ~0u, ~0u};
    plain_philox(zeros, 0, 0);
    plain_philox(ones, ~0u, ~0u);
    assert_memory_equal(zeros, ((uint32_t[]){0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}), 16);
    assert_memory_equal(ones, ((uint32_t[]){0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}), 16);
}

static uint8_t byte_at(om_rng rng, int64_t index) {
    return (uint8_t)(word_at(rng, 0, index / 4) >> index % 4 * 8);
}

static void bits_trial(check_rng *rng) {
    const om_rng start = random_state(rng);
    om_rng state = start;
    check_tensor out = random_output(rng, (om_dtype)check_between(rng, OM_INT8, OM_UINT64), 5000);
    check_ok(om_random_bits(&state, &out.view));
    const int64_t size = (int64_t)om_dtype_size(out.view.dtype);
    for (int64_t byte = 0; byte < om_tensor_elements(&out.view) * size; byte++)
        if (((uint8_t *)check_element(&out.view, byte / size))[byte % size] != byte_at(start, byte))
            check_fail("byte %ld of the stream is wrong", (long)byte);
    assert_true(state.position == start.position + 1);
    check_tensor_free(&out);
}

static void test_bits(void **state) {
    (void)state;
    check_trials(60, bits_trial);
}

static double fraction_at(om_rng rng, uint32_t plane, int64_t i, bool wide) {
    if (!wide)
        return (word_at(rng, plane, i) | 1) * 0x1p-32;
    return word_at(rng, plane, 2 * i + 1) * 0x1p-32 +
           (word_at(rng, plane, 2 * i) >> 11 | 1) * 0x1p-53;
}

static double uniform_at(om_rng rng, int64_t i, bool wide) {
    if (wide)
        return fraction_at(rng, 0, i, wide);
    return (byte_at(rng, 3 * i) | byte_at(rng, 3 * i + 1) << 8 | byte_at(rng, 3 * i + 2) << 16) *
           0x1p-24;
}

static double exponential_at(om_rng rng, uint32_t plane, int64_t i, bool wide) {
    const double u = fraction_at(rng, plane, i, wide);
    return -log(u < 0x1p-18 ? 0x1p-18 * fraction_at(rng, plane + 1, i, wide) : u);
}

static double normal_at(om_rng rng, int64_t i, bool wide) {
    const int64_t pair = i / 32 * 16 + i % 16;
    const uint32_t low = word_at(rng, 4, wide ? 2 * pair : pair);
    const double centred =
        wide ? fraction_at(rng, 4, pair, true) - 0.5 : (int32_t)((low & ~3u) | 2) * 0x1p-32;
    const double radius = sqrt(2 * exponential_at(rng, 2, pair, wide)) * (low & 1 ? -1 : 1);
    return radius * ((i / 16 % 2) ^ (low >> 1 & 1) ? sin : cos)(centred * M_PI_2);
}

static double poisson_at(om_rng rng, int64_t i, double mean) {
    double left = fine_uniform(rng, i);
    int k = 0;
    while ((left -= exp(k * log(mean) - mean - lgamma(k + 1))) >= 0)
        k++;
    return k;
}

static void reference_trial(check_rng *rng) {
    static const sampler kinds[] = {UNIFORM, NORMAL, EXPONENTIAL, POISSON};
    const sampler kind = PICK(rng, kinds);
    const om_rng state = random_state(rng);
    const bool wide = check_between(rng, 0, 1);
    const double a = kind <= NORMAL ? 0 : 30 * check_uniform(rng), b = 3;
    check_tensor out = random_output(rng, wide ? OM_FLOAT64 : OM_FLOAT32, 8000);
    check_ok(call_sampler(kind, state, (om_param){NULL, a}, (om_param){NULL, b}, &out.view));
    const double epsilon = wide ? 0x1p-52 : 0x1p-23, grid = kind == UNIFORM && wide ? 0x1p-51 : 0;
    for (int64_t i = 0; i < om_tensor_elements(&out.view); i++) {
        const double got = check_read(out.view.dtype, check_element(&out.view, i));
        const double expected = kind == UNIFORM   ? b * uniform_at(state, i, wide)
                                : kind == NORMAL  ? b * normal_at(state, i, wide)
                                : kind == POISSON ? poisson_at(state, i, a)
                                                  : a * exponential_at(state, 6, i, wide);
        if (!(fabs(got - expected) <= 4 * epsilon * fabs(expected) + grid))
            check_fail("sampler %d: element %ld is %.17g, not %.17g", kind, (long)i, got, expected);
    }
    check_tensor_free(&out);
}

static void test_against_plain_formulas(void **state) {
    (void)state;
    check_trials(100, reference_trial);
}

/* The probability of the normal that an element of large mean is made from. */
static double large_count_level(om_rng rng, int64_t i) {
    const int64_t pair = i / 32 * 16 + i % 16;
    const uint32_t angle = word_at(rng, 9, pair);
    const double u = (word_at(rng, 8, pair) + block_word(rng, 10, i, 0) * 0x1p-32) * 0x1p-32;
    const double centred = ((int32_t)(angle & ~3u) + block_word(rng, 10, i, 2) * 0x1p-30) * 0x1p-32;
    const double w = sqrt(-2 * log(u)) * (angle & 1 ? -1 : 1) *
                     ((i / 16 % 2) ^ (angle >> 1 & 1) ? sin : cos)(centred * M_PI_2);
    return erfc(-w * M_SQRT1_2) / 2;
}

/* Each count must invert the exact CDF, so a shortcut that is trusted too far shows. */
static void large_count_trial(check_rng *rng) {
    const double mean = 64 * pow(1e6, pow(check_uniform(rng), 2));
    const int64_t least = (int64_t)fmax(mean - 9 * sqrt(mean), 0);
    const int64_t length = (int64_t)(20 * sqrt(mean)), count = 20000;
    double *cdf = calloc((size_t)length + 1, sizeof *cdf), p = 1;
    for (int64_t k = 1; k <= length; p *= mean / (double)(least + k++))
        cdf[k] = cdf[k - 1] + p;
    const om_rng state = random_state(rng);
    check_tensor out = check_tensor_new(rng, OM_INT64, 1, &count, CHECK_DENSE);
    check_ok(call_sampler(POISSON, state, (om_param){NULL, mean}, (om_param){0}, &out.view));
    for (int64_t i = 0; i < count; i++) {
        const int64_t k = ((int64_t *)out.view.data)[i] - least;
        const double level = large_count_level(state, i);
        if (k < 0 || k >= length || level < cdf[k] / cdf[length] - 1e-12 ||
            level > cdf[k + 1] / cdf[length] + 1e-12)
            check_fail("mean %.17g: element %ld is %ld", mean, (long)i, (long)(k + least));
    }
    free(cdf);
    check_tensor_free(&out);
}

static void test_large_counts(void **state) {
    (void)state;
    check_trials(24, large_count_trial);
}

/* Searches for a stream whose first word is rare, and so reaches the code that refines it. */
static void rare_word_trial(check_rng *rng) {
    om_rng state = random_state(rng);
    while (word_at(state, 6, 0) >> 14)
        state.position++;
    float draw;
    om_tensor out, probs;
    check_ok(om_tensor_init(&out, &draw, OM_FLOAT32, 0, NULL, NULL));
    check_ok(call_sampler(EXPONENTIAL, state, (om_param){NULL, 1}, (om_param){0}, &out));
    assert_true(fabs(draw / exponential_at(state, 6, 0, false) - 1) < 3e-7);

    /* A class of one step of the fine uniform, which element 5 must then hit. */
    const double u = fine_uniform(state, 5), weights[] = {u, 0x1p-52, 1 - u - 0x1p-52};
    int8_t classes[500];
    check_ok(om_tensor_init(&probs, (void *)weights, OM_FLOAT64, 1, (int64_t[]){3}, NULL));
    check_ok(om_tensor_init(&out, classes, OM_INT8, 1, (int64_t[]){500}, NULL));
    check_ok(om_random_categorical(&state, &probs, &out, NULL));
    assert_int_equal(classes[5], 1);
}

static void test_rare_words(void **state) {
    (void)state;
    check_trials(2, rare_word_trial);
}

/* With 2^64 integers to choose from, a draw is `low` plus a word of plane 11, as it is. */
static void full_range_trial(check_rng *rng) {
    enum { COUNT = 1100, PLANE = 11 };
    const bool is_signed = check_between(rng, 0, 1), per_element = check_between(rng, 0, 1);
    const bool inclusive = !is_signed || check_between(rng, 0, 1);
    const om_dtype dtype = is_signed ? OM_INT64 : OM_UINT64;
    const uint64_t least = is_signed ? (uint64_t)1 << 63 : 0;
    uint64_t lows[COUNT], draws[COUNT], high_value = least - inclusive;
    for (int i = 0; i < COUNT; i++)
        lows[i] = least;
    om_tensor low, high, out;
    check_ok(om_tensor_init(&low, lows, dtype, per_element, (int64_t[]){COUNT}, NULL));
    check_ok(om_tensor_init(&high, &high_value, OM_UINT64, 0, NULL, NULL));
    check_ok(om_tensor_init(&out, draws, dtype, 1, (int64_t[]){COUNT}, NULL));
    const om_rng start = random_state(rng);
    om_rng state = start;
    check_ok((inclusive ? om_random_randint_inclusive : om_random_randint)(
        &state, (om_int_param){.tensor = &low}, (om_int_param){.tensor = &high}, &out));
    for (int i = 0; i < COUNT; i++) {
        const uint64_t word =
            (uint64_t)word_at(start, PLANE, 2 * i + 1) << 32 | word_at(start, PLANE, 2 * i);
        if (draws[i] != least + word)
            check_fail("element %d of the full range of %s is wrong", i, om_dtype_name(dtype));
    }
}

static void test_full_ranges(void **state) {
    (void)state;
    check_trials(24, full_range_trial);
}

static void test_inclusive_bounds(void **state) {
    (void)state;
    int8_t draws[2][300];
    om_tensor open, closed;
    check_ok(om_tensor_init(&open, draws[0], OM_INT8, 1, (int64_t[]){300}, NULL));
    check_ok(om_tensor_init(&closed, draws[1], OM_INT8, 1, (int64_t[]){300}, NULL));
    const om_int_param low = {.value = -128}, top = {.value = 127}, end = {.value = 128};
    check_ok(om_random_randint(&(om_rng){0}, low, end, &open));
    check_ok(om_random_randint_inclusive(&(om_rng){0}, low, top, &closed));
    assert_memory_equal(draws[0], draws[1], sizeof draws[0]);
    check_ok(om_random_randint_inclusive(&(om_rng){0}, top, top, &closed));
    assert_int_equal(draws[1][299], 127);
    check_error(om_random_randint_inclusive(&(om_rng){0}, low, end, &closed), OM_ERROR_ARGUMENT,
                "does not fit int8");
    check_error(om_random_randint_inclusive(&(om_rng){0}, top, low, &closed), OM_ERROR_ARGUMENT,
                "low must not exceed high");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_known_answers),
        cmocka_unit_test(test_bits),
        cmocka_unit_test(test_against_plain_formulas),
        cmocka_unit_test(test_large_counts),
        cmocka_unit_test(test_rare_words),
        cmocka_unit_test(test_full_ranges),
        cmocka_unit_test(test_inclusive_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
