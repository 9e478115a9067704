#include "scan/problem.h"

#include <opmark/scan.h>

#include "core/dtype.h"
#include "core/element_size.h"
#include "core/layout.h"
#include "core/status.h"

static om_status check_dtypes(om_dtype out, om_dtype in) {
    if (out == OM_BOOL)
        return OM_FAIL(OM_ERROR_DTYPE, "out is bool, which cannot hold a sum");
    if (om_dtype_is_complex(out) != om_dtype_is_complex(in) ||
        (om_dtype_is_integer(out) && om_dtype_is_float(in)))
        return OM_FAIL(OM_ERROR_DTYPE, "cumsum cannot sum %s into %s", om_dtype_name(in),
                       om_dtype_name(out));
    return OM_OK;
}

static om_dtype real_part(om_dtype dtype) {
    return dtype == OM_COMPLEX64 ? OM_FLOAT32 : dtype == OM_COMPLEX128 ? OM_FLOAT64 : dtype;
}

enum { OUT, IN, OPERANDS }; /* the output comes first, as it decides the order of the dims */

static scan_dim dim_of(const om_axis *axis) {
    return (scan_dim){.length = axis->length, .in = axis->stride[IN], .out = axis->stride[OUT]};
}

/* The axis of the scan is set aside, and the others are sorted and merged. */
static void normalise(scan_problem *problem, const om_tensor *out, const om_tensor *in, int axis) {
    const int64_t in_size = om_element_size(in->dtype);
    const int64_t out_size = om_element_size(out->dtype);
    om_layout others;
    om_layout_init(&others, OPERANDS);
    problem->same_layout = in_size == out_size;
    if (om_dtype_is_complex(in->dtype))
        om_layout_insert(&others, &(om_axis){2, {[OUT] = out_size / 2, [IN] = in_size / 2}});
    for (int k = 0; k < in->rank; k++) {
        if (in->shape[k] == 1)
            continue;
        const om_axis next = {
            in->shape[k], {[OUT] = out->strides[k] * out_size, [IN] = in->strides[k] * in_size}};
        problem->same_layout &= next.stride[IN] == next.stride[OUT];
        if (k == axis)
            problem->axis = dim_of(&next);
        else
            om_layout_insert(&others, &next);
    }
    om_layout_merge(&others);
    problem->in_start = others.start[IN];
    problem->out_start = others.start[OUT];
    problem->rank = others.rank;
    for (int k = 0; k < others.rank; k++)
        problem->dims[k] = dim_of(&others.axes[k]);
}

om_status om_scan_describe(scan_problem *problem, const om_tensor *out, const om_tensor *in,
                           int axis, unsigned flags) {
    OM_TRY(om_check_layout(in, "the input", &problem->in_extent));
    OM_TRY(om_check_layout(out, "out", &problem->out_extent));
    OM_TRY(om_check_same_device(out, "out", in, "the input"));
    OM_TRY(om_check_shape(out, "out", in->rank, in->shape));
    OM_TRY(om_check_writable(out, "out"));
    OM_TRY(check_dtypes(out->dtype, in->dtype));
    if (in->rank > 0 || (axis != 0 && axis != -1))
        OM_TRY(om_check_axis(axis, in->rank, &axis));
    if (flags & ~(unsigned)(OM_SCAN_EXCLUSIVE | OM_SCAN_REVERSE))
        return OM_FAIL(OM_ERROR_ARGUMENT, "the flags 0x%x have unknown bits", flags);

    problem->device = in->device;
    problem->in_dtype = real_part(in->dtype);
    problem->out_dtype = real_part(out->dtype);
    problem->exclusive = flags & OM_SCAN_EXCLUSIVE;
    problem->same_layout = false;
    problem->in_start = problem->out_start = 0;
    problem->axis = (scan_dim){1, 0, 0};
    problem->rank = 0;
    if (problem->in_extent.elements > 0)
        normalise(problem, out, in, axis);
    if (flags & OM_SCAN_REVERSE)
        om_scan_flip(problem, &problem->axis);
    return OM_OK;
}

om_status om_scan_explain_data(const scan_problem *problem, const void *out, const void *in) {
    om_extent in_extent = problem->in_extent, out_extent = problem->out_extent;
    OM_TRY(om_check_data(in, problem->in_dtype, "the input", &in_extent));
    OM_TRY(om_check_data(out, problem->out_dtype, "out", &out_extent));
    if (out == in && problem->same_layout)
        return OM_OK;
    return om_check_disjoint(&out_extent, "out", &in_extent, "the input");
}
