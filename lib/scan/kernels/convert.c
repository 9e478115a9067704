/* Converts tiles of any dtype to 64-bit values and back, for pairs of dtypes that have no
 * kernel. */
#define VEC_MAX_BYTES OM_OCTET_VECTOR_BYTES
#include "scan/kernels/common.h"

#define EACH_DTYPE(X) \
    X(OM_INT8)        \
    X(OM_UINT8)       \
    X(OM_INT16)       \
    X(OM_UINT16)      \
    X(OM_INT32)       \
    X(OM_UINT32) X(OM_INT64) X(OM_UINT64) X(OM_FLOAT16) X(OM_BFLOAT16) X(OM_FLOAT32) X(OM_FLOAT64)

static void widen(scan_sum *to, const char *from, int64_t count, om_dtype dtype, bool is_float) {
    OM_ASSERT(!om_dtype_is_complex(dtype) && (is_float || !om_dtype_is_float(dtype)));
#define WIDEN(in)    \
    if (dtype == in) \
        convert((char *)to, OM_UINT64, from, in, count, !om_dtype_is_float(in) && is_float);
    WIDEN(OM_BOOL)
    EACH_DTYPE(WIDEN)
}

static void narrow(char *to, const scan_sum *from, int64_t count, om_dtype dtype) {
    OM_ASSERT(dtype != OM_BOOL && !om_dtype_is_complex(dtype));
#define NARROW(out)   \
    if (dtype == out) \
        convert(to, out, (const char *)from, OM_UINT64, count, false);
    EACH_DTYPE(NARROW)
}

const scan_converters OM_PER_ISA(om_scan_converters) = {.widen = widen, .narrow = narrow};
