#include "spatial/clear.h"

#include <string.h>

#include "core/layout.h"

/* Clears a run of `bytes` at each index of the loops [first, end). */
static void clear_loops(char *data, const om_axis *first, const om_axis *end, size_t bytes) {
    if (first == end) {
        memset(data, 0, bytes);
        return;
    }
    const om_axis *outer = end - 1;
    for (int64_t k = 0; k < outer->length; k++)
        clear_loops(data + k * outer->stride[0], first, outer, bytes);
}

void om_spatial_clear(const spatial_view *view, om_dtype dtype, const int64_t shape[4]) {
    if (!shape[0] || !shape[1] || !shape[2] || !shape[3])
        return;
    const int64_t strides[] = {view->image, view->channel, view->row, view->column};
    const int64_t size = (int64_t)om_dtype_size(dtype);
    om_layout layout;
    om_layout_init(&layout, 1);
    for (int axis = 3; axis >= 0; axis--) {
        om_axis loop;
        loop.length = shape[axis];
        loop.stride[0] = strides[axis] * size;
        om_layout_insert(&layout, &loop);
    }
    om_layout_merge(&layout);
    const bool has_runs = layout.rank > 0 && layout.axes[0].stride[0] == size;
    clear_loops((char *)view->data + layout.start[0], layout.axes + has_runs,
                layout.axes + layout.rank,
                (size_t)(has_runs ? layout.axes[0].length * size : size));
}
