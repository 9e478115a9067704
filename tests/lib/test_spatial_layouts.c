/* The samples have the same bits in every layout, and so by every method. The reference is the
 * sampler itself on an output with gaps, which takes the general path that test_spatial_sample.c
 * checks. */
#include "spatial_support.h"

static void put(const om_tensor *tensor, int64_t a, int64_t b, int64_t c, int64_t d, double value) {
    check_write(tensor->dtype, element(tensor, a, b, c, d), value);
}

/* Smooth or scattered points that often cross the edges, with a few on pixels or not finite. */
static void fill_points(check_rng *rng, const om_tensor *grid) {
    static const double special[] = {-1, 1, 0, -0.0, 3, 1e30, -1e-30, NAN, INFINITY, -INFINITY};
    const bool smooth = check_between(rng, 0, 1);
    const double zoom = 0.5 + check_uniform(rng), turn = check_uniform(rng) - 0.5;
    FOR_EACH_INDEX(grid->shape, n, i, j, r) {
        const double x = centre(j, grid->shape[2], true), y = centre(i, grid->shape[1], true);
        const double value = !smooth ? 2 * check_uniform(rng) - 1 : r ? y + turn * x : x - turn * y;
        const uint64_t pick = check_bits(rng) % 200;
        put(grid, n, i, j, r, pick < 10 ? special[pick] : zoom * value);
    }
}

/* Channels-last, with a spare channel after each pixel. */
static check_tensor new_padded_pixels(check_rng *rng, om_dtype dtype, const int64_t *shape,
                                      check_layout layout) {
    check_tensor tensor = new_channels_last(
        rng, dtype, (int64_t[]){shape[0], shape[1] + 1, shape[2], shape[3]}, layout);
    tensor.view.shape[1]--;
    return tensor;
}

static check_tensor new_any(check_rng *rng, om_dtype dtype, const int64_t *shape,
                            check_layout layout) {
    static images_fn *const makers[] = {new_channels_last, new_channels_last, new_channels_last,
                                        new_planes,        new_padded_pixels, new_images};
    return makers[check_between(rng, 0, 5)](rng, dtype, shape, layout);
}

static void expect_same_bits(const om_tensor *got, const om_tensor *expected) {
    FOR_EACH_INDEX(got->shape, n, c, i, j) {
        const double a = at(got, n, c, i, j), b = at(expected, n, c, i, j);
        if (isnan(b) ? !isnan(a) : a != b || !signbit(a) != !signbit(b))
            check_fail("%s gave %a, not %a, in channel %ld of %ld", om_last_method(), a, b, (long)c,
                       (long)got->shape[1]);
    }
}

static void layout_trial(check_rng *rng) {
    const om_dtype dtype = check_between(rng, 0, 2) ? OM_FLOAT32 : OM_FLOAT64;
    const int64_t images = check_between(rng, 1, 2);
    const int64_t channels = check_between(rng, 1, check_between(rng, 0, 3) ? 4 : 26);
    const int64_t shape[] = {images, channels, check_between(rng, 2, 20),
                             check_between(rng, 2, 20)};
    const int64_t height = check_between(rng, 1, 20), width = check_between(rng, 1, 40);
    const om_padding padding = check_between(rng, OM_PADDING_ZEROS, OM_PADDING_REFLECTION);
    const bool align = check_between(rng, 0, 1);
    check_tensor x = new_any(rng, dtype, shape, CHECK_INPUT);
    check_tensor grid = new_grid(rng, dtype, (int64_t[]){images, height, width, 2}, CHECK_INPUT);
    check_tensor out =
        new_any(rng, dtype, (int64_t[]){images, channels, height, width}, CHECK_OUTPUT);
    check_tensor stepped =
        new_planes(rng, dtype, (int64_t[]){images, channels, height, 2 * width}, CHECK_OUTPUT);
    stepped.view.shape[3] = width;
    stepped.view.strides[3] = 2;
    fill_uniform(rng, &x);
    if (check_between(rng, 0, 3) == 0)
        put(&x.view, 0, check_between(rng, 0, channels - 1), check_between(rng, 0, 1),
            check_between(rng, 0, shape[3] - 1), check_between(rng, 0, 1) ? NAN : INFINITY);
    fill_points(rng, &grid.view);
    om_tensor source = x.view;
    if (check_between(rng, 0, 3) == 0)
        source.strides[check_between(rng, 0, 3)] = 0; /* a broadcast axis */

    om_force_method("planes");
    check_ok(om_bilinear_sample(&source, &grid.view, &stepped.view, padding, align));
    om_force_method(forced_name);
    if (check_ran(om_bilinear_sample(&source, &grid.view, &out.view, padding, align)))
        expect_same_bits(&out.view, &stepped.view);
    check_tensor *const tensors[] = {&x, &grid, &out, &stepped};
    for (int k = 0; k < 4; k++)
        check_tensor_free(tensors[k]);
}

static void layouts_give_the_same_bits(void **state) {
    (void)state;
    check_trials(500, layout_trial);
}

/* With tiny caches, small images are prefetched and their samples streamed. */
static void small_caches_change_nothing(void **state) {
    (void)state;
    const om_caches actual = check_use_caches(TINY_CACHES);
    check_trials(200, layout_trial);
    check_use_caches(actual);
}

static void forced_methods_give_the_same_bits(void **state) {
    (void)state;
    check_forced("interleaved", 0.3, 100, layout_trial);
    check_forced("streamed", 0.1, 200, layout_trial);
    check_forced("packed-planes", 0.02, 200, layout_trial);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(layouts_give_the_same_bits, stop_forcing),
        cmocka_unit_test_teardown(small_caches_change_nothing, stop_forcing),
        cmocka_unit_test_teardown(forced_methods_give_the_same_bits, stop_forcing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
