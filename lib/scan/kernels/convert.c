/* Dense elements of any dtype to 64-bit sums and back, for staged scans. */
#include "scan/kernels/common.h"

#define EACH_DTYPE(X) \
    X(OM_INT8)        \
    X(OM_UINT8)       \
    X(OM_INT16)       \
    X(OM_UINT16)      \
    X(OM_INT32)       \
    X(OM_UINT32) X(OM_INT64) X(OM_UINT64) X(OM_FLOAT16) X(OM_BFLOAT16) X(OM_FLOAT32) X(OM_FLOAT64)

static void widen(scan_sum *to, const char *from, int64_t count, om_dtype dtype, bool real) {
#define WIDEN(in)    \
    if (dtype == in) \
        convert((char *)to, OM_UINT64, from, in, count, !om_dtype_is_float(in) && real);
    WIDEN(OM_BOOL)
    EACH_DTYPE(WIDEN)
}

static void narrow(char *to, const scan_sum *from, int64_t count, om_dtype dtype) {
#define NARROW(out)   \
    if (dtype == out) \
        convert(to, out, (const char *)from, OM_UINT64, count, false);
    EACH_DTYPE(NARROW)
}

const scan_converters OM_PER_ISA(om_scan_converters) = {widen, narrow};
