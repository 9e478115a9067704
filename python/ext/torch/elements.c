/* Operators that treat each element alone: activations and copies. */
#include <opmark/activation.h>
#include <opmark/transpose.h>

#include "kernels.h"
#include "strides.h"

typedef om_status activation_fn(const om_tensor *, const om_tensor *,
                                const om_activation_options *);

static bool activate(aten_call *call, const om_tensor *x, activation_fn *function) {
    om_tensor out;
    lay_out_elementwise(&out, x);
    return call_is_wanted(call, true) && add_result(call, &out) &&
           RUN_KERNEL(call, function(&out, x, NULL));
}

bool aten_gelu(aten_call *call) {
    om_tensor x;
    int approximate;
    return read_tensor(call, MODEL_FLOATS, &x) &&
           read_choice(call, (const char *[]){"none", "tanh", NULL}, &approximate) &&
           activate(call, &x, approximate ? om_gelu_tanh : om_gelu);
}

bool aten_silu(aten_call *call) {
    om_tensor x;
    return read_tensor(call, MODEL_FLOATS, &x) && activate(call, &x, om_silu);
}

bool aten_tanh(aten_call *call) {
    om_tensor x;
    return read_tensor(call, MODEL_FLOATS, &x) && activate(call, &x, om_tanh);
}

bool aten_sigmoid(aten_call *call) {
    om_tensor x;
    return read_tensor(call, MODEL_FLOATS, &x) && activate(call, &x, om_sigmoid);
}

/* The axes longer than 1, from the outermost in memory. Returns their number. */
static int order_axes(int *order, const om_tensor *x) {
    int count = 0;
    for (int axis = 0; axis < x->rank; axis++)
        if (x->shape[axis] > 1)
            order[count++] = axis;
    sort_by_stride(order, count, x);
    return count;
}

/* Whether `x` has no broadcast axis, and the given ones in another order. */
static bool is_transposed(const om_tensor *x, const int *order, int count) {
    bool transposed = false;
    for (int k = 0; k < count; k++) {
        if (x->strides[order[k]] == 0)
            return false;
        transposed |= k > 0 && x->strides[order[k - 1]] < x->strides[order[k]];
    }
    return transposed;
}

/* Many calls describe one copy, so axes that are neighbours in both tensors count as one. */
static void sign_copy(aten_call *call, const om_tensor *out, const om_tensor *x, const int *order,
                      int count) {
    int64_t length = 1;
    sign(call, x->dtype);
    for (int k = 0; k < count; k++) {
        const int axis = order[k], inner = order[k + 1 < count ? k + 1 : k];
        length *= x->shape[axis];
        if (inner == axis || x->strides[axis] != x->strides[inner] * x->shape[inner] ||
            out->strides[axis] != out->strides[inner] * x->shape[inner]) {
            sign(call, length);
            sign(call, x->strides[axis]);
            sign(call, out->strides[axis]);
            length = 1;
        }
    }
}

/* contiguous, clone, reshape and to all end here. Only copies that reorder axes are taken. */
bool aten_copy(aten_call *call) {
    om_tensor x, out;
    int order[OM_MAX_RANK];
    const aten_value *self = &call->args[0], *source = &call->args[1];
    if ((host_is_contiguous(source) && host_is_contiguous(self)) ||
        !host_view(source, ANY_DTYPE, &x, false) || !host_view(self, 1U << x.dtype, &out, false) ||
        !has_shape(&out, x.rank, x.shape))
        return false;
    const int count = order_axes(order, &out);
    if (!is_transposed(&x, order, count))
        return false;
    sign_copy(call, &out, &x, order, count);
    for (int axis = 0; axis < x.rank; axis++)
        order[axis] = axis;
    return call_is_wanted(call, true) && add_result(call, &out) &&
           RUN_KERNEL(call, om_transpose(&out, &x, order));
}
