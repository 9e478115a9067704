#include "scan/problem.h"

#include <opmark/scan.h>

#include "core/dtype.h"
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

static void insert_dim(scan_problem *problem, scan_dim dim) {
    if (dim.out < 0)
        om_scan_flip(problem, &dim);
    int slot = problem->rank++;
    for (; slot > 0 && problem->dims[slot - 1].out > dim.out; slot--)
        problem->dims[slot] = problem->dims[slot - 1];
    problem->dims[slot] = dim;
}

static void merge_dims(scan_problem *problem) {
    int kept = 0;
    for (int k = 1; k < problem->rank; k++) {
        if (om_scan_continues(problem->dims[kept], problem->dims[k]))
            problem->dims[kept].length *= problem->dims[k].length;
        else
            problem->dims[++kept] = problem->dims[k];
    }
    problem->rank = problem->rank ? kept + 1 : 0;
}

static void normalise(scan_problem *problem, const om_tensor *out, const om_tensor *in, int axis) {
    const int64_t in_size = (int64_t)om_dtype_size(in->dtype);
    const int64_t out_size = (int64_t)om_dtype_size(out->dtype);
    problem->same_layout = in_size == out_size;
    if (om_dtype_is_complex(in->dtype))
        insert_dim(problem, (scan_dim){2, in_size / 2, out_size / 2});
    for (int k = 0; k < in->rank; k++) {
        if (in->shape[k] == 1)
            continue;
        const scan_dim dim = {in->shape[k], in->strides[k] * in_size, out->strides[k] * out_size};
        problem->same_layout &= dim.in == dim.out;
        if (k == axis)
            problem->axis = dim;
        else
            insert_dim(problem, dim);
    }
    merge_dims(problem);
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

om_status om_scan_check_data(const scan_problem *problem, const void *out, const void *in) {
    om_extent in_extent = problem->in_extent, out_extent = problem->out_extent;
    OM_TRY(om_check_data(in, problem->in_dtype, "the input", &in_extent));
    OM_TRY(om_check_data(out, problem->out_dtype, "out", &out_extent));
    if (out == in && problem->same_layout)
        return OM_OK;
    return om_check_disjoint(&out_extent, "out", &in_extent, "the input");
}
