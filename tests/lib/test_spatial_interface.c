/* The names of the spatial operators' methods, and their errors. */
#include "spatial_support.h"

static om_tensor dense(void *data, om_dtype dtype, int64_t a, int64_t b, int64_t c, int64_t d) {
    om_tensor tensor;
    check_ok(om_tensor_init(&tensor, data, dtype, 4, (int64_t[]){a, b, c, d}, NULL));
    return tensor;
}

static void calls_name_their_methods(void **state) {
    (void)state;
    static float memory[5][8 * 2 * 2];
    om_tensor x = dense(memory[0], OM_FLOAT32, 1, 8, 2, 2);
    const om_tensor grid = dense(memory[1], OM_FLOAT32, 1, 2, 2, 2);
    const om_tensor out = dense(memory[2], OM_FLOAT32, 1, 8, 2, 2);
    const om_tensor grad_x = dense(memory[3], OM_FLOAT32, 1, 8, 2, 2);
    const om_tensor grad_grid = dense(memory[4], OM_FLOAT32, 1, 2, 2, 2);
    check_ok(om_bilinear_sample(&x, &grid, &out, 0, true));
    assert_string_equal(om_last_method(), "planes");
    check_ok(om_tensor_init(&x, memory[0], OM_FLOAT32, 4, out.shape, (int64_t[]){32, 1, 16, 8}));
    check_ok(om_bilinear_sample_backward(&out, &x, &grid, &grad_x, &grad_grid, 0, true));
    assert_string_equal(om_last_method(), "pixels+planes");
    check_ok(om_bilinear_sample(&x, &grid, &out, 0, true));
    assert_string_equal(om_last_method(), "interleaved");
    om_force_method("packed-planes");
    check_error(om_bilinear_sample(&x, &grid, &out, 0, true), OM_ERROR_ARGUMENT,
                "it would use 'interleaved'");
}

static void bad_arguments_are_named(void **state) {
    (void)state;
    double memory[3][16] = {0};
    const om_tensor x = dense(memory[0], OM_FLOAT32, 1, 2, 2, 2);
    const om_tensor grid = dense(memory[1], OM_FLOAT32, 1, 2, 2, 2);
    const om_tensor out = dense(memory[2], OM_FLOAT32, 1, 2, 2, 2);
    check_error(om_bilinear_sample(NULL, &grid, &out, 0, true), OM_ERROR_ARGUMENT, "x is null");
    check_error(om_bilinear_sample(&x, &grid, &out, 3, true), OM_ERROR_ARGUMENT, "padding 3");
    check_error(om_bilinear_sample(&x, &grid, &x, 0, true), OM_ERROR_OVERLAP, "out overlaps x");
    check_error(om_bilinear_sample_backward(&x, &x, &grid, &out, &out, 0, true), OM_ERROR_OVERLAP,
                "grad_grid overlaps grad_x");
    check_error(om_affine_grid(&x, &grid, true), OM_ERROR_SHAPE, "(N, 2, 3)");

    om_tensor bad = dense(memory[1], OM_FLOAT64, 1, 2, 2, 2);
    check_error(om_bilinear_sample(&x, &bad, &out, 0, true), OM_ERROR_DTYPE, "grid is float64");
    bad = dense(memory[1], OM_INT32, 1, 2, 2, 2);
    check_error(om_warp_grid(&bad, &out, true), OM_ERROR_DTYPE, "flow is int32");
    bad = dense(memory[1], OM_FLOAT32, 2, 2, 2, 2);
    check_error(om_bilinear_sample(&x, &bad, &out, 0, true), OM_ERROR_SHAPE, "grid has shape");
    check_error(om_bilinear_sample_backward(&out, &x, &x, &bad, NULL, 0, true), OM_ERROR_SHAPE,
                "grad_x has shape");
    check_error(om_warp_grid(&x, &bad, true), OM_ERROR_SHAPE, "grid has shape");
    bad = dense(memory[0], OM_FLOAT32, 1, 2, 0, 2);
    check_error(om_bilinear_sample(&bad, &grid, &out, 0, true), OM_ERROR_SHAPE, "one pixel");
    const om_tensor flow = dense(memory[0], OM_FLOAT32, 1, 2, 1, 2);
    bad = dense(memory[1], OM_FLOAT32, 1, 1, 2, 2);
    check_error(om_warp_grid(&flow, &bad, true), OM_ERROR_SHAPE, "no side may be 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(calls_name_their_methods, stop_forcing),
        cmocka_unit_test(bad_arguments_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
