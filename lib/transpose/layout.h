/* A transpose, checked and reduced to its simplest strided copy. All devices start from it. */
#ifndef OM_TRANSPOSE_LAYOUT_H
#define OM_TRANSPOSE_LAYOUT_H

#include "core/cuda.h"
#include "core/element_size.h"
#include "core/tensor.h"

typedef struct om_copy_axis {
    int64_t length;
    int64_t in, out; /* strides in bytes */
} om_copy_axis;

/* Axes are sorted by the size of their output stride, smallest first. That stride is positive,
 * except on an axis that was flipped so that the input's rows are read forwards. No axis has
 * length 1, and no two could be merged. */
typedef struct om_copy_layout {
    om_dtype dtype;
    om_device device;
    om_extent in_extent, out_extent; /* as offsets from the data pointers */
    int64_t in_start, out_start;     /* bytes from the data pointers to where the axes start */
    int rank;
    om_copy_axis axes[OM_MAX_RANK];
} om_copy_layout;

static inline int64_t om_copy_bytes(const om_copy_layout *layout) {
    return layout->in_extent.elements * om_element_size(layout->dtype);
}

/* Checks `perm` and copies it to `axes`, with negative entries resolved. Null reverses the axes. */
om_status om_check_permutation(const int *perm, int rank, int *axes);

om_status om_transpose_layout(om_copy_layout *layout, const om_tensor *out, const om_tensor *in,
                              const int *perm);

typedef om_status om_cuda_transpose(om_place, const om_copy_layout *, void *out, const void *in);

#endif
