/* om_dtype_size, inline. A tiny call asks for sizes about ten times, and calling the exported
 * function for each would be a tenth of its time. The header is also valid C++. */
#ifndef OM_CORE_ELEMENT_SIZE_H
#define OM_CORE_ELEMENT_SIZE_H

#include <opmark/core.h>

/* In bytes, or 0 for a value that is not a dtype. */
static inline int64_t om_element_size(om_dtype dtype) {
    switch (dtype) {
    case OM_BOOL:
    case OM_INT8:
    case OM_UINT8:
        return 1;
    case OM_INT16:
    case OM_UINT16:
    case OM_FLOAT16:
    case OM_BFLOAT16:
        return 2;
    case OM_INT32:
    case OM_UINT32:
    case OM_FLOAT32:
        return 4;
    case OM_INT64:
    case OM_UINT64:
    case OM_FLOAT64:
    case OM_COMPLEX64:
        return 8;
    case OM_COMPLEX128:
        return 16;
    default:
        return 0;
    }
}

#endif
