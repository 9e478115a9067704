/* What <opmark/fft.h> promises, and what it refuses. */
#include <math.h>
#include <string.h>

#include "fft_problem.h"

static void test_half_to_real_leaves_its_input(void **state) {
    (void)state;
    double complex ones[12];
    double image[16];
    for (int i = 0; i < 12; i++)
        ones[i] = 1;
    const om_tensor in = fft_matrix(ones, OM_COMPLEX128, 4, 3);
    const om_tensor out = fft_matrix(image, OM_FLOAT64, 4, 4);
    check_ok(
        om_fft(&out, &in, &(om_fft_spec){OM_FFT_HALF_TO_REAL, OM_FFT_INVERSE, 0, 2, {0, 1}, 0}));
    for (int i = 0; i < 16; i++)
        assert_true(image[i] == (i == 0) && ones[i % 12] == 1);
}

static void test_empty_batches_and_empty_transforms(void **state) {
    (void)state;
    const om_fft_spec halve = {.kind = OM_FFT_REAL_TO_HALF, .axis_count = 1, .axes = {-1}};
    om_tensor in = fft_matrix(NULL, OM_FLOAT32, 0, 10), out = fft_matrix(NULL, OM_COMPLEX64, 0, 6);
    check_ok(om_fft(&out, &in, &halve));
    out = fft_matrix(NULL, OM_COMPLEX64, 3, 0);
    check_error(om_fft(&out, &out, &(om_fft_spec){.axis_count = 1, .axes = {-1}}), OM_ERROR_SHAPE,
                "axis 1 is empty");
    out.rank = 0;
    check_error(om_fft(&out, &out, &(om_fft_spec){.axis_count = 1}), OM_ERROR_ARGUMENT, "rank 0");
}

static void test_the_usual_directions_undo_each_other(void **state) {
    (void)state;
    float signal[] = {2, -1, 4, 0}, bins[6], back[4];
    const om_tensor in = fft_matrix(signal, OM_FLOAT32, 1, 4),
                    out = fft_matrix(back, OM_FLOAT32, 1, 4);
    const om_tensor half = fft_matrix(bins, OM_COMPLEX64, 1, 3);
    om_fft_spec spec = {.kind = OM_FFT_REAL_TO_HALF, .axis_count = 1, .axes = {1}};
    check_ok(om_fft(&half, &in, &spec));
    assert_true(bins[2] == -2 && bins[3] == 1);
    spec.kind = OM_FFT_HALF_TO_REAL;
    check_ok(om_fft(&out, &half, &spec));
    for (int k = 0; k < 4; k++)
        assert_true(fabsf(back[k] - signal[k]) < 1e-6F);
}

static void test_bad_arguments(void **state) {
    (void)state;
    float memory[64] = {0};
    const om_tensor in = fft_matrix(memory, OM_COMPLEX64, 2, 3);
    om_tensor out = fft_matrix(memory + 32, OM_COMPLEX64, 2, 3);
    const om_fft_spec rows = {.axis_count = 1, .axes = {1}};
    check_error(om_fft(&out, &in, NULL), OM_ERROR_ARGUMENT, "spec is null");
    check_error(om_fft(&out, NULL, &rows), OM_ERROR_ARGUMENT, "in is null");
    check_error(om_fft_plan_create(NULL, &out, &in, &rows), OM_ERROR_ARGUMENT, "plan is null");
    check_error(om_fft(&out, &in, &(om_fft_spec){.axis_count = 1, .max_threads = -1}),
                OM_ERROR_ARGUMENT, "max_threads");
    check_error(om_fft(&out, &in, &(om_fft_spec){0}), OM_ERROR_ARGUMENT, "0 axes");
    check_error(om_fft(&out, &in, &(om_fft_spec){.axis_count = 33}), OM_ERROR_ARGUMENT, "33 axes");
    check_error(om_fft(&out, &in, &(om_fft_spec){.axis_count = 1, .axes = {2}}), OM_ERROR_ARGUMENT,
                "axis 2");
    check_error(om_fft(&out, &in, &(om_fft_spec){.axis_count = 2, .axes = {1, -1}}),
                OM_ERROR_ARGUMENT, "axis 1 is listed twice");
    check_error(om_fft(&out, &in, &(om_fft_spec){.norm = (om_fft_norm)3, .axis_count = 1}),
                OM_ERROR_ARGUMENT, "unknown");
    om_fft_spec halve = {.kind = OM_FFT_REAL_TO_HALF, .axis_count = 1, .axes = {1}};
    check_error(om_fft(&out, &in, &halve), OM_ERROR_DTYPE, "float32 or float64");
    const om_tensor reals = fft_matrix(memory, OM_FLOAT32, 2, 3);
    check_error(om_fft(&out, &reals, &halve), OM_ERROR_SHAPE, "(2, 2)");
    halve.kind = OM_FFT_HALF_TO_REAL;
    check_error(om_fft(&reals, &out, &halve), OM_ERROR_SHAPE, "in has shape");
    halve.kind = OM_FFT_REAL_TO_FULL;
    check_error(om_fft(&in, &reals, &halve), OM_ERROR_OVERLAP, "overlaps");
    out.dtype = OM_COMPLEX128;
    check_error(om_fft(&out, &in, &rows), OM_ERROR_DTYPE, "must hold complex64");
    out = in;
    out.strides[0] = 1;
    out.strides[1] = 2;
    check_error(om_fft(&out, &in, &rows), OM_ERROR_OVERLAP, "overlaps");
    out.strides[0] = 0;
    check_error(om_fft(&out, &in, &rows), OM_ERROR_OVERLAP, "itself");
    out = fft_matrix(NULL, OM_COMPLEX64, 1, (int64_t)1 << 55);
    om_fft_plan *plan;
    check_error(om_fft_plan_create(&plan, &out, &out, &rows), OM_ERROR_MEMORY, "length");
    assert_null(plan);
    out.shape[1] = INT64_MAX;
    check_error(om_fft_plan_create(&plan, &out, &out, &rows), OM_ERROR_SHAPE, "addressed");
}

/* om_fft keeps the plan of a short line at hand. Each call differs from the one before it in one
 * respect, and must give the bits of a plan that was made for it. */
static void test_a_short_line_does_not_reuse_another_plan(void **state) {
    (void)state;
    double signal[200], got[200], expected[200];
    for (int i = 0; i < 200; i++)
        signal[i] = 1 + i * i % 17;
    om_isa isa;
    check_ok(om_get_isa(&isa));
    for (int change = 0; change < 8; change++) {
        for (int changed = 0; changed < 2; changed++) {
            const int own = changed ? change : -1;
            const om_dtype dtype = own == 0 ? OM_COMPLEX64 : OM_COMPLEX128;
            om_tensor in = fft_matrix(signal, dtype, 1, own == 1 ? 40 : 48), out = in;
            out.data = memset(got, 0, sizeof got);
            in.strides[1] += own == 2;
            out.strides[1] += own == 3;
            const om_fft_spec spec = {.direction = own == 4 ? OM_FFT_INVERSE : OM_FFT_USUAL,
                                      .norm = own == 5 ? OM_FFT_NORM_ORTHO : OM_FFT_NORM_BACKWARD,
                                      .axis_count = 1,
                                      .axes = {own != 6}};
            check_ok(om_set_isa(own == 7 ? OM_ISA_BASELINE : isa));
            check_ok(om_fft(&out, &in, &spec));
            om_fft_plan *plan;
            check_ok(om_fft_plan_create(&plan, &out, &in, &spec));
            check_ok(om_fft_plan_run(plan, memset(expected, 0, sizeof expected), signal));
            om_fft_plan_destroy(plan);
            assert_memory_equal(got, expected, sizeof got);
        }
    }
    check_ok(om_set_isa(isa));
    const om_fft_spec rows = {.axis_count = 1, .axes = {1}};
    const om_tensor in = fft_matrix(signal, OM_COMPLEX128, 1, 48);
    om_tensor out = fft_matrix(got, OM_COMPLEX128, 1, 48);
    check_ok(om_fft(&out, &in, &rows));
    out.data = signal + 2;
    check_error(om_fft(&out, &in, &rows), OM_ERROR_OVERLAP, "overlaps");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_half_to_real_leaves_its_input),
        cmocka_unit_test(test_empty_batches_and_empty_transforms),
        cmocka_unit_test(test_the_usual_directions_undo_each_other),
        cmocka_unit_test(test_bad_arguments),
        cmocka_unit_test(test_a_short_line_does_not_reuse_another_plan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
