#include "random/common.h"

#include <float.h>
#include <string.h>

#include "core/dispatch.h"
#include "core/status.h"

OM_DISPATCH_TABLE(om_random_kernels, om_random_kernel_table);

om_status om_random_get_kernels(const om_random_kernels **kernels) {
    om_isa isa;
    OM_TRY(om_get_isa(&isa));
    *kernels = om_random_kernel_table[isa];
    return OM_OK;
}

const om_limits *om_limits_of(om_dtype dtype) {
    static const om_limits limits[OM_DTYPE_COUNT] = {
        [OM_INT8] = {INT8_MAX, 0, 7, false},
        [OM_UINT8] = {UINT8_MAX, 0, 8, false},
        [OM_INT16] = {INT16_MAX, 0, 15, false},
        [OM_UINT16] = {UINT16_MAX, 0, 16, false},
        [OM_INT32] = {INT32_MAX, 0, 31, false},
        [OM_UINT32] = {UINT32_MAX, 0, 32, false},
        [OM_INT64] = {0x1p63, 0, 63, false},
        [OM_UINT64] = {0x1p64, 0, 64, false},
        [OM_FLOAT16] = {65504, 0x1p-14, 11, false},
        [OM_BFLOAT16] = {0x1.fep127, FLT_MIN, 8, false},
        [OM_FLOAT32] = {FLT_MAX, FLT_MIN, FLT_MANT_DIG, false},
        [OM_FLOAT64] = {DBL_MAX, DBL_MIN, DBL_MANT_DIG, false},
    };
    return &limits[dtype];
}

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
