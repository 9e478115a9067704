#include "transpose/layout.h"

#include "core/layout.h"
#include "core/status.h"
#include "cpu/caches.h"

enum { OUT, IN, OPERANDS };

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

/* Vector kernels read a row forwards, but can write long rows in any order. */
static void read_rows_forwards(om_layout *loops, int64_t size) {
    for (int k = 1; k < loops->rank; k++)
        if (loops->axes[k].stride[IN] == -size && loops->axes[0].length * size >= OM_CACHE_LINE)
            om_layout_flip(loops, &loops->axes[k]);
}

static void normalise(om_copy_layout *layout, const om_tensor *out, const om_tensor *in, int rank,
                      const int *axes) {
    const int64_t size = om_element_size(in->dtype);
    om_layout loops;
    om_layout_init(&loops, OPERANDS);
    for (int k = 0; k < rank && layout->in_extent.elements > 0; k++)
        if (out->shape[k] > 1) /* the stride of any other axis may be too large to multiply */
            om_layout_insert(
                &loops,
                &(om_axis){out->shape[k],
                           {[OUT] = out->strides[k] * size, [IN] = in->strides[axes[k]] * size}});
    om_layout_merge(&loops);
    read_rows_forwards(&loops, size);

    layout->in_start = loops.start[IN];
    layout->out_start = loops.start[OUT];
    layout->rank = loops.rank;
    for (int k = 0; k < loops.rank; k++)
        layout->axes[k] = (om_copy_axis){.length = loops.axes[k].length,
                                         .in = loops.axes[k].stride[IN],
                                         .out = loops.axes[k].stride[OUT]};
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

    layout->dtype = in->dtype;
    layout->device = in->device;
    normalise(layout, out, in, rank, axes);
    return OM_OK;
}
