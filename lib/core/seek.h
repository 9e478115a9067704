/* Finding a place in a layout, for loops that are shared among threads. */
#ifndef OM_CORE_SEEK_H
#define OM_CORE_SEEK_H

#include "core/layout.h"

/* Adds outer axes of length 1, so that code may assume at least `rank` axes. */
OM_LAYOUT_INLINE void om_layout_pad(om_layout *layout, int rank) {
    while (layout->rank < rank)
        layout->axes[layout->rank++] = (om_axis){.length = 1};
}

/* Gives the byte offsets of the first `operands` operands at step `index` of the loops from axis
 * `first` outwards. Returns how many steps of axis `first` are left there, this one included. */
OM_LAYOUT_INLINE int64_t om_layout_seek(const om_layout *layout, int first, int64_t index,
                                        int operands, int64_t *offsets) {
    int64_t left = layout->axes[first].length;
    for (int k = 0; k < operands; k++)
        offsets[k] = layout->start[k];
    for (int d = first; index > 0; d++) {
        const om_axis *axis = &layout->axes[d];
        const int64_t outer = index < axis->length ? 0 : index / axis->length;
        const int64_t place = index - outer * axis->length;
        for (int k = 0; k < operands; k++)
            offsets[k] += place * axis->stride[k];
        left -= d == first ? place : 0;
        index = outer;
    }
    return left;
}

#endif
