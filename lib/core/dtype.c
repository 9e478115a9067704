#include "core/dtype.h"

#include "core/element_size.h"

static const char *const names[OM_DTYPE_COUNT] = {
    [OM_BOOL] = "bool",       [OM_INT8] = "int8",           [OM_UINT8] = "uint8",
    [OM_INT16] = "int16",     [OM_UINT16] = "uint16",       [OM_INT32] = "int32",
    [OM_UINT32] = "uint32",   [OM_INT64] = "int64",         [OM_UINT64] = "uint64",
    [OM_FLOAT16] = "float16", [OM_BFLOAT16] = "bfloat16",   [OM_FLOAT32] = "float32",
    [OM_FLOAT64] = "float64", [OM_COMPLEX64] = "complex64", [OM_COMPLEX128] = "complex128",
};

size_t om_dtype_size(om_dtype dtype) {
    return (size_t)om_element_size(dtype);
}

const char *om_dtype_name(om_dtype dtype) {
    return (unsigned)dtype < OM_DTYPE_COUNT ? names[dtype] : "invalid";
}
