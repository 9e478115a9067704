#include "checker.h"

#include <math.h>
#include <opmark/spatial.h>
#include <stdlib.h>
#include <string.h>

#include "core/method.h"

static om_dtype draw_dtype(check_rng *rng) {
    return check_between(rng, 0, 1) ? OM_FLOAT32 : OM_FLOAT64;
}

static double epsilon(om_dtype dtype) {
    return dtype == OM_FLOAT32 ? 0x1p-23 : 0x1p-52;
}

static void *element(const om_tensor *tensor, int64_t a, int64_t b, int64_t c, int64_t d) {
    const int64_t *strides = tensor->strides;
    const int64_t offset =
        a * strides[0] + b * strides[1] + c * strides[2] + (d ? d * strides[3] : 0);
    return (char *)tensor->data + offset * (tensor->dtype == OM_FLOAT32 ? 4 : 8);
}

static double at(const om_tensor *tensor, int64_t a, int64_t b, int64_t c, int64_t d) {
    const void *address = element(tensor, a, b, c, d);
    return tensor->dtype == OM_FLOAT32 ? *(const float *)address : *(const double *)address;
}

#define FOR_EACH_INDEX(shape, a, b, c, d)            \
    for (int64_t a = 0; a < (shape)[0]; a++)         \
        for (int64_t b = 0; b < (shape)[1]; b++)     \
            for (int64_t c = 0; c < (shape)[2]; c++) \
                for (int64_t d = 0; d < (shape)[3]; d++)

static void move_axis(int64_t *values, int from, int to) {
    const int64_t moved = values[from];
    for (int step = from < to ? 1 : -1; from != to; from += step)
        values[from] = values[from + step];
    values[to] = moved;
}

/* Half the time, axis `from` is stored as if it were axis `to`: channels-last, or a planar grid. */
static check_tensor new_tensor(check_rng *rng, om_dtype dtype, const int64_t shape[4], int from,
                               int to, check_layout layout) {
    int64_t stored[4];
    memcpy(stored, shape, sizeof stored);
    to = check_between(rng, 0, 1) ? to : from;
    move_axis(stored, from, to);
    check_tensor tensor =
        check_tensor_new(rng, dtype, 4, stored, check_between(rng, 0, 1) ? layout : CHECK_DENSE);
    move_axis(tensor.view.shape, to, from);
    move_axis(tensor.view.strides, to, from);
    return tensor;
}

static check_tensor new_images(check_rng *rng, om_dtype dtype, const int64_t *shape,
                               check_layout layout) {
    return new_tensor(rng, dtype, shape, 1, 3, layout);
}

static check_tensor new_grid(check_rng *rng, om_dtype dtype, const int64_t *shape,
                             check_layout layout) {
    return new_tensor(rng, dtype, shape, 3, 1, layout);
}

static void fill_uniform(check_rng *rng, check_tensor *tensor) {
    const om_tensor *view = &tensor->view;
    const int64_t *sides = view->shape;
    const int64_t shape[] = {sides[0], sides[1], sides[2], view->rank == 4 ? sides[3] : 1};
    FOR_EACH_INDEX(shape, a, b, c, d) {
        check_write(view->dtype, element(view, a, b, c, d), 2 * check_uniform(rng) - 1);
    }
}

static void expect_near(const char *name, double got, double expected, double tolerance) {
    const bool same_kind = isfinite(expected) ? fabs(got - expected) <= tolerance : !isfinite(got);
    if (!same_kind)
        check_fail("%s has %.17g where %.17g was expected", name, got, expected);
}

/* A result must not change when the same call is made on another number of threads. */
typedef struct snapshot {
    unsigned char *bytes;
} snapshot;

static snapshot take_snapshot(check_tensor *tensor) {
    snapshot copy = {malloc(tensor->bytes)};
    assert_non_null(copy.bytes);
    memcpy(copy.bytes, tensor->memory, tensor->bytes);
    memcpy(tensor->memory, tensor->original, tensor->bytes);
    return copy;
}

static void expect_snapshot(snapshot copy, const check_tensor *tensor, const char *name) {
    const bool same = memcmp(copy.bytes, tensor->memory, tensor->bytes) == 0;
    free(copy.bytes);
    if (!same)
        check_fail("%s differs from that of one thread", name);
}

static int use_one_thread(void) {
    const int threads = om_get_num_threads();
    check_ok(om_set_num_threads(1));
    return threads;
}

static double pixel_size(int64_t length, bool align) {
    return 2.0 / (double)(align && length > 1 ? length - 1 : length);
}

static double centre(int64_t index, int64_t length, bool align) {
    return ((double)index - (double)(length - 1) / 2) * pixel_size(length, align);
}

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

static const om_caches TINY_CACHES = {1 << 10, 1 << 10, 1 << 10};

static void run_sampling(const sampling *call, bool together) {
    run_backward(call, together);
    check_ok(om_bilinear_sample(&call->x.view, &call->grid.view, &call->out.view, call->padding,
                                call->align));
}

static check_tensor new_planes(check_rng *rng, om_dtype dtype, const int64_t *shape,
                               check_layout layout) {
    (void)layout;
    return check_tensor_new(rng, dtype, 4, shape, CHECK_DENSE);
}

typedef check_tensor images_fn(check_rng *, om_dtype, const int64_t *, check_layout);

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
    check_trials(60, grid_trial);
    check_trials(80, sampling_trial);
    check_use_caches(actual);
}

static check_tensor new_channels_last(check_rng *rng, om_dtype dtype, const int64_t *shape,
                                      check_layout layout) {
    check_tensor tensor =
        new_planes(rng, dtype, (int64_t[]){shape[0], shape[2], shape[3], shape[1]}, layout);
    move_axis(tensor.view.shape, 3, 1);
    move_axis(tensor.view.strides, 3, 1);
    return tensor;
}

static void check_forced(check_rng *rng, const char *method, int64_t fewest_channels,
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
    check_forced(rng, "planes", 1, new_images);
    check_forced(rng, "packed-planes", 1, new_planes);
    check_forced(rng, "pixels", 2, new_channels_last);

    int64_t shape[4] = {[3] = 2};
    check_shape(rng, 3, 3000, shape);
    om_force_method("streamed");
    check_warp(rng, shape);
    assert_string_equal(om_last_method(), "grid-map+streamed");
}

static void forced_methods_match_the_reference(void **state) {
    (void)state;
    check_trials(40, forced_trial);
}

static int stop_forcing(void **state) {
    (void)state;
    om_force_method(NULL);
    return 0;
}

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
    om_force_method("packed-planes");
    check_error(om_bilinear_sample(&x, &grid, &out, 0, true), OM_ERROR_ARGUMENT,
                "it would use 'pixels'");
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
        cmocka_unit_test(grids_match_the_reference),
        cmocka_unit_test(sampling_matches_the_reference),
        cmocka_unit_test(dense_planes_match_the_reference),
        cmocka_unit_test(small_caches_change_nothing),
        cmocka_unit_test_teardown(forced_methods_match_the_reference, stop_forcing),
        cmocka_unit_test_teardown(calls_name_their_methods, stop_forcing),
        cmocka_unit_test(bad_arguments_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
