/* What the CPU plans share. */
#include <string.h>

#include "core/dispatch.h"
#include "spatial/kernels.h"

OM_DISPATCH_TABLE(spatial_kernels, om_spatial_float32);
OM_DISPATCH_TABLE(spatial_kernels, om_spatial_float64);

const spatial_kernels *om_spatial_kernels(om_dtype dtype, om_isa isa) {
    return dtype == OM_FLOAT32 ? om_spatial_float32[isa] : om_spatial_float64[isa];
}

typedef struct clear_axis {
    int64_t length, stride;
} clear_axis;

static void clear_axes(char *data, const clear_axis *axes, int count, int64_t size, int64_t run) {
    if (count == 0) {
        memset(data, 0, (size_t)(run * size));
        return;
    }
    for (int64_t k = 0; k < axes->length; k++)
        clear_axes(data + k * axes->stride * size, axes + 1, count - 1, size, run);
}

void om_spatial_clear_cpu(const spatial_view *view, om_dtype dtype, const int64_t shape[4]) {
    const int64_t strides[] = {view->image, view->channel, view->row, view->column};
    const int64_t size = (int64_t)om_dtype_size(dtype);
    char *lowest = view->data;
    clear_axis axes[4]; /* by falling stride */
    int count = 0;
    if (!shape[0] || !shape[1] || !shape[2] || !shape[3])
        return;
    for (int axis = 0; axis < 4; axis++) {
        if (shape[axis] == 1)
            continue;
        lowest += om_min(strides[axis], 0) * (shape[axis] - 1) * size;
        int slot = count++;
        for (; slot > 0 && axes[slot - 1].stride < om_abs(strides[axis]); slot--)
            axes[slot] = axes[slot - 1];
        axes[slot] = (clear_axis){shape[axis], om_abs(strides[axis])};
    }
    int64_t run = 1;
    while (count > 0 && axes[count - 1].stride == run)
        run *= axes[--count].length;
    clear_axes(lowest, axes, count, size, run);
}
