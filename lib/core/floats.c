#include "core/floats.h"

#include "core/status.h"

_Static_assert(OM_FLOAT_INDEX(OM_BFLOAT16) == 1 && OM_FLOAT_INDEX(OM_FLOAT32) == 2,
               "the dtypes must be neighbours");

om_status om_check_on_cpu(const om_tensor *tensor, const char *name) {
    if (om_on_gpu(tensor))
        return OM_FAIL(OM_ERROR_DEVICE, "%s is on a GPU, but this operator runs only on the CPU",
                       name);
    return OM_OK;
}

om_status om_check_max_threads(int max_threads) {
    if (max_threads < 0)
        return OM_FAIL(OM_ERROR_ARGUMENT, "max_threads is %d, but must not be negative",
                       max_threads);
    return OM_OK;
}

static bool is_in_place(const om_tensor *out, const om_tensor *x) {
    bool same = out->data == x->data;
    for (int axis = 0; same && axis < x->rank; axis++)
        same = x->shape[axis] == 1 || out->strides[axis] == x->strides[axis];
    return same;
}

om_status om_check_float_map(const om_tensor *out, const om_tensor *x, om_extent *written,
                             om_extent *read) {
    OM_TRY(om_check_input(x, "x", read));
    OM_TRY(om_check_output(out, "out", written));
    OM_TRY(om_check_on_cpu(x, "x"));
    OM_TRY(om_check_on_cpu(out, "out"));
    if ((unsigned)OM_FLOAT_INDEX(x->dtype) >= OM_FLOAT_TYPES)
        return OM_FAIL(OM_ERROR_DTYPE, "x holds %s, but must hold float32, bfloat16 or float16",
                       om_dtype_name(x->dtype));
    if (out->dtype != x->dtype)
        return OM_FAIL(OM_ERROR_DTYPE, "out holds %s, but x holds %s; they must have one dtype",
                       om_dtype_name(out->dtype), om_dtype_name(x->dtype));
    OM_TRY(om_check_shape(out, "out", x->rank, x->shape));
    return is_in_place(out, x) ? OM_OK : om_check_disjoint(written, "out", read, "x");
}
