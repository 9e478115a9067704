/* Bilinear sampling and its gradients, against a plain reference. */
#include "spatial_support.h"

/* Where a coordinate falls: the pixel before it, the fraction of the way to the next pixel, and the
 * derivative of that fraction. */
typedef struct location {
    int64_t before;
    double fraction, slope;
} location;

static location locate(double coordinate, int64_t length, om_padding padding, bool align) {
    const double last = (double)(length - 1);
    double slope = (align ? last : last + 1) / 2;
    while (padding == OM_PADDING_REFLECTION && fabs(coordinate) > 1) {
        coordinate = copysign(2, coordinate) - coordinate;
        slope = -slope;
    }
    double position = coordinate * fabs(slope) + last / 2;
    if (isnan(position))
        return (location){-2, 0, 0};
    if (padding != OM_PADDING_ZEROS && (position <= 0 || position >= last)) {
        position = position <= 0 ? 0 : last;
        slope = 0;
    }
    return (location){(int64_t)floor(position), position - floor(position), slope};
}

typedef struct sampling {
    om_padding padding;
    bool align;
    check_tensor x, grid, out, grad_out, grad_x, grad_grid;
} sampling;

/* Checks one point's samples and grad_grid. Adds its shares to the expected grad_x, and to the
 * bound on that sum's error. */
static void check_point(const sampling *call, int64_t n, int64_t i, int64_t j,
                        double (*shares)[2]) {
    const om_tensor *x = &call->x.view, *grid = &call->grid.view;
    const int64_t channels = x->shape[1], height = x->shape[2], width = x->shape[3];
    const location across = locate(at(grid, n, i, j, 0), width, call->padding, call->align);
    const location down = locate(at(grid, n, i, j, 1), height, call->padding, call->align);
    double sums[2] = {0};
    for (int64_t c = 0; c < channels; c++) {
        const double grad = at(&call->grad_out.view, n, c, i, j);
        double sample = 0;
        for (int corner = 0; corner < 4; corner++) {
            const int p = corner / 2, q = corner % 2;
            const int64_t row = down.before + p, column = across.before + q;
            if (row < 0 || row >= height || column < 0 || column >= width)
                continue;
            const double value = at(x, n, c, row, column);
            const double wy = p ? down.fraction : 1 - down.fraction;
            const double wx = q ? across.fraction : 1 - across.fraction;
            double *share = shares[((n * channels + c) * height + row) * width + column];
            sample += value * wx * wy;
            sums[0] += grad * value * wy * (q ? 1 : -1);
            sums[1] += grad * value * wx * (p ? 1 : -1);
            share[0] += grad * wx * wy;
            share[1] += 2 * epsilon(x->dtype) * (fabs(share[0]) + fabs(grad));
        }
        expect_near("out", at(&call->out.view, n, c, i, j), sample, 4 * epsilon(x->dtype));
    }
    const double slopes[] = {across.slope, down.slope};
    for (int r = 0; r < 2; r++)
        expect_near("grad_grid", at(&call->grad_grid.view, n, i, j, r), sums[r] * slopes[r],
                    16 * epsilon(x->dtype) * (double)channels * fabs(slopes[r]));
}

static void check_results(const sampling *call) {
    const om_tensor *grad_x = &call->grad_x.view;
    const int64_t *sides = call->grid.view.shape;
    double(*shares)[2] = calloc((size_t)om_tensor_elements(grad_x) + 1, sizeof *shares);
    assert_non_null(shares);
    for (int64_t point = 0; point < sides[0] * sides[1] * sides[2]; point++)
        check_point(call, point / sides[2] / sides[1], point / sides[2] % sides[1],
                    point % sides[2], shares);
    double(*share)[2] = shares;
    FOR_EACH_INDEX(grad_x->shape, n, c, i, j) {
        /* Sums in another order pass through other values: allow for those too. */
        expect_near("grad_x", at(grad_x, n, c, i, j), (*share)[0], 8 * (*share)[1]);
        share++;
    }
    free(shares);
}

/* Multiples of 1/256 map to pixels without rounding, so the reference is on the same side of every
 * step in the gradient, and many points fall exactly on pixels and edges. */
static void fill_grid(check_rng *rng, const om_tensor *grid) {
    const int64_t style = check_between(rng, 0, 3);
    const double turn = (check_uniform(rng) - 0.5) / 4, zoom = 0.3 + check_uniform(rng);
    FOR_EACH_INDEX(grid->shape, n, i, j, r) {
        const double x = centre(j, grid->shape[2], true), y = centre(i, grid->shape[1], true);
        const double smooth = zoom * (r ? y + turn * x : x - turn * y);
        const double value =
            style < 2 ? smooth : (2 * check_uniform(rng) - 1) * (style == 2 ? 1.2 : 6);
        check_write(grid->dtype, element(grid, n, i, j, r),
                    check_between(rng, 0, 199) ? round(value * 256) / 256 : NAN);
    }
}

static void spoil_one_element(check_rng *rng, const om_tensor *tensor) {
    const int64_t elements = om_tensor_elements(tensor);
    if (elements && check_between(rng, 0, 3) == 0)
        check_write(tensor->dtype, check_element(tensor, check_between(rng, 0, elements - 1)), NAN);
}

static void run_backward(const sampling *call, bool together) {
    const om_tensor *grad_out = &call->grad_out.view, *x = &call->x.view, *grid = &call->grid.view;
    const om_tensor *grad_grid = &call->grad_grid.view;
    check_ok(om_bilinear_sample_backward(grad_out, x, grid, &call->grad_x.view,
                                         together ? grad_grid : NULL, call->padding, call->align));
    if (!together)
        check_ok(om_bilinear_sample_backward(grad_out, x, grid, NULL, grad_grid, call->padding,
                                             call->align));
}

static void run_sampling(const sampling *call, bool together) {
    run_backward(call, together);
    check_ok(om_bilinear_sample(&call->x.view, &call->grid.view, &call->out.view, call->padding,
                                call->align));
}

static void check_sampling(check_rng *rng, const int64_t shape[4], const int64_t sides[2],
                           images_fn *make_images) {
    const om_dtype dtype = draw_dtype(rng);
    const int64_t grid_shape[] = {shape[0], sides[0], sides[1], 2};
    const int64_t out_shape[] = {shape[0], shape[1], sides[0], sides[1]};
    sampling call;
    call.padding = check_between(rng, OM_PADDING_ZEROS, OM_PADDING_REFLECTION);
    call.align = check_between(rng, 0, 1);
    /* Half the time grad_x gets the layout of x, so that one pass can compute both gradients. */
    check_rng same_layout = {check_between(rng, 0, 1) ? rng->state : check_bits(rng) + 1};
    call.x = make_images(rng, dtype, shape, CHECK_INPUT);
    call.grid = new_grid(rng, dtype, grid_shape, CHECK_INPUT);
    call.out = make_images(rng, dtype, out_shape, CHECK_OUTPUT);
    call.grad_out = make_images(rng, dtype, out_shape, CHECK_INPUT);
    call.grad_x = make_images(&same_layout, dtype, shape, CHECK_OUTPUT);
    call.grad_grid = new_grid(rng, dtype, grid_shape, CHECK_OUTPUT);
    fill_uniform(rng, &call.x);
    fill_uniform(rng, &call.grad_out);
    fill_grid(rng, &call.grid.view);
    spoil_one_element(rng, &call.x.view);
    spoil_one_element(rng, &call.grad_out.view);
    check_tensor_protect(&call.x);
    check_tensor_protect(&call.grid);
    check_tensor_protect(&call.grad_out);

    const bool together = check_between(rng, 0, 3);
    const int threads = use_one_thread();
    /* Tiny caches leave no room for packing, which must not change any bit either. A forced method
     * must have its room. */
    const om_caches caches =
        check_use_caches(om_any_method_forced() ? *om_cache_sizes() : TINY_CACHES);
    run_sampling(&call, together);
    const snapshot serial_out = take_snapshot(&call.out);
    const snapshot serial_x = take_snapshot(&call.grad_x);
    const snapshot serial_grid = take_snapshot(&call.grad_grid);
    check_use_caches(caches);
    check_ok(om_set_num_threads(threads));
    run_sampling(&call, together);
    check_results(&call);
    expect_snapshot(serial_out, &call.out, "out");
    expect_snapshot(serial_x, &call.grad_x, "grad_x");
    expect_snapshot(serial_grid, &call.grad_grid, "grad_grid");

    check_tensor *tensors[] = {&call.x,        &call.grid,   &call.out,
                               &call.grad_out, &call.grad_x, &call.grad_grid};
    for (int k = 0; k < 6; k++)
        check_tensor_free(tensors[k]);
}

static void sampling_trial(check_rng *rng) {
    const bool large = check_between(rng, 0, 9) == 0;
    const int64_t channels = check_between(rng, 0, check_between(rng, 0, 1) ? 5 : 80);
    int64_t shape[4] = {check_between(rng, 1, large ? 2 : 4), channels}, sides[2];
    check_shape(rng, 2, large ? 200000 / (channels + 4) : 500, shape + 2);
    check_shape(rng, 2, 700, sides);
    if (large) {
        sides[1] = check_between(rng, 30, 100);
        sides[0] = 50000 / (channels + 1) / sides[1];
    }
    if (check_between(rng, 0, 40) == 0)
        sides[check_between(rng, 0, 1)] = 0;
    /* Beyond this, a position no longer has room for the grid's eight bits of fraction. */
    for (int axis = 2; axis < 4; axis++)
        shape[axis] = shape[axis] < 2000 ? shape[axis] : 2000;
    check_sampling(rng, shape, sides, new_images);
}

static void sampling_matches_the_reference(void **state) {
    (void)state;
    check_trials(200, sampling_trial);
}

/* Dense planes with a point for most pixels are packed, and scattered points are compacted. */
static void dense_trial(check_rng *rng) {
    const bool large = check_between(rng, 0, 7) == 0;
    const int64_t channels = check_between(rng, 2, check_between(rng, 0, 2) ? 4 : 21);
    const int64_t longest = large ? 450 / (channels + 2) : 30;
    const int64_t sides[] = {check_between(rng, 16, 16 + longest) + (large ? longest : 0),
                             check_between(rng, 16, 16 + longest)};
    const int64_t shape[] = {large ? 1 : check_between(rng, 1, 3), channels,
                             check_between(rng, 2, 2 * sides[0]), check_between(rng, 2, sides[1])};
    check_sampling(rng, shape, sides, new_planes);
}

static void dense_planes_match_the_reference(void **state) {
    (void)state;
    /* A small L2 cache, so that even small images are tested for scattered points. */
    const om_caches actual = check_use_caches((om_caches){1 << 10, 1 << 12, 1 << 25});
    check_trials(60, dense_trial);
    check_use_caches(actual);
}

/* With tiny caches, small tensors take the paths of huge ones: channel blocks and streaming. */
static void small_caches_change_nothing(void **state) {
    (void)state;
    const om_caches actual = check_use_caches(TINY_CACHES);
    check_trials(80, sampling_trial);
    check_use_caches(actual);
}

static void check_method(check_rng *rng, const char *method, int64_t fewest_channels,
                         images_fn *make_images) {
    int64_t shape[4] = {check_between(rng, 1, 3)}, sides[2];
    shape[1] = check_between(rng, fewest_channels, check_between(rng, 0, 1) ? 4 : 20);
    for (int k = 0; k < 2; k++) {
        shape[2 + k] = check_between(rng, 2, 30);
        sides[k] = check_between(rng, 2, 30);
    }
    om_force_method(method);
    check_sampling(rng, shape, sides, make_images);
    assert_string_equal(om_last_method(), method);
}

/* These include shapes for which the plan would choose another method. */
static void forced_trial(check_rng *rng) {
    check_use_caches((om_caches){1 << 15, 1 << 19, 1 << 25});
    check_method(rng, "planes", 1, new_images);
    check_method(rng, "packed-planes", 1, new_planes);
    check_method(rng, "pixels", 2, new_channels_last);
}

static void forced_methods_match_the_reference(void **state) {
    (void)state;
    check_trials(40, forced_trial);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sampling_matches_the_reference),
        cmocka_unit_test(dense_planes_match_the_reference),
        cmocka_unit_test(small_caches_change_nothing),
        cmocka_unit_test_teardown(forced_methods_match_the_reference, stop_forcing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
