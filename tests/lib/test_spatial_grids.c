/* The grid generators and their gradients, against a plain reference. */
#include "spatial_support.h"

static void check_affine(check_rng *rng, const int64_t shape[4]) {
    const om_dtype dtype = draw_dtype(rng);
    const bool align = check_between(rng, 0, 1);
    const int64_t theta_shape[] = {shape[0], 2, 3};
    check_tensor theta = check_tensor_new(rng, dtype, 3, theta_shape, CHECK_INPUT);
    check_tensor grad_theta = check_tensor_new(rng, dtype, 3, theta_shape, CHECK_OUTPUT);
    check_tensor grid = new_grid(rng, dtype, shape, CHECK_OUTPUT);
    fill_uniform(rng, &theta);
    check_ok(om_affine_grid(&theta.view, &grid.view, align));

    const int threads = use_one_thread();
    check_ok(om_affine_grid_backward(&grid.view, &grad_theta.view, align));
    const snapshot serial = take_snapshot(&grad_theta);
    check_ok(om_set_num_threads(threads));
    check_ok(om_affine_grid_backward(&grid.view, &grad_theta.view, align));
    expect_snapshot(serial, &grad_theta, "grad_theta");

    for (int64_t row = 0; row < 2 * shape[0]; row++) {
        const int64_t n = row / 2, r = row % 2, points = shape[1] * shape[2];
        long double sums[3] = {0};
        for (int64_t point = 0; point < points; point++) {
            const int64_t i = point / shape[2], j = point % shape[2];
            const double base[] = {centre(j, shape[2], align), centre(i, shape[1], align), 1};
            const double got = at(&grid.view, n, i, j, r);
            double expected = 0;
            for (int k = 0; k < 3; k++) {
                expected += at(&theta.view, n, r, k, 0) * base[k];
                sums[k] += got * base[k];
            }
            expect_near("the grid", got, expected, 8 * epsilon(dtype));
        }
        for (int k = 0; k < 3; k++)
            expect_near("grad_theta", at(&grad_theta.view, n, r, k, 0), (double)sums[k],
                        512 * epsilon(dtype) * (double)points);
    }
    check_tensor_free(&theta);
    check_tensor_free(&grad_theta);
    check_tensor_free(&grid);
}

static void check_warp(check_rng *rng, const int64_t shape[4]) {
    const om_dtype dtype = draw_dtype(rng);
    const bool align = check_between(rng, 0, 1) && shape[1] != 1 && shape[2] != 1;
    const int64_t flow_shape[] = {shape[0], 2, shape[1], shape[2]};
    check_tensor flow = new_images(rng, dtype, flow_shape, CHECK_INPUT);
    check_tensor grad_flow = new_images(rng, dtype, flow_shape, CHECK_OUTPUT);
    check_tensor grid = new_grid(rng, dtype, shape, CHECK_OUTPUT);
    fill_uniform(rng, &flow);
    check_ok(om_warp_grid(&flow.view, &grid.view, align));
    check_ok(om_warp_grid_backward(&grid.view, &grad_flow.view, align));
    FOR_EACH_INDEX(shape, n, i, j, r) {
        const int64_t length = shape[2 - r];
        const double pixel = pixel_size(length, align), got = at(&grid.view, n, i, j, r);
        expect_near("the grid", got,
                    centre(r ? i : j, length, align) + at(&flow.view, n, r, i, j) * pixel,
                    8 * epsilon(dtype));
        expect_near("grad_flow", at(&grad_flow.view, n, r, i, j), got * pixel,
                    8 * epsilon(dtype) * pixel);
    }
    check_tensor_free(&flow);
    check_tensor_free(&grad_flow);
    check_tensor_free(&grid);
}

static void grid_trial(check_rng *rng) {
    int64_t shape[4] = {[3] = 2};
    check_shape(rng, 3, check_between(rng, 0, 15) ? 3000 : 150000, shape);
    if (check_between(rng, 0, 30) == 0)
        shape[check_between(rng, 0, 2)] = 0;
    check_affine(rng, shape);
    check_warp(rng, shape);
}

static void grids_match_the_reference(void **state) {
    (void)state;
    check_trials(150, grid_trial);
}

/* With tiny caches, small tensors are streamed. */
static void small_caches_change_nothing(void **state) {
    (void)state;
    const om_caches actual = check_use_caches(TINY_CACHES);
    check_trials(60, grid_trial);
    check_use_caches(actual);
}

static void streamed_trial(check_rng *rng) {
    int64_t shape[4] = {[3] = 2};
    check_shape(rng, 3, 3000, shape);
    om_force_method("streamed");
    check_warp(rng, shape);
    assert_string_equal(om_last_method(), "grid-map+streamed");
}

static void streaming_can_be_forced(void **state) {
    (void)state;
    check_trials(40, streamed_trial);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(grids_match_the_reference),
        cmocka_unit_test(small_caches_change_nothing),
        cmocka_unit_test_teardown(streaming_can_be_forced, stop_forcing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
