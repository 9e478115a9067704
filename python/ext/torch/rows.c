/* Operators that work along rows: softmax, norms and cumulative sums. */
#include <float.h>
#include <opmark/norm.h>
#include <opmark/scan.h>
#include <string.h>

#include "kernels.h"
#include "strides.h"

static bool add_rows_like(aten_call *call, om_tensor *out, const om_tensor *x, om_dtype dtype) {
    lay_out_rows(out, dtype, x->rank, x->shape);
    return add_result(call, out);
}

typedef om_status softmax_fn(const om_tensor *, const om_tensor *, int, const om_softmax_options *);

static bool softmax(aten_call *call, softmax_fn *function) {
    om_tensor x, out;
    int axis;
    bool half_to_float = false;
    return read_tensor(call, MODEL_FLOATS, &x) && read_axis(call, &x, &axis) &&
           read_flag(call, &half_to_float) && !half_to_float && call_is_wanted(call, true) &&
           add_rows_like(call, &out, &x, x.dtype) &&
           RUN_KERNEL(call, function(&out, &x, axis, NULL));
}

bool aten_softmax(aten_call *call) {
    return softmax(call, om_softmax);
}

bool aten_log_softmax(aten_call *call) {
    return softmax(call, om_log_softmax);
}

/* The bits of an element, and those of minus infinity. A NaN's magnitude lies above infinity's. */
static uint32_t bits_at(const om_tensor *x, int64_t offset) {
    uint32_t wide;
    if (x->dtype != OM_FLOAT32)
        return (uint32_t)((const uint16_t *)x->data)[offset] << 16;
    memcpy(&wide, (const float *)x->data + offset, sizeof wide);
    return wide;
}

static uint32_t minus_infinity(om_dtype dtype) {
    return dtype == OM_FLOAT16 ? 0xfc000000 : 0xff800000;
}

/* `index` counts the elements in row-major order. */
static bool row_is_masked(const om_tensor *x, int axis, int64_t index) {
    int64_t offset = 0, k = 0;
    for (int other = x->rank - 1; other >= 0; index /= x->shape[other--])
        offset += index % x->shape[other] * x->strides[other];
    while (k < x->shape[axis] &&
           bits_at(x, offset + k * x->strides[axis]) == minus_infinity(x->dtype))
        k++;
    return k == x->shape[axis];
}

/* A row of nothing but minus infinity gives zeros. Softmax has filled such a row with NaN. */
static om_status safe_softmax(const om_tensor *out, const om_tensor *x, int axis) {
    const om_status status = om_softmax(out, x, axis, NULL);
    const int64_t step = out->strides[axis], span = step * out->shape[axis];
    const int64_t elements = status == OM_OK ? om_tensor_elements(out) : 0;
    const size_t size = om_dtype_size(out->dtype);
    for (int64_t block = 0; block < elements; block += span)
        for (int64_t first = block; first < block + step; first++)
            if (bits_at(out, first) << 1 > minus_infinity(out->dtype) << 1 &&
                row_is_masked(x, axis, first))
                for (int64_t index = first; index < block + span; index += step)
                    memset((char *)out->data + (size_t)index * size, 0, size);
    return status;
}

bool aten_safe_softmax(aten_call *call) {
    om_tensor x, out;
    int axis;
    if (!read_tensor(call, MODEL_FLOATS, &x) || !read_axis(call, &x, &axis))
        return false;
    om_dtype dtype = x.dtype;
    return read_dtype(call, &dtype) && dtype == x.dtype && call_is_wanted(call, true) &&
           add_rows_like(call, &out, &x, dtype) && RUN_KERNEL(call, safe_softmax(&out, &x, axis));
}

/* Reads `input` and `normalized_shape`. */
static bool read_norm(aten_call *call, om_tensor *x, om_norm_options *options) {
    int64_t shape[OM_MAX_RANK];
    *options = (om_norm_options){0};
    if (!read_tensor(call, MODEL_FLOATS, x) || !read_ints(call, shape, &options->axis_count))
        return false;
    sign(call, options->axis_count);
    return options->axis_count > 0 && options->axis_count <= x->rank &&
           memcmp(shape, x->shape + x->rank - options->axis_count,
                  (size_t)options->axis_count * sizeof *shape) == 0;
}

bool aten_layer_norm(aten_call *call) {
    om_tensor x, storage[2], out, mean, rstd;
    const om_tensor *weight, *bias;
    om_norm_options options;
    double eps = 0;
    if (!read_norm(call, &x, &options) || !read_optional_tensor(call, &storage[0], &weight) ||
        !read_optional_tensor(call, &storage[1], &bias) || !read_double(call, &eps) ||
        (weight && bias && weight->dtype != bias->dtype) || !call_is_wanted(call, true))
        return false;
    int64_t shape[OM_MAX_RANK];
    for (int axis = 0; axis < x.rank; axis++)
        shape[axis] = axis < x.rank - options.axis_count ? x.shape[axis] : 1;
    const om_dtype dtype = weight ? weight->dtype : bias ? bias->dtype : x.dtype;
    lay_out_rows(&mean, dtype, x.rank, shape);
    lay_out_rows(&rstd, dtype, x.rank, shape);
    return add_rows_like(call, &out, &x, x.dtype) && add_result(call, &mean) &&
           add_result(call, &rstd) &&
           RUN_KERNEL(call, om_layer_norm(&out, &mean, &rstd, &x, weight, bias, eps, &options));
}

/* As those of a row-major tensor, or of a slice of one. */
static bool has_usual_strides(const om_tensor *x) {
    int64_t least = 1;
    for (int axis = x->rank - 1; axis >= 0; axis--) {
        if (x->strides[axis] < least)
            return false;
        least = x->strides[axis] * x->shape[axis];
    }
    return true;
}

/* PyTorch composes this of several operators, through which any other order of axes passes. */
bool aten_rms_norm(aten_call *call) {
    om_tensor x, storage, out;
    const om_tensor *weight;
    om_norm_options options;
    double eps = FLT_EPSILON;
    return read_norm(call, &x, &options) && read_optional_tensor(call, &storage, &weight) &&
           read_double(call, &eps) && has_usual_strides(&x) &&
           (!weight || (weight->dtype == x.dtype && has_usual_strides(weight))) &&
           call_is_wanted(call, true) && add_rows_like(call, &out, &x, x.dtype) &&
           RUN_KERNEL(call, om_rms_norm(&out, NULL, &x, weight, eps, &options));
}

static bool is_integer(om_dtype dtype) {
    return dtype <= OM_INT16 || dtype == OM_INT32 || dtype == OM_INT64;
}

bool aten_cumsum(aten_call *call) {
    om_tensor x, out;
    int axis;
    if (!read_tensor(call, ANY_DTYPE, &x) || !read_axis(call, &x, &axis) ||
        (x.dtype < OM_FLOAT16 && !is_integer(x.dtype)))
        return false;
    om_dtype dtype = is_integer(x.dtype) ? OM_INT64 : x.dtype;
    /* PyTorch converts the terms before it adds them. Only for integers is that the same. */
    return read_dtype(call, &dtype) &&
           (is_integer(x.dtype) ? is_integer(dtype) : dtype == x.dtype) &&
           call_is_wanted(call, true) && add_rows_like(call, &out, &x, dtype) &&
           RUN_KERNEL(call, om_cumsum(&out, &x, axis, 0));
}
