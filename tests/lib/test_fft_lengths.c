/* The error of each length, whichever method the planner chooses for it. */
#include <math.h>
#include <stdlib.h>

#include "core/tensor.h"
#include "fft_problem.h"

/* Line i holds the signal or its spectrum times (-2)^i, and times 1 + 2i in a complex transform. */
static void check_scaled_lines(const fft_problem *p, const wide *signal, const wide *spectrum) {
    const bool to_real = p->spec.kind == OM_FFT_HALF_TO_REAL;
    const wide factor = p->spec.kind == OM_FFT_COMPLEX ? 1 + 2 * I : 1;
    const int64_t lines = p->shape[0];
    om_tensor in = fft_describe(p, false), out = fft_describe(p, true);
    const int64_t in_size = (int64_t)om_dtype_size(in.dtype);
    const int64_t out_size = (int64_t)om_dtype_size(out.dtype);
    in.data = om_alloc((size_t)(om_tensor_elements(&in) * in_size));
    out.data = om_alloc((size_t)(om_tensor_elements(&out) * out_size));
    wide scale = factor;
    for (int64_t line = 0; line < lines; line++, scale *= -2)
        for (int64_t k = 0; k < in.shape[1]; k++)
            wide_write(in.dtype, (char *)in.data + (line * in.shape[1] + k) * in_size,
                       wide_product((to_real ? spectrum : signal)[k], scale));
    check_ok(om_fft(&out, &in, &p->spec));
    scale = factor;
    for (int64_t line = 0; line < lines; line++, scale *= -2) {
        long double size = 0, error = 0;
        for (int64_t k = 0; k < out.shape[1]; k++) {
            const wide expected = wide_product((to_real ? signal : spectrum)[k], scale);
            const char *at = (char *)out.data + (line * out.shape[1] + k) * out_size;
            size += wide_squared(expected);
            error += wide_squared(wide_read(out.dtype, at) - expected);
        }
        if (!(sqrtl(error / size) <= fft_tolerance(out.dtype)))
            check_fail("kind %d to %s %s: the relative error is %Lg", p->spec.kind,
                       om_dtype_name(out.dtype), om_format_shape(2, p->shape).text,
                       sqrtl(error / size));
    }
    om_free(in.data);
    om_free(out.data);
}

/* Each length is tested with each kind in both precisions, alone or in a batch. The instruction
 * sets take turns. A scaled-down run skips most of the longer lengths. */
static void test_every_length(void **state) {
    (void)state;
    static const om_fft_kind kinds[] = {OM_FFT_COMPLEX, OM_FFT_REAL_TO_HALF, OM_FFT_HALF_TO_REAL};
    check_rng rng = {2048};
    check_ok(om_set_num_threads(1));
    for (int64_t n = 1; n <= 2048; n += check_scale() < 1 ? 1 + n / 32 * (n / 32) : 1) {
        wide *signal = wide_array(n), *spectrum = wide_array(n);
        for (int64_t k = 0; k < n; k++)
            signal[k] = spectrum[k] = (float)(check_uniform(&rng) - 0.5);
        fft_reference_axis(spectrum, 1, n, 1, false);
        for (int turn = 0; turn < 6; turn++) {
            int isa = (int)check_between(&rng, 0, OM_ISA_COUNT - 1);
            while (om_set_isa((om_isa)isa) != OM_OK)
                isa--;
            const om_fft_kind kind = kinds[turn / 2];
            const fft_problem p = {
                .spec = {kind,
                         kind == OM_FFT_HALF_TO_REAL ? OM_FFT_INVERSE : OM_FFT_FORWARD,
                         0,
                         1,
                         {1},
                         0},
                .single = turn % 2,
                .rank = 2,
                .shape = {check_between(&rng, 0, 1) ? 1
                          : turn % 2                ? 8
                                                    : 4,
                          n}};
            check_scaled_lines(&p, signal, spectrum);
        }
        free(signal);
        free(spectrum);
    }
}

/* Most of these lengths use the direct DFT. */
static void short_trial(check_rng *rng) {
    static const int64_t primes[] = {5, 11, 17, 37, 67, 101};
    fft_problem p = fft_draw_problem(rng, 1);
    p.shape[0] = primes[check_between(rng, 0, 5)] * check_between(rng, 1, 3);
    fft_check_problem(rng, &p);
}

static void test_short_lines_with_no_matrix(void **state) {
    (void)state;
    check_trials(100, short_trial);
}

/* Four-step matrices with partial groups and prime sides, and Bluestein's algorithm, on threads. */
static void long_trial(check_rng *rng) {
    static const int64_t lengths[] = {4096,     14580,    61 * 239, 2 * 4093, 10007,
                                      17 * 401, 89 * 91,  3 * 6561, 37 * 74,  6 * 1151,
                                      65536,    2 * 3125, 289 * 46};
    fft_problem p = fft_draw_problem(rng, 1);
    p.shape[0] = lengths[check_between(rng, 0, sizeof lengths / sizeof *lengths - 1)];
    fft_check_problem(rng, &p);
}

static void test_long_lines(void **state) {
    (void)state;
    check_trials(12, long_trial);
}

static void test_large_prime(void **state) {
    (void)state;
    const int64_t n = check_scale() < 1 ? 5003 : 100003;
    for (int single = 0; single < 2; single++) {
        const fft_problem p = {
            .spec = {.axis_count = 1}, .single = single, .rank = 1, .shape = {n}};
        om_tensor x = fft_describe(&p, false);
        x.data = wide_array(n);
        wide_write(x.dtype, check_element(&x, 1), 1);
        check_ok(om_fft(&x, &x, &p.spec));
        for (int64_t k = 0; k < n; k++)
            assert_true(cabsl(wide_read(x.dtype, check_element(&x, k)) -
                              wide_half_turns(2 * k, n)) < (single ? 1e-5 : 1e-13));
        free(x.data);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_length),
        cmocka_unit_test(test_short_lines_with_no_matrix),
        cmocka_unit_test(test_long_lines),
        cmocka_unit_test(test_large_prime),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
