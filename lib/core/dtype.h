#ifndef OM_CORE_DTYPE_H
#define OM_CORE_DTYPE_H

#include <opmark/core.h>

static inline bool om_dtype_is_integer(om_dtype dtype) {
    return dtype >= OM_INT8 && dtype <= OM_UINT64;
}

static inline bool om_dtype_is_float(om_dtype dtype) {
    return dtype >= OM_FLOAT16 && dtype <= OM_FLOAT64;
}

static inline bool om_dtype_is_complex(om_dtype dtype) {
    return dtype == OM_COMPLEX64 || dtype == OM_COMPLEX128;
}

#endif
