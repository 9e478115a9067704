/* The vector math against libm, and the conversions of random words at their extremes. They are
 * compiled here for the baseline; test_random shows that the other instruction sets agree. */
#include <float.h>

#include "checker.h"

#define OM_ISA_SUFFIX baseline
#define REAL_BITS 32
#include "random/kernels/quantile.h"
#include "random/kernels/variates.h"

static void check_close(const char *name, double x, double got, long double exact, int digits) {
    int exponent;
    frexpl(exact, &exponent);
    if (!(fabsl(got - exact) <= 2 * ldexpl(1, exponent - digits)))
        check_fail("%s(%.17g) is %.17g, not %.17Lg", name, x, got, exact);
}

static void test_accuracy(void **state) {
    (void)state;
    const long double pi = 3.14159265358979323846264338327950288L;
    check_rng rng = {1};
    for (int k = 0; k < 50000; k++) {
        const double u = check_uniform(&rng);
        const double x = k % 2 ? 0.5 + u : exp2(250 * u - 125), y = -85 * u * u, z = u / 2 - 0.25;
        const float xf = (float)x, yf = (float)y, zf = (float)z;
        check_close("f32_log", xf, f32_log(f32_splat(xf))[0], logl(xf), FLT_MANT_DIG);
        check_close("f32_exp", yf, f32_exp(f32_splat(yf))[0], expl(yf), FLT_MANT_DIG);
        check_close("f32_sinpi", zf, f32_sinpi(f32_splat(zf))[0], sinl(pi * zf), FLT_MANT_DIG);
        check_close("f32_cospi", zf, f32_cospi(f32_splat(zf))[0], cosl(pi * zf), FLT_MANT_DIG);
        check_close("f64_log", x, f64_log(f64_splat(x))[0], logl(x), DBL_MANT_DIG);
        check_close("f64_exp", 8 * y, f64_exp(f64_splat(8 * y))[0], expl(8 * y), DBL_MANT_DIG);
        check_close("f64_sinpi", z, f64_sinpi(f64_splat(z))[0], sinl(pi * z), DBL_MANT_DIG);
        check_close("f64_cospi", z, f64_cospi(f64_splat(z))[0], cosl(pi * z), DBL_MANT_DIG);
    }
    assert_true(f32_exp(f32_splat(-INFINITY))[0] == 0 && f64_exp(f64_splat(-INFINITY))[0] == 0);
}

static void test_extreme_words(void **state) {
    (void)state;
    for (int shift = 0; shift <= 32; shift++) {
        const uint32_t low = (uint32_t)((1ULL << shift) - 1);
        const vu32 words = {low, ~low, low + 1, low ^ low >> 1};
        const vf32 logs = log_of_fraction(words);
        const normal_pair pair = box_muller(logs, words);
        for (int lane = 0; lane < LANES32; lane++) {
            const long double exact = logl((words[lane] | 1) * 0x1p-32L);
            check_close("log_of_fraction", words[lane], logs[lane], exact, FLT_MANT_DIG);
            assert_true(fabsl(hypotl(pair.x[lane], pair.y[lane]) / sqrtl(-2 * exact) - 1) < 4e-7);
        }
    }
}

/* The normal whose lower tail has this probability. */
static double normal_at(long double tail) {
    double low = -20, high = 20;
    for (int step = 0; step < 64; step++) {
        const double middle = (low + high) / 2;
        *(erfcl(-middle / sqrtl(2)) / 2 < tail ? &low : &high) = middle;
    }
    return low;
}

/* The quantile must reach k + 1 where the CDF steps, also in tails that no sample would show. */
static void test_poisson_quantile(void **state) {
    (void)state;
    enum { LENGTH = 600 };
    static const double means[] = {64, 77.7, 300};
    for (int m = 0; m < COUNT_OF(means); m++) {
        long double p[LENGTH] = {expl(-means[m])}, above[LENGTH] = {0}, below = 0;
        for (int k = 1; k < LENGTH; k++)
            p[k] = p[k - 1] * means[m] / k;
        for (int k = LENGTH - 2; k >= 0; k--)
            above[k] = above[k + 1] + p[k + 1];
        for (int k = 0; above[k] > 1e-15; k++) {
            below += p[k];
            const double w = below < 0.5 ? normal_at(below) : -normal_at(above[k]);
            const double x = means[m] + quantile_offset(f64_splat(means[m]), f64_splat(w))[0];
            const double error = fabs(x - (k + 1));
            if (below > 1e-15 && !(error < 1e-6 && error * p[k] < 4e-14))
                check_fail("mean %g: the step after %d is at %.17g", means[m], k, x);
        }
    }
}

/* No output that fits a test reaches block 2^32. */
static void test_block_numbers_carry(void **state) {
    (void)state;
    const om_philox philox = {{1, 2}, {3, 4}};
    const int64_t first = ((int64_t)4 << 32) - 72;
    ALIGNED uint32_t words[256];
    KERNEL(philox_words)(&philox, 5, first, 200, words);
    for (int k = 0; k < 200; k++)
        assert_int_equal(words[k], om_philox_word(&philox, 5, first + k));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_accuracy), cmocka_unit_test(test_extreme_words),
        cmocka_unit_test(test_poisson_quantile), cmocka_unit_test(test_block_numbers_carry)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
