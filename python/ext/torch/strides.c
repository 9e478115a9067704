#include "strides.h"

void lay_out_rows(om_tensor *out, om_dtype dtype, int rank, const int64_t *shape) {
    out->dtype = dtype;
    out->device = (om_device){OM_DEVICE_CPU, 0};
    out->rank = rank;
    uint64_t stride = 1; /* may wrap; PyTorch's allocator then refuses the shape */
    for (int axis = rank - 1; axis >= 0; axis--) {
        out->shape[axis] = shape[axis];
        out->strides[axis] = (int64_t)stride;
        stride *= (uint64_t)shape[axis];
    }
}

void lay_out_in_order(om_tensor *out, const int *order) {
    uint64_t stride = 1;
    for (int k = out->rank - 1; k >= 0; k--) {
        out->strides[order[k]] = (int64_t)stride;
        stride *= (uint64_t)out->shape[order[k]];
    }
}

/* The axis in the k-th place from the outside. */
static int channels_last_axis(int rank, int k) {
    return k == 0 ? 0 : k == rank - 1 ? 1 : k + 1;
}

void lay_out_channels_last(om_tensor *out) {
    int order[OM_MAX_RANK];
    for (int k = 0; k < out->rank; k++)
        order[k] = channels_last_axis(out->rank, k);
    lay_out_in_order(out, order);
}

static bool has_strides_of(const om_tensor *x, const om_tensor *other) {
    for (int axis = 0; axis < x->rank; axis++)
        if (x->shape[axis] > 1 && x->strides[axis] != other->strides[axis])
            return false;
    return true;
}

bool is_row_major(const om_tensor *x) {
    om_tensor dense;
    lay_out_rows(&dense, x->dtype, x->rank, x->shape);
    return has_strides_of(x, &dense);
}

/* Positive if axis `a` belongs outside axis `b`, and 0 if the strides do not say. */
static int compare_axes(const om_tensor *x, int a, int b) {
    if (x->strides[a] == 0 || x->strides[b] == 0)
        return 0;
    if (x->strides[a] != x->strides[b])
        return x->strides[a] > x->strides[b] ? 1 : -1;
    return x->shape[a] > x->shape[b];
}

/* Keeps the order that the axes of `x` have in memory. Ties fall as in PyTorch's insertion sort,
 * which starts at the innermost axis and steps over those that it cannot place. */
static void lay_out_in_order_of(om_tensor *out, const om_tensor *x) {
    int order[OM_MAX_RANK];
    for (int axis = 0; axis < x->rank; axis++)
        order[axis] = axis;
    for (int start = x->rank - 2; start >= 0; start--) {
        for (int outer = start, inner = start + 1; inner < x->rank; inner++) {
            const int axis = order[outer], verdict = compare_axes(x, order[inner], axis);
            if (verdict < 0)
                break;
            if (verdict > 0) {
                order[outer] = order[inner];
                order[inner] = axis;
                outer = inner;
            }
        }
    }
    lay_out_in_order(out, order);
}

/* Whether the elements fill their span without a gap or an overlap. */
static bool is_dense(const om_tensor *x) {
    const int64_t elements = om_tensor_elements(x);
    for (int64_t filled = 1; filled < elements;) {
        int axis = 0;
        while (axis < x->rank && (x->shape[axis] == 1 || x->strides[axis] != filled))
            axis++;
        if (axis == x->rank)
            return false;
        filled *= x->shape[axis];
    }
    return true;
}

void lay_out_like(om_tensor *out, const om_tensor *x) {
    *out = *x;
    if (!is_dense(x))
        lay_out_in_order_of(out, x);
}

void lay_out_elementwise(om_tensor *out, const om_tensor *x) {
    lay_out_rows(out, x->dtype, x->rank, x->shape);
    if (has_strides_of(x, out))
        return;
    lay_out_channels_last(out);
    if (x->rank != 4 || !has_strides_of(x, out))
        lay_out_like(out, x);
}

bool suggests_channels_last(const om_tensor *x) {
    if ((x->rank != 4 && x->rank != 5) || x->strides[1] == 0)
        return false;
    int64_t least = 0;
    for (int k = x->rank - 1; k >= 0; k--) {
        const int axis = channels_last_axis(x->rank, k);
        if (x->strides[axis] < least || (axis == 0 && least == x->strides[1]))
            return false;
        least = x->strides[axis] * x->shape[axis];
    }
    return true;
}

void sort_by_stride(int *axes, int count, const om_tensor *x) {
    for (int next = 1; next < count; next++) {
        const int axis = axes[next];
        int place = next;
        for (; place > 0 && x->strides[axes[place - 1]] < x->strides[axis]; place--)
            axes[place] = axes[place - 1];
        axes[place] = axis;
    }
}

bool has_shape(const om_tensor *x, int rank, const int64_t *shape) {
    bool same = x->rank == rank;
    for (int axis = 0; same && axis < rank; axis++)
        same = x->shape[axis] == shape[axis];
    return same;
}
