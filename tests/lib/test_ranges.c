/* What only C callers see of the handling of values at the ends of a dtype's range. */
#include <fenv.h>
#include <opmark/opmark.h>

#include "checker.h"

static void a_repeated_transform_leaves_the_callers_flag(void **state) {
    (void)state;
    for (int was_set = 0; was_set < 3; was_set++) {
        float values[4] = {2e38f}, bins[3][2];
        om_tensor in, out;
        check_ok(om_tensor_init(&in, values, OM_FLOAT32, 1, (int64_t[]){4}, NULL));
        check_ok(om_tensor_init(&out, bins, OM_COMPLEX64, 1, (int64_t[]){3}, NULL));
        const om_fft_spec spec = {.kind = OM_FFT_REAL_TO_HALF, .axis_count = 1};
        feclearexcept(FE_OVERFLOW);
        volatile float product = 2e38f;
        product *= was_set == 1 ? 2 : 1;
        assert_int_equal(product > 3e38f, was_set == 1);
        if (was_set == 2)
            feraiseexcept(FE_OVERFLOW); /* on x86, that is the x87's flag */
        check_ok(om_fft(&out, &in, &spec));
        assert_int_equal(fetestexcept(FE_OVERFLOW) != 0, was_set != 0);
        for (int k = 0; k < 3; k++)
            assert_true(bins[k][0] == 2e38f && bins[k][1] == 0);
    }
}

static om_status draw_strictly(om_distribution distribution, double first, om_dtype dtype) {
    double draws[4];
    om_tensor out;
    check_ok(om_tensor_init(&out, draws, dtype, 1, (int64_t[]){4}, NULL));
    return om_random_strict(&(om_rng){0}, distribution, (om_param){NULL, first},
                            (om_param){NULL, 1}, &out);
}

static void strict_sampling_follows_the_dtype(void **state) {
    (void)state;
    static const struct {
        om_distribution distribution;
        om_dtype dtype;
        double allowed, refused;
    } rows[] = {
        {OM_RANDOM_POISSON, OM_FLOAT16, 1500, 2000}, {OM_RANDOM_POISSON, OM_FLOAT64, 8e15, 1e16},
        {OM_RANDOM_POISSON, OM_INT64, 1e18, 1e19},   {OM_RANDOM_NORMAL, OM_FLOAT16, 32, 33},
        {OM_RANDOM_NORMAL, OM_FLOAT64, 1e14, 1e15},  {OM_RANDOM_GAMMA, OM_BFLOAT16, 16, 17}};
    for (size_t k = 0; k < sizeof rows / sizeof *rows; k++) {
        check_ok(draw_strictly(rows[k].distribution, rows[k].allowed, rows[k].dtype));
        assert_int_equal(draw_strictly(rows[k].distribution, rows[k].refused, rows[k].dtype),
                         OM_ERROR_ARGUMENT);
    }
    assert_int_equal(draw_strictly((om_distribution)7, 1, OM_FLOAT32), OM_ERROR_ARGUMENT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_repeated_transform_leaves_the_callers_flag),
        cmocka_unit_test(strict_sampling_follows_the_dtype),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
