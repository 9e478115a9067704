/* Max pooling and grid sampling. */
#include <math.h>
#include <opmark/pooling.h>
#include <opmark/spatial.h>

#include "kernels.h"
#include "strides.h"

static bool max_pool(aten_call *call, bool with_indices) {
    om_tensor x, out, indices;
    om_pool2d_options options = {0};
    if (!read_tensor(call, MODEL_FLOATS, &x) || (x.rank != 3 && x.rank != 4) ||
        !read_pair(call, options.kernel_size, 1, false))
        return false;
    options.stride[0] = options.kernel_size[0];
    options.stride[1] = options.kernel_size[1];
    int64_t shape[4];
    if (!read_pair(call, options.stride, 1, true) || !read_pair(call, options.padding, 0, false) ||
        !read_pair(call, options.dilation, 1, false) || !read_flag(call, &options.ceil_mode) ||
        om_max_pool2d_shape(shape, &x, &options) != OM_OK || !call_is_wanted(call, true))
        return false;
    lay_out_rows(&out, x.dtype, x.rank, shape);
    if (suggests_channels_last(&x))
        lay_out_channels_last(&out);
    indices = out;
    indices.dtype = OM_INT64;
    return om_tensor_elements(&out) > 0 && add_result(call, &out) &&
           (!with_indices || add_result(call, &indices)) &&
           RUN_KERNEL(call, om_max_pool2d(&out, with_indices ? &indices : NULL, &x, &options));
}

bool aten_max_pool2d(aten_call *call) {
    return max_pool(call, false);
}

bool aten_max_pool2d_with_indices(aten_call *call) {
    return max_pool(call, true);
}

/* Whether no number is NaN, or as large as 2^20. */
static bool is_moderate(const om_tensor *x, int axis, int64_t offset) {
    const int64_t count = x->shape[axis], stride = x->strides[axis];
    const float *singles = x->data;
    const double *doubles = x->data;
    int moderate = 1;
    if (axis < x->rank - 1)
        for (int64_t k = 0; k < count; k++)
            moderate &= is_moderate(x, axis + 1, offset + k * stride);
    else if (x->dtype == OM_FLOAT32)
        for (int64_t k = 0; k < count; k++)
            moderate &= fabsf(singles[offset + k * stride]) < 0x1p20F;
    else
        for (int64_t k = 0; k < count; k++)
            moderate &= fabs(doubles[offset + k * stride]) < 0x1p20;
    return moderate;
}

/* The same numbers in the order of memory, and as one row if they have no gaps. */
static om_tensor in_memory_order(const om_tensor *grid) {
    int order[] = {0, 1, 2, 3};
    om_tensor sorted = *grid;
    sort_by_stride(order, 4, grid);
    for (int k = 0; k < 4; k++) {
        sorted.shape[k] = grid->shape[order[k]];
        sorted.strides[k] = grid->strides[order[k]];
    }
    if (is_row_major(&sorted))
        lay_out_rows(&sorted, grid->dtype, 1, (int64_t[]){om_tensor_elements(grid)});
    return sorted;
}

/* PyTorch has rules of its own for points that are NaN or very far away. */
static om_status sample(const om_tensor *x, const om_tensor *grid, const om_tensor *out,
                        om_padding padding, bool align_corners) {
    const om_tensor points = in_memory_order(grid);
    return is_moderate(&points, 0, 0) ? om_bilinear_sample(x, grid, out, padding, align_corners)
                                      : OM_ERROR_ARGUMENT;
}

bool aten_grid_sampler_2d(aten_call *call) {
    static const om_padding paddings[] = {OM_PADDING_ZEROS, OM_PADDING_BORDER,
                                          OM_PADDING_REFLECTION};
    enum { BILINEAR };
    om_tensor x, grid, out;
    int64_t mode = BILINEAR, padding = 0;
    bool align_corners = false;
    if (!read_tensor(call, WIDE_FLOATS, &x) || x.rank != 4 ||
        !read_tensor(call, 1U << x.dtype, &grid) || grid.rank != 4 || !read_int(call, &mode) ||
        mode != BILINEAR || !read_int(call, &padding) || padding < 0 || padding > 2 ||
        !read_flag(call, &align_corners) || !call_is_wanted(call, true))
        return false;
    lay_out_rows(&out, x.dtype, 4,
                 (int64_t[]){x.shape[0], x.shape[1], grid.shape[1], grid.shape[2]});
    return add_result(call, &out) &&
           RUN_KERNEL(call, sample(&x, &grid, &out, paddings[padding], align_corners));
}
