/* A transform in place overflows only where its result does, and tiny values keep their digits.
 * tests/python/test_fft_range.py has the same for the other transforms. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/tensor.h"
#include "fft_problem.h"

typedef enum size { ORDINARY, HUGE_VALUES, TINY_VALUES } size;

static long double peak_of(const wide *values, int64_t count) {
    long double peak = 0;
    for (int64_t i = 0; i < count; i++)
        peak = fmaxl(peak, fmaxl(fabsl(creall(values[i])), fabsl(cimagl(values[i]))));
    return peak;
}

/* The power of two that takes a transform to the top of the range, or to its bottom. */
static long double factor_for(size wanted, bool single, long double in, long double out) {
    if (wanted == HUGE_VALUES)
        return ldexpl(1, ilogbl(0.999L * (single ? FLT_MAX : DBL_MAX) / fmaxl(in, out)));
    return wanted == TINY_VALUES ? ldexpl(16, ilogbl((single ? FLT_MIN : DBL_MIN) / fminl(in, out)))
                                 : 1;
}

/* Axis 0 is the batch, and each transform has a size of its own. The shapes reach every method.
 * With holes, the elements that the library samples are zero. */
static void in_place_trial(check_rng *rng) {
    static const int64_t shapes[][3] = {{1, 1, 37},   {2, 1, 64},  {3, 1, 360}, {1, 1, 625},
                                        {2, 1, 1009}, {19, 1, 18}, {20, 1, 3},  {2, 24, 20},
                                        {3, 11, 16},  {2, 67, 9},  {5, 1, 45},  {20, 1, 48}};
    fft_problem p = fft_draw_problem(rng, 3);
    p.spec = (om_fft_spec){OM_FFT_COMPLEX, p.spec.direction, p.spec.norm, 2, {1, 2}, 0};
    const int64_t *shape = shapes[check_between(rng, 0, sizeof shapes / sizeof *shapes - 1)];
    for (int axis = 0; axis < 3; axis++)
        p.shape[axis] = shape[axis];
    p.out_layout = check_between(rng, 0, 1) ? CHECK_DENSE : CHECK_OUTPUT;
    check_tensor x = fft_new_side(rng, &p, true);
    const om_dtype dtype = x.view.dtype;
    const int64_t points = shape[1] * shape[2], count = shape[0] * points;
    const int64_t middle = shape[1] / 2 * shape[2] + shape[2] / 2;
    const bool has_holes = check_between(rng, 0, 2) == 0, is_flat = check_between(rng, 0, 1);
    wide *in = wide_array(count), *out = wide_array(count);
    for (int64_t i = 0; i < count; i++) {
        const bool is_hole = has_holes && (i % points == 0 || i % points == middle);
        const long double re = (float)(check_uniform(rng) + (is_flat ? 8 : -0.5));
        in[i] = out[i] =
            is_hole ? 0 : __builtin_complex(re, (long double)(float)(check_uniform(rng) - 0.5));
    }
    out = fft_reference(out, &x.view, &x.view, &p.spec);
    const size largest = (size)check_between(rng, HUGE_VALUES, TINY_VALUES);
    long double factors[20] = {0};
    for (int64_t t = 0; t < shape[0]; t++) {
        factors[t] =
            factor_for((size)check_between(rng, ORDINARY, largest), p.single,
                       peak_of(in + t * points, points), peak_of(out + t * points, points));
        for (int64_t i = t * points; i < (t + 1) * points; i++)
            wide_write(dtype, check_element(&x.view, i), in[i] * factors[t]);
    }
    check_ok(om_fft(&x.view, &x.view, &p.spec));
    for (int64_t t = 0; t < shape[0]; t++) {
        long double energy = 0, error = 0;
        for (int64_t i = t * points; i < (t + 1) * points; i++) {
            energy += wide_squared(out[i]);
            error +=
                wide_squared(wide_read(dtype, check_element(&x.view, i)) / factors[t] - out[i]);
        }
        if (!(sqrtl(error / energy) <= 2 * fft_tolerance(dtype)))
            check_fail("transform %d of %s, scaled by %Lg: the relative error is %Lg", (int)t,
                       om_format_shape(3, shape).text, factors[t], sqrtl(error / energy));
    }
    free(in);
    free(out);
    check_tensor_free(&x);
}

static void test_in_place_at_both_ends_of_the_range(void **state) {
    (void)state;
    check_trials(200, in_place_trial);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_in_place_at_both_ends_of_the_range)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
