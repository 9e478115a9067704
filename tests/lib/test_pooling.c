/* Max pooling against a plain loop that follows PyTorch's rule for ties and NaN. */
#include <math.h>
#include <opmark/pooling.h>

#include "checker.h"

static const om_dtype DTYPES[] = {OM_FLOAT32, OM_BFLOAT16, OM_FLOAT16};

/* Few distinct values make ties common. */
static void fill(check_rng *rng, const om_tensor *x) {
    static const double special[] = {0.0, -0.0, -INFINITY, -INFINITY, INFINITY, NAN};
    const int64_t style = check_between(rng, 0, 5), elements = om_tensor_elements(x);
    for (int64_t k = 0; k < elements; k++) {
        double value = style == 0 ? check_uniform(rng) - 1 : (double)check_between(rng, -5, 1);
        if (style == 1 || (style == 2 && check_between(rng, 0, 99) == 0))
            value = special[check_between(rng, 0, 5)];
        if (style == 3 && check_between(rng, 0, 9) > 0)
            value = -INFINITY;
        if (style == 4 && value >= 0)
            value = special[check_between(rng, 0, 1)];
        check_write(x->dtype, check_element(x, k), value);
    }
}

static double reference(const om_tensor *x, const om_pool2d_options *options, int64_t plane,
                        const int64_t output[2], int64_t *index) {
    const int64_t *size = x->shape + x->rank - 2;
    int64_t first[2], end[2];
    for (int side = 0; side < 2; side++) {
        first[side] = output[side] * options->stride[side] - options->padding[side];
        end[side] = first[side] + options->kernel_size[side] * options->dilation[side];
        while (first[side] < 0)
            first[side] += options->dilation[side];
    }
    double best = -INFINITY;
    *index = first[0] * size[1] + first[1];
    for (int64_t y = first[0]; y < end[0] && y < size[0]; y += options->dilation[0]) {
        for (int64_t at = first[1]; at < end[1] && at < size[1]; at += options->dilation[1]) {
            const int64_t place = y * size[1] + at;
            const double value =
                check_read(x->dtype, check_element(x, plane * size[0] * size[1] + place));
            if (value > best || isnan(value)) {
                best = value;
                *index = place;
            }
        }
    }
    return best;
}

static void compare(const om_tensor *out, const om_tensor *indices, const om_tensor *x,
                    const om_pool2d_options *options) {
    const int64_t height = out->shape[out->rank - 2], width = out->shape[out->rank - 1];
    for (int64_t k = 0; k < om_tensor_elements(out); k++) {
        int64_t index;
        const double wanted = reference(x, options, k / width / height,
                                        (int64_t[]){k / width % height, k % width}, &index);
        const double got = check_read(out->dtype, check_element(out, k));
        if (isnan(wanted) ? !isnan(got) : got != wanted)
            check_fail("%s: output %ld is %g, not %g", om_last_method(), (long)k, got, wanted);
        if (indices && *(int64_t *)check_element(indices, k) != index)
            check_fail("%s: index %ld is %ld, not %ld", om_last_method(), (long)k,
                       (long)*(int64_t *)check_element(indices, k), (long)index);
    }
}

/* A tensor whose memory has the channels, which are the third axis from the end, first or last. */
static check_tensor new_image(check_rng *rng, om_dtype dtype, int rank, const int64_t *shape,
                              bool channels_last, check_layout layout) {
    if (!channels_last)
        return check_tensor_new(rng, dtype, rank, shape, layout);
    int64_t stored[4];
    for (int axis = 0; axis < rank; axis++)
        stored[axis] = shape[axis < rank - 3 ? axis : axis == rank - 1 ? rank - 3 : axis + 1];
    check_tensor image = check_tensor_new(rng, dtype, rank, stored, layout);
    const int64_t channel_stride = image.view.strides[rank - 1];
    for (int axis = rank - 1; axis >= rank - 3; axis--) {
        image.view.shape[axis] = shape[axis];
        image.view.strides[axis] = axis == rank - 3 ? channel_stride : image.view.strides[axis - 1];
    }
    return image;
}

static om_pool2d_options draw_options(check_rng *rng) {
    om_pool2d_options options = {.ceil_mode = check_between(rng, 0, 1)};
    for (int side = 0; side < 2; side++) {
        const bool usual = check_between(rng, 0, 3) > 0;
        options.kernel_size[side] = check_between(rng, 1, usual ? 3 : 9);
        options.stride[side] = check_between(rng, 1, usual ? 2 : 7);
        options.padding[side] = check_between(rng, 0, options.kernel_size[side] / 2);
        options.dilation[side] = check_between(rng, 0, 3) ? 1 : check_between(rng, 2, 4);
    }
    return options;
}

static void random_problem(check_rng *rng) {
    const om_dtype dtype = DTYPES[check_between(rng, 0, 2)];
    const om_pool2d_options options = draw_options(rng);
    const int rank = (int)check_between(rng, 2, 4);
    const bool channels_last = rank > 2 && check_between(rng, 0, 1);
    int64_t shape[4], pooled[4];
    check_shape(rng, rank, check_between(rng, 0, 19) ? 2000 : 60000, shape);
    if (channels_last && check_between(rng, 0, 1))
        for (int axis = 0; axis < rank; axis++)
            shape[axis] = check_between(rng, 1, axis == rank - 3 ? 140 : axis < rank - 3 ? 2 : 7);
    check_tensor x = new_image(rng, dtype, rank, shape, channels_last, CHECK_INPUT);
    fill(rng, &x.view);
    check_tensor_protect(&x);
    const om_status status = om_max_pool2d_shape(pooled, &x.view, &options);
    if (status == OM_OK) {
        check_tensor out = new_image(rng, dtype, rank, pooled, channels_last, CHECK_OUTPUT);
        check_tensor places = new_image(rng, OM_INT64, rank, pooled, channels_last, CHECK_OUTPUT);
        const om_tensor *indices = check_between(rng, 0, 1) ? &places.view : NULL;
        check_ok(om_max_pool2d(&out.view, indices, &x.view, &options));
        compare(&out.view, indices, &x.view, &options);
        check_tensor_free(&out);
        check_tensor_free(&places);
    } else {
        check_error(status, OM_ERROR_SHAPE, "too small");
    }
    check_tensor_free(&x);
}

static void random_problems(void **state) {
    (void)state;
    check_trials(1200, random_problem);
}

static om_tensor dense(void *data, om_dtype dtype, int64_t height, int64_t width) {
    om_tensor tensor;
    check_ok(om_tensor_init(&tensor, data, dtype, 2, (int64_t[]){height, width}, NULL));
    return tensor;
}

/* The last three are PyTorch's lengths where ceil_mode adds a window, or must not. */
static void output_lengths(void **state) {
    (void)state;
    static const struct {
        int64_t inputs, kernel, stride, padding, dilation, ceil_mode, outputs;
    } cases[] = {{112, 3, 2, 1, 0, 0, 56}, {7, 2, 0, 0, 0, 0, 3}, {9, 3, 1, 0, 3, 0, 3},
                 {7, 2, 0, 0, 0, 1, 4},    {5, 2, 2, 1, 0, 1, 3}, {2, 3, 2, 0, 0, 1, 1}};
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        const om_tensor x = dense(NULL, OM_FLOAT32, 1, cases[k].inputs);
        const om_pool2d_options options = {.kernel_size = {1, cases[k].kernel},
                                           {1, cases[k].stride},
                                           {0, cases[k].padding},
                                           {1, cases[k].dilation},
                                           cases[k].ceil_mode};
        int64_t shape[2];
        check_ok(om_max_pool2d_shape(shape, &x, &options));
        assert_int_equal(shape[1], cases[k].outputs);
    }
}

static void the_last_nan_and_the_first_tie_win(void **state) {
    (void)state;
    float values[] = {2, NAN, 9, NAN, 4, 7, 7, 1}, maxima[2];
    int64_t places[2];
    const om_tensor x = dense(values, OM_FLOAT32, 1, 8), out = dense(maxima, OM_FLOAT32, 1, 2);
    const om_tensor indices = dense(places, OM_INT64, 1, 2);
    check_ok(om_max_pool2d(&out, &indices, &x, &(om_pool2d_options){.kernel_size = {1, 4}}));
    assert_true(isnan(maxima[0]) && places[0] == 3 && maxima[1] == 7 && places[1] == 5);
}

static void huge_windows_and_indices(void **state) {
    (void)state;
    float values[] = {1, 3, 2}, maxima[3];
    int64_t places[3];
    om_tensor x = dense(values, OM_FLOAT32, 1, 3), out = dense(maxima, OM_FLOAT32, 1, 3);
    om_tensor indices = dense(places, OM_INT64, 1, 3);
    const int64_t most = INT32_MAX;
    check_ok(om_max_pool2d(
        &out, &indices, &x,
        &(om_pool2d_options){.kernel_size = {most, most}, {1, 1}, {most / 2, most / 2}}));
    for (int k = 0; k < 3; k++)
        assert_true(maxima[k] == 3 && places[k] == 1);

    x.shape[0] = 2 * most + 1;
    x.strides[0] = 0;
    out = dense(maxima, OM_FLOAT32, 3, 1);
    indices = dense(places, OM_INT64, 3, 1);
    check_ok(
        om_max_pool2d(&out, &indices, &x, &(om_pool2d_options){.kernel_size = {1, 3}, {most, 1}}));
    for (int k = 0; k < 3; k++)
        assert_true(maxima[k] == 3 && places[k] == 3 * most * k + 1);
}

static void bad_arguments(void **state) {
    (void)state;
    float values[16] = {0}, maxima[4] = {5};
    int64_t places[4];
    const om_tensor x = dense(values, OM_FLOAT32, 4, 4), out = dense(maxima, OM_FLOAT32, 2, 2);
    static const struct {
        om_pool2d_options options;
        om_status status;
        const char *words;
    } cases[] = {
        {{.kernel_size = {2, 0}}, OM_ERROR_ARGUMENT, "kernel_size is 0 for the width"},
        {{.kernel_size = {2, 2}, .stride = {-1, 1}},
         OM_ERROR_ARGUMENT,
         "stride is -1 for the height"},
        {{.kernel_size = {2, 2}, .padding = {0, 2}}, OM_ERROR_ARGUMENT, "at most half"},
        {{.kernel_size = {2, 2}, .padding = {0, -1}}, OM_ERROR_ARGUMENT, "padding is -1"},
        {{.kernel_size = {2, 2}, .dilation = {INT64_MAX, 1}}, OM_ERROR_ARGUMENT, "dilation is"},
        {{.kernel_size = {2, 2}, .max_threads = -1}, OM_ERROR_ARGUMENT, "max_threads"},
        {{.kernel_size = {5, 2}},
         OM_ERROR_SHAPE,
         "x has height 4, which is too small for a window of 5"},
        {{.kernel_size = {1, 2}}, OM_ERROR_SHAPE, "out has shape (2, 2), but must have (4, 2)"},
    };
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++)
        check_error(om_max_pool2d(&out, NULL, &x, &cases[k].options), cases[k].status,
                    cases[k].words);
    const om_pool2d_options good = {.kernel_size = {2, 2}};
    check_error(om_max_pool2d(&out, NULL, &x, NULL), OM_ERROR_ARGUMENT, "options is null");
    check_error(om_max_pool2d(NULL, NULL, &x, &good), OM_ERROR_ARGUMENT, "out is null");
    om_tensor bad = dense(places, OM_INT32, 2, 2);
    check_error(om_max_pool2d(&out, &bad, &x, &good), OM_ERROR_DTYPE, "indices is int32");
    check_error(om_max_pool2d(&out, NULL, &bad, &good), OM_ERROR_DTYPE, "x is int32");
    bad = dense(places, OM_INT64, 1, 4);
    check_error(om_max_pool2d(&out, &bad, &x, &good), OM_ERROR_SHAPE, "indices has shape");
    bad = dense(values + 12, OM_FLOAT32, 2, 2);
    check_error(om_max_pool2d(&bad, NULL, &x, &good), OM_ERROR_OVERLAP, "out overlaps x");
    bad = x;
    bad.rank = 1;
    check_error(om_max_pool2d(&out, NULL, &bad, &good), OM_ERROR_SHAPE, "rank 1");
    bad.device.kind = OM_DEVICE_CUDA;
    check_error(om_max_pool2d(&out, NULL, &bad, &good), OM_ERROR_DEVICE, "only on the CPU");
    assert_true(maxima[0] == 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_problems),
        cmocka_unit_test(output_lengths),
        cmocka_unit_test(the_last_nan_and_the_first_tie_win),
        cmocka_unit_test(huge_windows_and_indices),
        cmocka_unit_test(bad_arguments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
