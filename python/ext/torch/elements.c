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
    return read_floats(call, &x) &&
           read_choice(call, (const char *[]){"none", "tanh", NULL}, &approximate) &&
           activate(call, &x, approximate ? om_gelu_tanh : om_gelu);
}

bool aten_silu(aten_call *call) {
    om_tensor x;
    return read_floats(call, &x) && activate(call, &x, om_silu);
}

bool aten_tanh(aten_call *call) {
    om_tensor x;
    return read_floats(call, &x) && activate(call, &x, om_tanh);
}

bool aten_sigmoid(aten_call *call) {
    om_tensor x;
    return read_floats(call, &x) && activate(call, &x, om_sigmoid);
}

/* Many calls describe one copy, so the signature starts afresh. It has the runs of axes that are
 * neighbours in both tensors, from the innermost in `out`. */
static void sign_copy(aten_call *call, uint64_t start, const om_tensor *out, const om_tensor *x) {
    call->signature = start;
    sign(call, x->dtype);
    const int64_t elements = call->measured || call->rehearsal ? om_tensor_elements(x) : 0;
    for (int64_t filled = 1, continued = -1; filled < elements;) {
        const int axis = axis_with_stride(out, filled);
        if (x->strides[axis] != continued) {
            sign(call, filled);
            sign(call, x->strides[axis]);
        }
        continued = x->strides[axis] * x->shape[axis];
        filled *= x->shape[axis];
    }
    sign(call, elements);
}

bool aten_clone(aten_call *call) {
    om_tensor x, out;
    memory_format format = FORMAT_PRESERVE;
    const uint64_t start = call->signature;
    if (!read_tensor(call, &x) || !read_format(call, &format))
        return false;
    if (format == FORMAT_PRESERVE)
        lay_out_like(&out, &x);
    else
        lay_out_rows(&out, x.dtype, x.rank, x.shape);
    if (format >= FORMAT_CHANNELS_LAST) {
        if (x.rank != (format == FORMAT_CHANNELS_LAST ? 4 : 5))
            return false;
        lay_out_channels_last(&out);
    }
    sign_copy(call, start, &out, &x);
    int same_order[OM_MAX_RANK];
    for (int axis = 0; axis < x.rank; axis++)
        same_order[axis] = axis;
    return call_is_wanted(call, true) && add_result(call, &out) &&
           RUN_KERNEL(call, om_transpose(&out, &x, same_order));
}
