/* The vector math against libm, and the conversions of random words at their extremes. They are
 * compiled here for the baseline; test_random shows that the other instruction sets agree. */
#include <float.h>

#include "checker.h"

#define OM_ISA_SUFFIX baseline
#define REAL_BITS 32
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

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_accuracy),
                                       cmocka_unit_test(test_extreme_words)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
