/* The convolutions that oneDNN leaves to PyTorch's own code, which unfolds each image into a matrix
 * of patches and multiplies. In 16 bits that product is some forty times slower than ours. In
 * float32 we gain only where nothing has to be unfolded, and the sums are not too short. */
#include <opmark/matmul.h>
#include <opmark/transpose.h>
#include <string.h>

#include "kernels.h"
#include "strides.h"

typedef struct convolution {
    om_tensor out, x, weight; /* [N, F, Ho, Wo], [N, C, H, W] and [F, C, Kh, Kw] */
    const om_tensor *bias;
    int64_t stride[2], padding[2];
} convolution;

#define VIEW(memory, like, count, ...)                                         \
    (om_tensor) {                                                              \
        .data = (memory), .dtype = (like)->dtype, .rank = (count), __VA_ARGS__ \
    }

static void *element_at(const om_tensor *x, int64_t offset) {
    return (char *)x->data + (size_t)offset * om_dtype_size(x->dtype);
}

/* Gives a dense tensor memory, which the caller frees. */
static bool allocate(om_tensor *x) {
    size_t bytes = om_dtype_size(x->dtype);
    for (int axis = 0; axis < x->rank; axis++)
        if (__builtin_mul_overflow(bytes, (size_t)x->shape[axis], &bytes))
            return false;
    return (x->data = om_alloc(bytes));
}

static om_status copy(const om_tensor *out, const om_tensor *in) {
    return om_transpose(out, in, (int[]){0, 1, 2, 3, 4});
}

/* `patches` is [C Kh Kw, Ho Wo], and `filters` is [F, C Kh Kw]. */
static om_status multiply(const convolution *c, int64_t image, const om_tensor *filters,
                          const om_tensor *patches) {
    const om_tensor *out = &c->out;
    const om_tensor bias = VIEW(c->bias ? c->bias->data : NULL, out, 2, .shape = {out->shape[1], 1},
                                .strides = {c->bias ? c->bias->strides[0] : 0});
    return om_matmul(&VIEW(element_at(out, image * out->strides[0]), out, 2,
                           .shape = {out->shape[1], patches->shape[1]},
                           .strides = {out->strides[1], out->strides[3]}),
                     filters, patches, c->bias ? &bias : NULL, NULL);
}

/* Whether each image is its own matrix of patches. */
static bool is_pointwise(const convolution *c) {
    const om_tensor *x = &c->x;
    bool pointwise = x->shape[2] == 1 || x->strides[2] == x->shape[3] * x->strides[3];
    for (int k = 0; k < 2; k++)
        pointwise &= c->weight.shape[2 + k] == 1 && c->stride[k] == 1 && c->padding[k] == 0;
    return pointwise;
}

static om_status convolve_pointwise(const convolution *c) {
    const om_tensor *x = &c->x;
    om_tensor filters = c->weight;
    filters.rank = 2;
    om_status status = OM_OK;
    for (int64_t image = 0; status == OM_OK && image < x->shape[0]; image++)
        status = multiply(c, image, &filters,
                          &VIEW(element_at(x, image * x->strides[0]), x, 2,
                                .shape = {x->shape[1], x->shape[2] * x->shape[3]},
                                .strides = {x->strides[1], x->strides[3]}));
    return status;
}

/* patches[c, i, j, y, x] = padded[c, y * stride + i, x * stride + j] */
static om_status convolve_image(const convolution *c, int64_t image, const om_tensor *filters,
                                const om_tensor *padded, const om_tensor *patches) {
    const om_tensor *x = &c->x;
    const int64_t plane = padded->strides[0], row = padded->strides[1];
    const int64_t depth = filters->strides[0], pixels = patches->strides[2];
    const om_tensor source = VIEW(element_at(x, image * x->strides[0]), x, 3,
                                  .shape = {x->shape[1], x->shape[2], x->shape[3]},
                                  .strides = {x->strides[1], x->strides[2], x->strides[3]});
    om_tensor inside = source, windows = *patches;
    inside.data = element_at(padded, c->padding[0] * row + c->padding[1]);
    memcpy(inside.strides, padded->strides, 3 * sizeof row);
    windows.data = padded->data;
    memcpy(windows.strides, (int64_t[]){plane, row, 1, c->stride[0] * row, c->stride[1]},
           5 * sizeof row);
    om_status status = copy(&inside, &source);
    if (status == OM_OK)
        status = copy(patches, &windows);
    if (status != OM_OK)
        return status;
    return multiply(
        c, image,
        &VIEW(filters->data, x, 2, .shape = {filters->shape[0], depth}, .strides = {depth, 1}),
        &VIEW(patches->data, x, 2, .shape = {depth, pixels}, .strides = {pixels, 1}));
}

static om_status convolve(const convolution *c) {
    const int64_t *x = c->x.shape, *kernel = c->weight.shape, *out = c->out.shape;
    om_tensor filters, padded, patches;
    lay_out_rows(&filters, c->x.dtype, 4, kernel);
    lay_out_rows(&padded, c->x.dtype, 3,
                 (int64_t[]){x[1], x[2] + 2 * c->padding[0], x[3] + 2 * c->padding[1]});
    lay_out_rows(&patches, c->x.dtype, 5, (int64_t[]){x[1], kernel[2], kernel[3], out[2], out[3]});
    const bool in_order = is_row_major(&c->weight);
    filters.data = in_order ? c->weight.data : NULL;
    padded.data = patches.data = NULL;
    om_status status = OM_ERROR_MEMORY;
    if (allocate(&padded) && allocate(&patches) && (in_order || allocate(&filters))) {
        memset(padded.data, 0, (size_t)om_tensor_elements(&padded) * om_dtype_size(padded.dtype));
        status = in_order ? OM_OK : copy(&filters, &c->weight);
    }
    for (int64_t image = 0; status == OM_OK && image < x[0]; image++)
        status = convolve_image(c, image, &filters, &padded, &patches);
    om_free(padded.data);
    om_free(patches.data);
    om_free(in_order ? NULL : filters.data);
    return status;
}

/* This operator wants both numbers of a pair. */
static bool read_both(aten_call *call, int64_t pair[2], int64_t least) {
    return read_pair(call, pair, least, false) && call->args[call->next - 1].length == 2;
}

bool aten_slow_conv2d(aten_call *call) {
    enum { FEWEST_CHANNELS = 32 };
    convolution c;
    om_tensor bias;
    int64_t kernel[2];
    if (!read_tensor(call, MODEL_FLOATS, &c.x) || c.x.rank != 4 ||
        !read_tensor(call, 1U << c.x.dtype, &c.weight) || !read_both(call, kernel, 1) ||
        !read_optional_tensor(call, &bias, &c.bias) || !read_both(call, c.stride, 1) ||
        !read_both(call, c.padding, 0))
        return false;
    int64_t shape[4] = {c.x.shape[0], c.weight.shape[0]};
    for (int k = 0; k < 2; k++) {
        const int64_t room = c.x.shape[2 + k] + 2 * c.padding[k] - kernel[k];
        if (room < 0)
            return false;
        shape[2 + k] = room / c.stride[k] + 1;
    }
    if (!has_shape(&c.weight, 4, (int64_t[]){shape[1], c.x.shape[1], kernel[0], kernel[1]}) ||
        (c.bias && (bias.dtype != c.x.dtype || !has_shape(&bias, 1, &shape[1]))))
        return false;
    lay_out_rows(&c.out, c.x.dtype, 4, shape);
    if (suggests_channels_last(&c.x) || suggests_channels_last(&c.weight))
        lay_out_channels_last(&c.out);
    const bool pointwise = is_pointwise(&c);
    const bool wins = c.x.dtype != OM_FLOAT32 || (pointwise && c.x.shape[1] >= FEWEST_CHANNELS);
    return call_is_wanted(call, wins && !host_multiplies_faster(c.x.dtype)) &&
           add_result(call, &c.out) &&
           RUN_KERNEL(call, pointwise ? convolve_pointwise(&c) : convolve(&c));
}
