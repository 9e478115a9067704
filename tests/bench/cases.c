#include "cases.h"

#include <math.h>
#include <opmark/opmark.h>

#define SET(tensor, dtype, ...)                                             \
    om_tensor_init(&(tensor), (tensor).data, dtype,                         \
                   (int)(sizeof(int64_t[]){__VA_ARGS__} / sizeof(int64_t)), \
                   (int64_t[]){__VA_ARGS__}, NULL)

/* Shapes. */

static void rows(bench_data *data, int64_t elements, const bench_case *self) {
    SET(data->a, self->dtype, elements / self->side, self->side);
    SET(data->b, self->dtype, elements / self->side, self->side);
    SET(data->out, self->dtype, elements / self->side, self->side);
}

static void one_row(bench_data *data, int64_t elements, const bench_case *self) {
    SET(data->a, self->dtype, 1, elements);
    SET(data->out, self->dtype, 1, elements);
}

/* A side of 0 gives a square, and a negative one is the number of rows. */
static void transposed(bench_data *data, int64_t elements, const bench_case *self) {
    const int64_t columns = self->side > 0   ? self->side
                            : self->side < 0 ? elements / -self->side
                                             : (int64_t)sqrt((double)elements);
    SET(data->a, self->dtype, elements / columns, columns);
    SET(data->out, self->dtype, columns, elements / columns);
}

static void small_matrices(bench_data *data, int64_t elements, const bench_case *self) {
    SET(data->a, self->dtype, elements / self->side / 3, self->side, 3);
    SET(data->out, self->dtype, elements / self->side / 3, 3, self->side);
}

static void every_other_element(bench_data *data, int64_t elements, const bench_case *self) {
    SET(data->a, self->dtype, elements);
    SET(data->out, self->dtype, elements);
    data->a.strides[0] = 2;
}

static void rows_to_bools(bench_data *data, int64_t elements, const bench_case *self) {
    rows(data, elements, self);
    data->out.dtype = OM_BOOL;
}

static void rows_to_bytes(bench_data *data, int64_t elements, const bench_case *self) {
    rows(data, elements, self);
    data->out.dtype = OM_UINT8;
}

static void classes(bench_data *data, int64_t elements, const bench_case *self) {
    SET(data->a, self->dtype, elements / 32, self->side);
    SET(data->out, OM_INT32, elements / 32, 32);
}

/* `side` channels. */
static void images(bench_data *data, int64_t elements, const bench_case *self) {
    const int64_t side = (int64_t)sqrt((double)elements / (double)self->side);
    SET(data->a, self->dtype, 1, self->side, side, side);
    SET(data->b, self->dtype, 1, side, side, 2);
    SET(data->out, self->dtype, 1, self->side, side, side);
}

static void grid(bench_data *data, int64_t elements, const bench_case *self) {
    SET(data->a, self->dtype, 1, 2, 3);
    SET(data->out, self->dtype, 1, elements / self->side, self->side, 2);
}

/* `side` rows, times a square. */
static void product(bench_data *data, int64_t elements, const bench_case *self) {
    const int64_t width = (int64_t)sqrt((double)elements);
    SET(data->a, self->dtype, self->side, width);
    SET(data->b, self->dtype, width, width);
    SET(data->out, self->dtype, self->side, width);
}

static void linear_layer(bench_data *data, int64_t elements, const bench_case *self) {
    product(data, elements, self);
    data->b.strides[0] = 1, data->b.strides[1] = data->b.shape[0];
}

/* `side` queries in each of four heads. The keys are also the values. */
static void heads(bench_data *data, int64_t elements, const bench_case *self) {
    SET(data->a, self->dtype, 4, self->side, 32);
    SET(data->b, self->dtype, 4, elements / 128, 32);
    SET(data->out, self->dtype, 4, self->side, 32);
}

/* Planes that are `side` wide, and halved. */
static void pooled(bench_data *data, int64_t elements, const bench_case *self) {
    SET(data->a, self->dtype, elements / self->side / 16, 16, self->side);
    SET(data->out, self->dtype, elements / self->side / 16, 8, self->side / 2);
}

/* Calls. */

static om_status attention(const bench_data *data) {
    return om_scaled_dot_product_attention(&data->out, NULL, &data->a, &data->b, &data->b, NULL,
                                           NULL);
}

static om_status max_pool(const bench_data *data) {
    const om_pool2d_options options = {.kernel_size = {3, 3}, .stride = {2, 2}, .padding = {1, 1}};
    return om_max_pool2d(&data->out, NULL, &data->a, &options);
}

static om_status matmul(const bench_data *data) {
    return om_matmul(&data->out, &data->a, &data->b, NULL, NULL);
}

static om_status transpose(const bench_data *data) {
    return om_transpose(&data->out, &data->a, data->a.rank == 3 ? (int[]){0, 2, 1} : NULL);
}

static om_status cumsum_along(const bench_data *data) {
    return om_cumsum(&data->out, &data->a, 1, 0);
}

static om_status cumsum_across(const bench_data *data) {
    return om_cumsum(&data->out, &data->a, 0, 0);
}

static const om_quantization FINE = {0.01F, 3}, COARSE = {0.02F, 7};

static om_status quantize(const bench_data *data) {
    return om_quantize(&data->a, FINE, &data->out);
}

static om_status compare_with_scalar(const bench_data *data) {
    return om_qcompare_scalar(OM_LT, &data->a, FINE, 1, &data->out);
}

static om_status compare_at_one_scale(const bench_data *data) {
    return om_qcompare(OM_LT, &data->a, FINE, &data->b, FINE, &data->out);
}

static om_status compare_at_two_scales(const bench_data *data) {
    return om_qcompare(OM_LT, &data->a, FINE, &data->b, COARSE, &data->out);
}

static const om_param ONE = {.value = 1}, FIVE = {.value = 5};

static om_status uniform(const bench_data *data) {
    return om_random_uniform(&(om_rng){0}, ONE, FIVE, &data->out);
}

static om_status normal(const bench_data *data) {
    return om_random_normal(&(om_rng){0}, ONE, FIVE, &data->out);
}

static om_status gamma_variates(const bench_data *data) {
    return om_random_gamma(&(om_rng){0}, FIVE, ONE, &data->out);
}

static om_status poisson(const bench_data *data) {
    return om_random_poisson(&(om_rng){0}, FIVE, &data->out);
}

static om_status categorical(const bench_data *data) {
    return om_random_categorical(&(om_rng){0}, &data->a, &data->out, NULL);
}

static om_status affine_grid(const bench_data *data) {
    return om_affine_grid(&data->a, &data->out, true);
}

static om_status sample(const bench_data *data) {
    return om_bilinear_sample(&data->a, &data->b, &data->out, OM_PADDING_ZEROS, true);
}

static om_status fft_rows(const bench_data *data) {
    return om_fft(&data->out, &data->a, &(om_fft_spec){.axis_count = 1, .axes = {1}});
}

static om_status softmax_along(const bench_data *data) {
    return om_softmax(&data->out, &data->a, 1, NULL);
}

static om_status softmax_across(const bench_data *data) {
    return om_softmax(&data->out, &data->a, 0, NULL);
}

static om_status layer_norm(const bench_data *data) {
    return om_layer_norm(&data->out, NULL, NULL, &data->a, NULL, NULL, 1e-5, NULL);
}

static om_status gelu(const bench_data *data) {
    return om_gelu(&data->out, &data->a, NULL);
}

const bench_case bench_cases[] = {
    {"transpose-square", transposed, transpose, OM_FLOAT32, 0, "elements streamed staged"},
    {"transpose-bytes", transposed, transpose, OM_UINT8, 0, "elements"},
    {"transpose-split", transposed, transpose, OM_FLOAT32, 4, "tiles elements"},
    {"transpose-merge", transposed, transpose, OM_FLOAT32, -4, "tiles elements"},
    {"transpose-small", small_matrices, transpose, OM_FLOAT32, 2, "elements"},
    {"transpose-gaps", every_other_element, transpose, OM_FLOAT32, 0, "elements"},
    {"cumsum-line", one_row, cumsum_along, OM_FLOAT32, 0, "streamed"},
    {"cumsum-half", one_row, cumsum_along, OM_FLOAT16, 0, ""},
    {"cumsum-integers", one_row, cumsum_along, OM_INT32, 0, ""},
    {"cumsum-rows", rows, cumsum_along, OM_FLOAT32, 16, "across"},
    {"cumsum-columns", rows, cumsum_across, OM_FLOAT32, 256, "streamed"},
    {"quantize", rows_to_bytes, quantize, OM_FLOAT32, 256, ""},
    {"compare-scalar", rows_to_bools, compare_with_scalar, OM_UINT8, 256, "streamed"},
    {"compare-one-scale", rows_to_bools, compare_at_one_scale, OM_UINT8, 256, "floats"},
    {"compare-two-scales", rows_to_bools, compare_at_two_scales, OM_UINT8, 256, "floats"},
    {"random-uniform", one_row, uniform, OM_FLOAT32, 0, "per-element"},
    {"random-normal", one_row, normal, OM_FLOAT32, 0, ""},
    {"random-gamma", one_row, gamma_variates, OM_FLOAT32, 0, ""},
    {"random-poisson", one_row, poisson, OM_INT32, 0, "per-element"},
    {"random-categorical", classes, categorical, OM_FLOAT32, 64, "groups bisection tree guide"},
    {"affine-grid", grid, affine_grid, OM_FLOAT32, 256, "streamed"},
    {"sample", images, sample, OM_FLOAT32, 4, "planes packed-planes"},
    {"matmul-tiles", linear_layer, matmul, OM_FLOAT32, 64, ""},
    {"matmul-dots", linear_layer, matmul, OM_FLOAT32, 2, "tiles"},
    {"matmul-sweeps", product, matmul, OM_FLOAT32, 2, "sweeps tiles"},
    {"attention-tiles", heads, attention, OM_FLOAT32, 32, "dots"},
    {"attention-dots", heads, attention, OM_FLOAT32, 3, "tiles"},
    {"max-pool", pooled, max_pool, OM_FLOAT32, 64, "elements"},
    {"softmax-rows", rows, softmax_along, OM_FLOAT32, 128, "short-rows"},
    {"softmax-short", rows, softmax_along, OM_FLOAT32, 16, "rows"},
    {"softmax-columns", rows, softmax_across, OM_FLOAT32, 256, ""},
    {"layer-norm", rows, layer_norm, OM_FLOAT32, 256, ""},
    {"gelu", one_row, gelu, OM_FLOAT32, 0, ""},
    {"gelu-half", one_row, gelu, OM_BFLOAT16, 0, "formula table"},
    {"fft-rows", rows, fft_rows, OM_COMPLEX64, 256, "tiled incache stockham four-step"},
    {"fft-line", one_row, fft_rows, OM_COMPLEX64, 0, "bluestein"},
    {0},
};
