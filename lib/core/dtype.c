#include "core/dtype.h"

static const struct {
    const char *name;
    size_t size;
} dtypes[OM_DTYPE_COUNT] = {
    [OM_BOOL] = {"bool", 1},
    [OM_INT8] = {"int8", 1},
    [OM_UINT8] = {"uint8", 1},
    [OM_INT16] = {"int16", 2},
    [OM_UINT16] = {"uint16", 2},
    [OM_INT32] = {"int32", 4},
    [OM_UINT32] = {"uint32", 4},
    [OM_INT64] = {"int64", 8},
    [OM_UINT64] = {"uint64", 8},
    [OM_FLOAT16] = {"float16", 2},
    [OM_BFLOAT16] = {"bfloat16", 2},
    [OM_FLOAT32] = {"float32", 4},
    [OM_FLOAT64] = {"float64", 8},
    [OM_COMPLEX64] = {"complex64", 8},
    [OM_COMPLEX128] = {"complex128", 16},
};

size_t om_dtype_size(om_dtype dtype) {
    return (unsigned)dtype < OM_DTYPE_COUNT ? dtypes[dtype].size : 0;
}

const char *om_dtype_name(om_dtype dtype) {
    return (unsigned)dtype < OM_DTYPE_COUNT ? dtypes[dtype].name : "invalid";
}
