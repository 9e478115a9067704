/* The promises about the floats of a cumulative sum: order, rounding, and repeatable bits. */
#include "scan_support.h"

/* Sums must overflow, and stay infinite, just where adding in order makes them. */
static void extreme_trial(check_rng *rng) {
    scan_case c = check_between(rng, 0, 14) ? pick_case(rng, 3000) : pick_long_case(rng);
    c.in = c.out = check_between(rng, 0, 2) ? OM_FLOAT64
                                            : (om_dtype)check_between(rng, OM_FLOAT16, OM_FLOAT32);
    check_case(rng, c, EXTREME);
}

static void test_overflow_and_non_finite_values(void **state) {
    (void)state;
    check_trials(300, extreme_trial);
}

static void in_order_trial(check_rng *rng) {
    scan_case c = check_between(rng, 0, 9) ? pick_case(rng, 10000) : pick_long_case(rng);
    c.in = c.in_place || check_between(rng, 0, 2) ? OM_FLOAT64 : OM_FLOAT32;
    c.out = OM_FLOAT64;
    check_case(rng, c, INEXACT);
}

static void test_float64_is_added_in_order(void **state) {
    (void)state;
    check_trials(120, in_order_trial);
}

/* The sums of one line pass many powers of two, and some additions are ties. Guesses then hold for
 * long stretches, and fail in between. */
static void guessing_trial(check_rng *rng) {
    scan_case c = pick_options(rng);
    c.in = c.out = OM_FLOAT64;
    c.dense = true;
    c.rank = 1;
    c.shape[0] = check_between(rng, 1000, 20000);
    c.scale = ldexp(check_between(rng, 0, 1) ? 1 : -1, (int)check_between(rng, -1060, 1015));
    check_case(rng, c, check_between(rng, 0, 3) ? DRIFTING : ORDINARY);
}

static void test_float64_guesses_are_checked(void **state) {
    (void)state;
    check_trials(60, guessing_trial);
    const om_caches real = stream_everything();
    check_trials(30, guessing_trial);
    check_use_caches(real);
}

/* Sums that need more than the 24 bits of float32, so that rounding twice would show. They range
 * from subnormal to overflowing, and those of a long line keep one exponent for many groups. Some
 * have float64 terms, whose sums may lie between two subnormals. */
static void halves_trial(check_rng *rng) {
    const int64_t choice = check_between(rng, 0, 5);
    scan_case c = choice < 2 ? pick_case(rng, 20000) : pick_rows(rng);
    if (choice >= 4) {
        c.shape[0] = c.shape[2] = 1;
        c.shape[1] = check_between(rng, 20000, 70000);
    }
    const bool half = check_between(rng, 0, 1);
    c.in = c.out = half ? OM_FLOAT16 : OM_BFLOAT16;
    if (!c.in_place && check_between(rng, 0, 4) == 0)
        c.in = OM_FLOAT64;
    const int64_t exponent = half                       ? check_between(rng, -26, 6)
                             : check_between(rng, 0, 1) ? check_between(rng, -136, -120)
                                                        : check_between(rng, 105, 120);
    c.scale = ldexp(check_between(rng, 0, 1) ? 1 : -1, (int)exponent);
    check_case(rng, c, check_between(rng, 0, 4) || !half ? DRIFTING : ORDINARY);
}

static void test_16_bit_sums_are_rounded_once(void **state) {
    (void)state;
    check_trials(150, halves_trial);
}

/* Columns whose terms are of any one size, up to a row from which they may have another. The loops
 * for ordinary sizes must hand their sums over there, in whole lines and in segments. */
static void half_columns_trial(check_rng *rng) {
    static const int limits[] = {-126, -119, -112, -66, 0, 64, 100, 120};
    scan_case c = {.rank = 3, .axis = 1, .flags = (unsigned)check_between(rng, 0, 3)};
    c.in = c.out = check_between(rng, 0, 2) ? OM_BFLOAT16 : OM_FLOAT16;
    c.shape[0] = check_between(rng, 0, 2) ? 1 : check_between(rng, 2, 40);
    c.shape[2] = check_between(rng, 5, 40);
    c.shape[1] = 2 + check_between(rng, 1, c.shape[0] > 1 ? 8000 : 45000) / c.shape[0] / c.shape[2];
    check_tensor in = check_tensor_new(rng, c.in, c.rank, c.shape, CHECK_DENSE);
    check_tensor out = check_tensor_new(rng, c.out, c.rank, c.shape, CHECK_DENSE);
    int exponents[2];
    for (int k = 0; k < 2; k++)
        exponents[k] = c.in == OM_FLOAT16
                           ? (int)check_between(rng, -24, 17)
                           : limits[check_between(rng, 0, 7)] + (int)check_between(rng, -3, 3);
    const int64_t count = om_tensor_elements(&in.view), change = check_between(rng, 0, count);
    const int spread = (int)check_between(rng, 0, 1) * 20;
    for (int64_t k = 0; k < count; k++)
        check_write(
            c.in, check_element(&in.view, k),
            ldexp(check_between(rng, 0, 1) ? 1 + check_uniform(rng) : -1 - check_uniform(rng),
                  exponents[k >= change] - (int)check_between(rng, 0, spread)));
    const bool ran = check_ran(om_cumsum(&out.view, &in.view, c.axis, c.flags));
    for (int64_t index = 0; ran && index < line_count(&in.view, &c); index++)
        expect_line(line_at(&out.view, &in.view, &c, index), &c, index);
    check_tensor_free(&in);
    check_tensor_free(&out);
}

static void test_16_bit_columns_of_any_size(void **state) {
    (void)state;
    check_trials(150, half_columns_trial);
    check_forced("segments", 1, 40, half_columns_trial);
    check_forced("staggered", 0.5, 40, half_columns_trial);
}

static scan_case pick_narrow_floats(check_rng *rng) {
    const int64_t choice = check_between(rng, 0, 11);
    scan_case c = choice == 0  ? pick_long_case(rng)
                  : choice < 4 ? pick_case(rng, 5000)
                               : pick_rows(rng);
    c.dense |= choice == 0;
    c.in = c.out = check_between(rng, 0, 2) ? OM_FLOAT32 : OM_BFLOAT16;
    return c;
}

static void cancelling_trial(check_rng *rng) {
    check_case(rng, pick_narrow_floats(rng), CANCELLING);
}

static void test_large_terms_cancel_as_in_order(void **state) {
    (void)state;
    check_trials(240, cancelling_trial);
    const om_caches real = stream_everything();
    check_trials(90, cancelling_trial);
    check_use_caches(real);
}

static void expect_in_order(float *x, float *sums, int64_t length) {
    om_tensor in, out;
    check_ok(om_tensor_init(&in, x, OM_FLOAT32, 1, &length, NULL));
    check_ok(om_tensor_init(&out, sums, OM_FLOAT32, 1, &length, NULL));
    check_ok(om_cumsum(&out, &in, 0, 0));
    const scan_case c = {.in = OM_FLOAT32, .out = OM_FLOAT32, .rank = 1, .shape = {length}};
    expect_line(line_at(&out, &in, &c, 0), &c, 0);
}

/* The widest span of exponents that a group adds exactly, and the next few. Many large terms
 * make the sum as large as it can be, and the negative ones after them expose its last bits. */
static void span_trial(check_rng *rng) {
    enum { LENGTH = 1024 };
    const int small = (int)check_between(rng, -149, 60), span = (int)check_between(rng, 17, 25);
    float x[LENGTH], sums[LENGTH];
    for (int k = 0; k < LENGTH; k++)
        x[k] = ldexpf(k < LENGTH / 2 ? 1.99f : -1.99f, small + span);
    for (int k = 0; k < 8; k++) {
        const int64_t at = check_between(rng, 0, LENGTH / 2 - 1);
        x[at] = ldexpf(1 + (float)check_uniform(rng), small);
        x[at + LENGTH / 2] = 0;
    }
    expect_in_order(x, sums, LENGTH);
}

/* A whole group gets a rough test first, which sees only the top 16 bits of each term. A tiny term
 * has none set, and must still make the group go in order: it is lost to the large term after it,
 * and another order would bring it back when that term cancels. */
static void tiny_term_trial(check_rng *rng) {
    enum { LENGTH = 1024 };
    float x[LENGTH], sums[LENGTH];
    for (int k = 0; k < LENGTH; k++)
        x[k] = k % 2 ? -1 : 1;
    const int64_t at = 2 * check_between(rng, 0, LENGTH / 2 - 2);
    x[at] = 0x1p-140f;
    x[at + 1] = check_between(rng, 0, 1) ? 0x1p-141f : 0;
    expect_in_order(x, sums, LENGTH);
}

static void test_short_lines_match_adding_in_order(void **state) {
    (void)state;
    check_trials(600, span_trial);
    check_trials(60, tiny_term_trial);
}

/* Keeps returning the sum to a tie between two float32 values, where float64's last bit decides. */
static void fill_with_ties(check_rng *rng, line l) {
    for (int64_t k = 0, terms = 0; k < l.length; k++) {
        double term = 0;
        if (k < 2)
            term = k == 0 ? 16 : 0x1p-20;
        else if (check_between(rng, 0, 3) == 0)
            term = terms++ % 2 ? 0x1p-26 + (double)check_between(rng, -1, 1) * 0x1p-49
                               : 0x1p-19 - 0x1p-26;
        check_write(OM_FLOAT32, l.in + k * l.in_step, term);
    }
}

static void monotone_trial(check_rng *rng) {
    scan_case c = pick_narrow_floats(rng);
    check_tensor in = check_tensor_new(rng, OM_FLOAT32, c.rank, c.shape, CHECK_DENSE);
    check_tensor out = check_tensor_new(rng, OM_FLOAT32, c.rank, c.shape, CHECK_DENSE);
    for (int64_t index = 0; index < line_count(&in.view, &c); index++)
        fill_with_ties(rng, line_at(&in.view, &in.view, &c, index));
    check_ok(om_cumsum(&out.view, &in.view, c.axis, c.flags));
    for (int64_t index = 0; index < line_count(&in.view, &c); index++) {
        const line l = line_at(&out.view, &in.view, &c, index);
        for (int64_t k = 1; k < l.length; k++) {
            const int64_t added = c.flags & OM_SCAN_EXCLUSIVE ? k - 1 : k;
            const double term = check_read(OM_FLOAT32, l.in + added * l.in_step);
            const double rise = check_read(OM_FLOAT32, l.out + k * l.out_step) -
                                check_read(OM_FLOAT32, l.out + (k - 1) * l.out_step);
            if (rise < 0 || (term == 0 && rise != 0))
                check_fail("sum %ld of line %ld moves by %g over %g", (long)k, (long)index, rise,
                           term);
        }
    }
    check_tensor_free(&in);
    check_tensor_free(&out);
}

static void test_sums_never_fall_and_stay_put_over_zeros(void **state) {
    (void)state;
    check_trials(120, monotone_trial);
}

/* Against the baseline kernels on one thread, writing to another address. */
static void repeatable_trial(check_rng *rng) {
    scan_case c = check_between(rng, 0, 1) ? pick_case(rng, 100000) : pick_long_case(rng);
    c.in = check_between(rng, 0, 3) ? OM_FLOAT32 : OM_FLOAT64;
    c.out = check_between(rng, 0, 3) ? c.in : OM_FLOAT64;
    check_tensor in =
        check_tensor_new(rng, c.in, c.rank, c.shape, c.dense ? CHECK_DENSE : CHECK_INPUT);
    check_tensor first = check_tensor_new(rng, c.out, c.rank, c.shape, CHECK_DENSE);
    check_tensor second = check_tensor_new(rng, c.out, c.rank, c.shape, CHECK_DENSE);
    fill(rng, &in.view, &c, check_between(rng, 0, 2) ? ORDINARY : INEXACT);
    const double large = ldexp(1, (int)check_between(rng, 24, 34));
    /* Large terms that cancel bring float64's rounding errors up to where float32 shows them. */
    for (int64_t index = 0; c.shape[c.axis] > 8 && index < line_count(&in.view, &c); index++) {
        const line l = line_at(&in.view, &in.view, &c, index);
        check_write(c.in, l.in + l.in_step, large);
        check_write(c.in, l.in + l.length / 2 * l.in_step, -large);
    }
    om_isa isa;
    check_ok(om_get_isa(&isa));
    const int threads = om_get_num_threads();
    check_ok(om_cumsum(&first.view, &in.view, c.axis, c.flags));
    check_ok(om_set_isa(OM_ISA_BASELINE));
    check_ok(om_set_num_threads(1));
    check_ok(om_cumsum(&second.view, &in.view, c.axis, c.flags));
    check_ok(om_set_isa(isa));
    check_ok(om_set_num_threads(threads));
    if (memcmp(first.view.data, second.view.data, om_tensor_elements(&in.view) * size_of(c.out)) !=
        0)
        check_fail("the bits differ from the baseline's on one thread");
    check_tensor_free(&in);
    check_tensor_free(&first);
    check_tensor_free(&second);
}

/* An exclusive sum never adds its last term, and only some loops read it. Here that term fails its
 * group's test, and the sums before it show whether the group was then added in order. */
static void last_term_trial(check_rng *rng) {
    enum { LENGTH = 2048 };
    float x[LENGTH] = {0x1p10f, 0x1p-14f}, apart[LENGTH], in_place[LENGTH];
    const int64_t length = check_between(rng, 1024 + 14, 1024 + 80);
    for (int64_t k = 1024; k < length - 1; k++)
        x[k] = k % 2 ? -0x1p-20f : 0x1p-20f + 0x1p-43f;
    x[1024] = 0x1p-10f;
    x[1025] = -0x1p-10f;
    x[length - 1] = check_between(rng, 0, 1) ? 4 : 0x1p-20f;
    om_tensor in, out, both;
    check_ok(om_tensor_init(&in, x, OM_FLOAT32, 1, &length, NULL));
    check_ok(om_tensor_init(&out, apart, OM_FLOAT32, 1, &length, NULL));
    check_ok(om_tensor_init(&both, memcpy(in_place, x, sizeof x), OM_FLOAT32, 1, &length, NULL));
    check_ok(om_cumsum(&out, &in, 0, OM_SCAN_EXCLUSIVE));
    check_ok(om_cumsum(&both, &both, 0, OM_SCAN_EXCLUSIVE));
    if (memcmp(apart, in_place, (size_t)length * sizeof *x) != 0)
        check_fail("an exclusive sum of %ld terms has other bits in place", (long)length);
}

/* A line's last segment may be only a few terms, and must add them as the whole line would. The sum
 * before them is a tie between two float32 values, so that float64's last bit shows. */
static void short_segment_trial(check_rng *rng) {
    enum { SEGMENTS = 4 * 32768, MOST = SEGMENTS + 20 };
    static float x[MOST] = {0x1p10f, 0x1p-14f}, shared[MOST], alone[MOST];
    const int64_t length = SEGMENTS + check_between(rng, 15, 17);
    for (int64_t k = SEGMENTS; k < length; k++)
        x[k] = k % 2 ? -0x1p-20f : 0x1p-20f + 0x1p-43f;
    x[SEGMENTS] = 0x1p-10f;
    x[SEGMENTS + 1] = -0x1p-10f;
    om_tensor in, both, out;
    check_ok(om_tensor_init(&in, x, OM_FLOAT32, 1, &length, NULL));
    check_ok(om_tensor_init(&both, memcpy(shared, x, sizeof x), OM_FLOAT32, 1, &length, NULL));
    check_ok(om_tensor_init(&out, alone, OM_FLOAT32, 1, &length, NULL));
    check_ok(om_cumsum(&both, &both, 0, 0));
    const int threads = om_get_num_threads();
    check_ok(om_set_num_threads(1));
    check_ok(om_cumsum(&out, &in, 0, 0));
    check_ok(om_set_num_threads(threads));
    if (memcmp(shared, alone, (size_t)length * sizeof *x) != 0)
        check_fail("a sum of %ld terms has other bits on one thread", (long)length);
}

static void test_same_bits_everywhere(void **state) {
    (void)state;
    check_trials(45, repeatable_trial);
    check_trials(30, last_term_trial);
    check_trials(30, short_segment_trial);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_overflow_and_non_finite_values),
        cmocka_unit_test(test_float64_is_added_in_order),
        cmocka_unit_test(test_float64_guesses_are_checked),
        cmocka_unit_test(test_16_bit_sums_are_rounded_once),
        cmocka_unit_test_teardown(test_16_bit_columns_of_any_size, stop_forcing),
        cmocka_unit_test(test_large_terms_cancel_as_in_order),
        cmocka_unit_test(test_short_lines_match_adding_in_order),
        cmocka_unit_test(test_sums_never_fall_and_stay_put_over_zeros),
        cmocka_unit_test(test_same_bits_everywhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
