#include "random/fault.h"

#include <string.h>

om_shape_text om_format_index(int rank, const int64_t *shape, int64_t position) {
    if (rank == 0)
        return (om_shape_text){""};
    int64_t index[OM_MAX_RANK];
    for (int axis = rank - 1; axis >= 0; position /= shape[axis--])
        index[axis] = position % shape[axis];
    om_shape_text result = om_format_shape(rank, index);
    result.text[0] = '[';
    result.text[strlen(result.text) - 1] = ']';
    return result;
}

void om_note_fault(om_first_fault *fault, int64_t position) {
    int64_t known = atomic_load(fault);
    while (position < known && !atomic_compare_exchange_weak(fault, &known, position))
        continue;
}
