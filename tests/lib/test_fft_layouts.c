/* Transforms over any axes and strides, in and beyond the cache. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/method.h"
#include "core/tensor.h"
#include "cpu/caches.h"
#include "fft_problem.h"

static void small_trial(check_rng *rng) {
    fft_problem p = fft_draw_problem(rng, (int)check_between(rng, 1, 4));
    check_shape(rng, p.rank, 2000, p.shape);
    fft_check_problem(rng, &p);
}

static void test_small_tensors(void **state) {
    (void)state;
    check_trials(400, small_trial);
}

/* Dense complex rows and columns in cache, with partial groups, and ranges that threads may cut
 * anywhere. */
static void incache_trial(check_rng *rng) {
    fft_problem p = fft_draw_problem(rng, 3);
    p.spec.kind = OM_FFT_COMPLEX;
    p.in_layout = p.out_layout = CHECK_DENSE;
    p.shape[0] = check_between(rng, 1, 30);
    p.shape[1] = check_between(rng, 2, 40);
    p.shape[2] = check_between(rng, 2, 40);
    fft_check_problem(rng, &p);
}

static void test_dense_tensors_in_cache(void **state) {
    (void)state;
    check_trials(60, incache_trial);
}

/* Contiguous rows that have a head, a kernel of their own or Stockham's stages, and are taken
 * several at a time, in runs that the outer axis interrupts. */
static void rows_trial(check_rng *rng) {
    static const int64_t lengths[] = {32,  64,  96,  100,     128,     150,
                                      240, 256, 512, 16 * 22, 8 * 134, 1200};
    fft_problem p = fft_draw_problem(rng, 1);
    p.rank = 3;
    p.spec.axes[0] = 2;
    p.in_layout = p.out_layout = check_between(rng, 0, 3) ? CHECK_DENSE : CHECK_OUTPUT;
    p.shape[2] = lengths[check_between(rng, 0, sizeof lengths / sizeof *lengths - 1)];
    p.shape[1] = check_between(rng, 1, 3000 / p.shape[2]);
    p.shape[0] = check_between(rng, 1, 2);
    const bool has_stages = p.shape[2] <= 256 && check_between(rng, 0, 1);
    om_force_method(has_stages ? "stockham" : "four-step");
    fft_check_problem(rng, &p);
    om_force_method(NULL);
}

static void test_batches_of_rows(void **state) {
    (void)state;
    check_trials(60, rows_trial);
}

static void high_rank_trial(check_rng *rng) {
    fft_problem p = fft_draw_problem(rng, OM_MAX_RANK);
    for (int axis = 0; axis < p.rank; axis++)
        p.shape[axis] = 1;
    for (int grown = 0; grown < 8; grown++)
        p.shape[check_between(rng, 0, p.rank - 1)] = check_between(rng, 2, 3);
    fft_check_problem(rng, &p);
}

static void test_high_ranks(void **state) {
    (void)state;
    check_trials(6, high_rank_trial);
}

static void large_trial(check_rng *rng) {
    const fft_problem p = fft_draw_large_problem(rng);
    fft_check_problem(rng, &p);
}

static void test_large_tensors(void **state) {
    (void)state;
    check_trials(3, large_trial);
}

static void test_uncached_rows_with_gaps(void **state) {
    (void)state;
    enum { LENGTH = 18, STEP = 2 };
    const int64_t lines = om_cache_sizes()->last / 8 / (LENGTH * 8) + 3;
    float complex *memory = calloc((size_t)(lines * LENGTH * (STEP + 1)), sizeof *memory);
    assert_non_null(memory);
    om_tensor in = fft_matrix(memory + lines * LENGTH, OM_COMPLEX64, lines, LENGTH);
    const om_tensor out = fft_matrix(memory, OM_COMPLEX64, lines, LENGTH);
    in.strides[0] *= STEP;
    in.strides[1] *= STEP;
    for (int64_t line = 0; line < lines; line++)
        memory[(lines + line * STEP) * LENGTH] = (float)line;
    check_ok(om_fft(&out, &in, &(om_fft_spec){.axis_count = 1, .axes = {1}}));
    for (int64_t line = 0; line < lines; line++)
        for (int k = 0; k < LENGTH; k++)
            assert_true(memory[line * LENGTH + k] == (float)line);
    free(memory);
}

/* The transform of a vector along one axis. For a half spectrum it gives complex values whose real
 * parts are the signal, so that this transform too is linear over the complex numbers. */
static wide *transformed_factor(const fft_problem *p, int axis, const wide *factor, int64_t count) {
    const int64_t n = p->shape[axis];
    wide *result = wide_array(n);
    for (int64_t k = 0; k < count; k++)
        result[k] = factor[k] * (count < n && k && 2 * k < n ? 2 : 1);
    for (int i = 0; i < p->spec.axis_count; i++)
        if (p->spec.axes[i] == axis)
            fft_reference_axis(result, 1, n, 1, p->spec.direction == OM_FFT_INVERSE);
    return result;
}

/* The transform of an outer product of three vectors is the outer product of their transforms,
 * which makes a cheap reference. The vectors have few bits, so the input is exact. */
static void check_outer_product(check_rng *rng, const fft_problem *p) {
    om_tensor in = fft_describe(p, false), out = fft_describe(p, true);
    const size_t in_size = om_dtype_size(in.dtype), out_size = om_dtype_size(out.dtype);
    char *from = in.data = om_alloc((size_t)om_tensor_elements(&in) * in_size);
    char *to = out.data = om_alloc((size_t)om_tensor_elements(&out) * out_size);
    wide *factors[3], *spectra[3];
    for (int axis = 0; axis < 3; axis++) {
        factors[axis] = wide_array(in.shape[axis]);
        for (int64_t k = 0; k < in.shape[axis]; k++) {
            factors[axis][k] = 2 * check_between(rng, -30, 30) + 1;
            factors[axis][k] += in.dtype >= OM_COMPLEX64 ? I * check_between(rng, -60, 60) : 0;
        }
        spectra[axis] = transformed_factor(p, axis, factors[axis], in.shape[axis]);
    }
    for (int64_t row = 0; row < in.shape[0] * in.shape[1]; row++) {
        const wide outer =
            wide_product(factors[0][row / in.shape[1]], factors[1][row % in.shape[1]]);
        for (int64_t k = 0; k < in.shape[2]; k++, from += in_size)
            wide_write(in.dtype, from, wide_product(outer, factors[2][k]));
    }
    memset(to, 0xff, (size_t)om_tensor_elements(&out) * out_size);
    check_ok(om_fft(&out, &in, &p->spec));
    long double size = 0, error = 0;
    for (int64_t row = 0; row < out.shape[0] * out.shape[1]; row++) {
        const wide outer =
            wide_product(spectra[0][row / out.shape[1]], spectra[1][row % out.shape[1]]);
        for (int64_t k = 0; k < out.shape[2]; k++, to += out_size) {
            const wide value = wide_product(outer, spectra[2][k]);
            size += wide_squared(value);
            error += wide_squared(wide_read(out.dtype, to) -
                                  (out.dtype < OM_COMPLEX64 ? creall(value) : value));
        }
    }
    if (!(sqrtl(error / size) <= fft_tolerance(out.dtype)))
        check_fail("kind %d of %s: the relative error is %Lg", p->spec.kind,
                   om_format_shape(3, p->shape).text, sqrtl(error / size));
    for (int axis = 0; axis < 3; axis++) {
        free(factors[axis]);
        free(spectra[axis]);
    }
    om_free(in.data);
    om_free(out.data);
}

/* Tensors larger than a typical cache, which are prefetched, and streamed out with aligned and
 * unaligned rows. */
static void uncached_trial(check_rng *rng) {
    static const struct {
        om_fft_kind kind;
        bool single;
        int64_t shape[3];
        int axis_count, axes[3];
    } cases[] = {
        {OM_FFT_COMPLEX, true, {1, 1100, 1024}, 1, {1}},
        {OM_FFT_COMPLEX, false, {31, 90, 203}, 1, {1}},
        {OM_FFT_HALF_TO_REAL, true, {3, 714, 1001}, 1, {1}},
        {OM_FFT_HALF_TO_REAL, false, {1, 75, 14336}, 1, {1}},
        {OM_FFT_HALF_TO_REAL, false, {45, 100, 482}, 3, {0, 1, 2}},
        {OM_FFT_HALF_TO_REAL, false, {45, 250, 201}, 2, {0, 1}},
        {OM_FFT_REAL_TO_FULL, false, {1, 1000, 1071}, 2, {1, 2}},
        {OM_FFT_REAL_TO_FULL, true, {1, 1, 3 * 45927}, 1, {2}},
        {OM_FFT_COMPLEX, false, {1, 1, 513 * 511}, 1, {2}},
    };
    enum { CASES = sizeof cases / sizeof *cases };
    static unsigned turn; /* so that each case runs once on each instruction set */
    const unsigned i = turn++ % CASES;
    const bool inverse = check_between(rng, 0, 1);
    fft_problem p = {.spec = {.kind = cases[i].kind,
                              .direction = inverse ? OM_FFT_INVERSE : OM_FFT_FORWARD,
                              .norm = inverse ? OM_FFT_NORM_FORWARD : OM_FFT_NORM_BACKWARD,
                              .axis_count = cases[i].axis_count},
                     .single = cases[i].single,
                     .rank = 3};
    memcpy(p.shape, cases[i].shape, sizeof cases[i].shape);
    memcpy(p.spec.axes, cases[i].axes, sizeof cases[i].axes);
    check_outer_product(rng, &p);
}

static void test_tensors_beyond_the_cache(void **state) {
    (void)state;
    check_trials(9, uncached_trial);
}

static void spoiled_line_trial(check_rng *rng) {
    fft_problem p = fft_draw_problem(rng, 1);
    p.rank = 2;
    p.spec.axes[0] = 1;
    p.shape[0] = 33;
    p.shape[1] = check_between(rng, 2, 200);
    p.in_layout = CHECK_OUTPUT;
    check_tensor in = fft_new_side(rng, &p, false), out = fft_new_side(rng, &p, true);
    fft_fill(rng, &in.view);
    const int64_t spoiled = check_between(rng, 0, 32);
    wide_write(in.view.dtype, check_element(&in.view, spoiled * in.view.shape[1]), NAN);
    check_ok(om_fft(&out.view, &in.view, &p.spec));
    for (int64_t i = om_tensor_elements(&out.view) - 1; i >= 0; i--) {
        const bool is_nan =
            isnan(wide_squared(wide_read(out.view.dtype, check_element(&out.view, i))));
        if (is_nan != (i / out.view.shape[1] == spoiled))
            check_fail("element %ld is wrong after a NaN in line %ld", (long)i, (long)spoiled);
    }
    check_tensor_free(&in);
    check_tensor_free(&out);
}

static void test_a_nan_spoils_its_own_line_only(void **state) {
    (void)state;
    check_trials(30, spoiled_line_trial);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_small_tensors),
        cmocka_unit_test(test_dense_tensors_in_cache),
        cmocka_unit_test(test_batches_of_rows),
        cmocka_unit_test(test_high_ranks),
        cmocka_unit_test(test_large_tensors),
        cmocka_unit_test(test_uncached_rows_with_gaps),
        cmocka_unit_test(test_tensors_beyond_the_cache),
        cmocka_unit_test(test_a_nan_spoils_its_own_line_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
