#include "transpose/layout.h"

#include "core/status.h"
#include "core/system.h"

om_status om_check_permutation(const int *perm, int rank, int *axes) {
    uint64_t seen = 0;
    for (int k = 0; k < rank; k++) {
        OM_TRY(om_check_axis(perm ? perm[k] : rank - 1 - k, rank, &axes[k]));
        if (seen >> axes[k] & 1)
            return OM_FAIL(OM_ERROR_ARGUMENT, "perm names axis %d twice", axes[k]);
        seen |= UINT64_C(1) << axes[k];
    }
    return OM_OK;
}

static void reverse_axis(om_copy_layout *layout, om_copy_axis *axis) {
    layout->in_start += (axis->length - 1) * axis->in;
    layout->out_start += (axis->length - 1) * axis->out;
    *axis = (om_copy_axis){axis->length, -axis->in, -axis->out};
}

static void insert_axis(om_copy_layout *layout, om_copy_axis axis) {
    if (axis.out < 0)
        reverse_axis(layout, &axis);
    int place = layout->rank++;
    for (; place > 0 && layout->axes[place - 1].out > axis.out; place--)
        layout->axes[place] = layout->axes[place - 1];
    layout->axes[place] = axis;
}

static void merge_axes(om_copy_layout *layout) {
    int kept = layout->rank > 0;
    for (int k = 1; k < layout->rank; k++) {
        om_copy_axis *inner = &layout->axes[kept - 1];
        const om_copy_axis axis = layout->axes[k];
        if (axis.in == inner->length * inner->in && axis.out == inner->length * inner->out)
            inner->length *= axis.length;
        else
            layout->axes[kept++] = axis;
    }
    layout->rank = kept;
}

/* Vector kernels read a row forwards, but can write long rows in any order. */
static void read_rows_forwards(om_copy_layout *layout, int64_t size) {
    for (int k = 1; k < layout->rank; k++)
        if (layout->axes[k].in == -size && layout->axes[0].length * size >= OM_CACHE_LINE)
            reverse_axis(layout, &layout->axes[k]);
}

om_status om_transpose_layout(om_copy_layout *layout, const om_tensor *out, const om_tensor *in,
                              const int *perm) {
    int axes[OM_MAX_RANK];
    int64_t shape[OM_MAX_RANK];
    OM_TRY(om_check_layout(in, "the input", &layout->in_extent));
    OM_TRY(om_check_layout(out, "out", &layout->out_extent));
    OM_TRY(om_check_same_device(out, "out", in, "the input"));
    const int rank = in->rank;
    OM_TRY(om_check_permutation(perm, rank, axes));
    if (out->dtype != in->dtype)
        return OM_FAIL(OM_ERROR_DTYPE, "out is %s, but must be %s, as the input is",
                       om_dtype_name(out->dtype), om_dtype_name(in->dtype));
    for (int k = 0; k < rank; k++)
        shape[k] = in->shape[axes[k]];
    OM_TRY(om_check_shape(out, "out", rank, shape));
    OM_TRY(om_check_writable(out, "out"));

    const int64_t size = (int64_t)om_dtype_size(in->dtype);
    layout->dtype = in->dtype;
    layout->device = in->device;
    layout->in_start = layout->out_start = 0;
    layout->rank = 0;
    for (int k = 0; k < rank && layout->in_extent.elements > 0; k++)
        if (shape[k] > 1)
            insert_axis(layout, (om_copy_axis){shape[k], in->strides[axes[k]] * size,
                                               out->strides[k] * size});
    merge_axes(layout);
    read_rows_forwards(layout, size);
    return OM_OK;
}
