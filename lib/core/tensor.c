#include "core/tensor.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/arith.h"
#include "core/dtype.h"
#include "core/element_size.h"
#include "core/status.h"

/* Leaves kernels room to add and double byte offsets without overflow. */
static const int64_t MAX_BYTES = INT64_MAX / 8;

static om_status check_rank(int rank, const char *name) {
    if (rank < 0 || rank > OM_MAX_RANK)
        return OM_FAIL(OM_ERROR_SHAPE, "%s has rank %d; it must be from 0 to %d", name, rank,
                       OM_MAX_RANK);
    return OM_OK;
}

static om_status too_large(const om_tensor *tensor, const char *name) {
    return OM_FAIL(OM_ERROR_SHAPE, "%s, of shape %s, spans more bytes than can be addressed", name,
                   om_format_shape(tensor->rank, tensor->shape).text);
}

om_status om_tensor_init(om_tensor *tensor, void *data, om_dtype dtype, int rank,
                         const int64_t *shape, const int64_t *strides) {
    if (!tensor || (rank > 0 && !shape))
        return OM_FAIL(OM_ERROR_ARGUMENT, "the tensor or its shape is null");
    OM_TRY(check_rank(rank, "the tensor"));
    tensor->data = data;
    tensor->dtype = dtype;
    tensor->device = (om_device){OM_DEVICE_CPU, 0};
    tensor->rank = rank;
    uint64_t dense = 1; /* may wrap; the layout check then refuses the shape */
    for (int axis = rank - 1; axis >= 0; axis--) {
        tensor->shape[axis] = shape[axis];
        tensor->strides[axis] = strides ? strides[axis] : (int64_t)dense;
        dense *= (uint64_t)om_max(shape[axis], 1);
    }
    om_extent extent;
    return om_check_layout(tensor, "the tensor", &extent);
}

int64_t om_tensor_elements(const om_tensor *tensor) {
    uint64_t elements = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        elements *= (uint64_t)tensor->shape[axis];
    return (int64_t)elements;
}

om_status om_check_layout(const om_tensor *tensor, const char *name, om_extent *extent) {
    if (!tensor)
        return OM_FAIL(OM_ERROR_ARGUMENT, "%s is null", name);
    OM_TRY(check_rank(tensor->rank, name));
    const int64_t size = om_element_size(tensor->dtype);
    if (size == 0)
        return OM_FAIL(OM_ERROR_DTYPE, "%s has the unknown dtype %d", name, (int)tensor->dtype);
    if ((unsigned)tensor->device.kind > OM_DEVICE_CUDA)
        return OM_FAIL(OM_ERROR_DEVICE, "%s is on the unknown kind of device %d", name,
                       (int)tensor->device.kind);

    int64_t elements = 1, below = 0, above = 0;
    bool empty = false, overflow = false;
    for (int axis = 0; axis < tensor->rank; axis++) {
        const int64_t length = tensor->shape[axis];
        if (length < 0)
            return OM_FAIL(OM_ERROR_SHAPE, "%s has the negative length %" PRId64 " on axis %d",
                           name, length, axis);
        if (length == 0) {
            empty = true;
            continue;
        }
        int64_t span;
        overflow |= __builtin_mul_overflow(elements, length, &elements);
        overflow |= __builtin_mul_overflow(length - 1, tensor->strides[axis], &span);
        overflow |= span < 0 ? __builtin_sub_overflow(below, span, &below)
                             : __builtin_add_overflow(above, span, &above);
    }
    int64_t bytes;
    if (overflow || __builtin_mul_overflow(om_max(elements, om_max(below, above)), size, &bytes) ||
        bytes > MAX_BYTES)
        return too_large(tensor, name);
    *extent =
        empty ? (om_extent){0}
              : (om_extent){elements, (uintptr_t)(-below * size), (uintptr_t)((above + 1) * size)};
    return OM_OK;
}

om_status om_check_data(const void *data, om_dtype dtype, const char *name, om_extent *extent) {
    if (extent->elements == 0)
        return OM_OK;
    if (!data)
        return OM_FAIL(OM_ERROR_ARGUMENT, "%s has elements but its data is null", name);
    const size_t alignment = (size_t)om_element_size(dtype) >> (om_dtype_is_complex(dtype) ? 1 : 0);
    if ((uintptr_t)data & (alignment - 1))
        return OM_FAIL(OM_ERROR_ARGUMENT, "%s is not aligned to %zu bytes, as %s must be", name,
                       alignment, om_dtype_name(dtype));
    extent->low += (uintptr_t)data;
    extent->high += (uintptr_t)data;
    return OM_OK;
}

om_status om_check_input(const om_tensor *tensor, const char *name, om_extent *extent) {
    OM_TRY(om_check_layout(tensor, name, extent));
    return om_check_data(tensor->data, tensor->dtype, name, extent);
}

/* Whether each axis's stride is larger than the span of all the axes with smaller strides. */
static bool strides_nest(const om_tensor *tensor) {
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (tensor->shape[axis] == 1)
            continue;
        const int64_t step = om_abs(tensor->strides[axis]);
        int64_t span = 0;
        for (int other = 0; other < tensor->rank; other++)
            if (other != axis && tensor->shape[other] > 1 && om_abs(tensor->strides[other]) <= step)
                span += (tensor->shape[other] - 1) * om_abs(tensor->strides[other]);
        if (step <= span)
            return false;
    }
    return true;
}

static bool is_row_major(const om_tensor *tensor) {
    int64_t dense = 1;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        if (tensor->shape[axis] != 1 && tensor->strides[axis] != dense)
            return false;
        dense *= tensor->shape[axis];
    }
    return true;
}

om_status om_check_writable(const om_tensor *tensor, const char *name) {
    if (is_row_major(tensor) || om_tensor_elements(tensor) == 0 || strides_nest(tensor))
        return OM_OK;
    return OM_FAIL(OM_ERROR_OVERLAP, "%s may overlap itself: its shape is %s and its strides %s",
                   name, om_format_shape(tensor->rank, tensor->shape).text,
                   om_format_shape(tensor->rank, tensor->strides).text);
}

om_status om_check_output(const om_tensor *tensor, const char *name, om_extent *extent) {
    OM_TRY(om_check_input(tensor, name, extent));
    return om_check_writable(tensor, name);
}

om_status om_check_shape(const om_tensor *tensor, const char *name, int rank,
                         const int64_t *shape) {
    bool same = tensor->rank == rank;
    for (int axis = 0; same && axis < rank; axis++)
        same = tensor->shape[axis] == shape[axis];
    if (same)
        return OM_OK;
    return OM_FAIL(OM_ERROR_SHAPE, "%s has shape %s, but must have %s", name,
                   om_format_shape(tensor->rank, tensor->shape).text,
                   om_format_shape(rank, shape).text);
}

om_status om_check_disjoint(const om_extent *output, const char *output_name,
                            const om_extent *input, const char *input_name) {
    if (output->low < input->high && input->low < output->high)
        return OM_FAIL(OM_ERROR_OVERLAP, "%s overlaps %s in memory", output_name, input_name);
    return OM_OK;
}

static om_shape_text name_device(om_device device) {
    om_shape_text name = {"the CPU"};
    if (device.kind == OM_DEVICE_CUDA)
        snprintf(name.text, sizeof name.text, "GPU %d", device.index);
    return name;
}

om_status om_check_same_device(const om_tensor *tensor, const char *name, const om_tensor *other,
                               const char *other_name) {
    if (om_same_device(tensor->device, other->device))
        return OM_OK;
    return OM_FAIL(OM_ERROR_DEVICE, "%s is on %s, but %s is on %s", name,
                   name_device(tensor->device).text, other_name, name_device(other->device).text);
}

om_status om_check_axis(int axis, int rank, int *normalised) {
    if (axis < -rank || axis >= rank)
        return OM_FAIL(OM_ERROR_ARGUMENT, "axis %d is out of range for rank %d", axis, rank);
    *normalised = axis < 0 ? axis + rank : axis;
    return OM_OK;
}

om_shape_text om_format_shape(int rank, const int64_t *shape) {
    enum { LONGEST_ENTRY = 32 };
    om_shape_text result = {"("};
    size_t used = 1;
    int axis = 0;
    for (; axis < rank && used + LONGEST_ENTRY < sizeof result.text; axis++)
        used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%" PRId64,
                                 axis ? ", " : "", shape[axis]);
    snprintf(result.text + used, sizeof result.text - used, "%s)", axis < rank ? ", ..." : "");
    return result;
}
