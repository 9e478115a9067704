#ifndef OM_SCAN_KERNELS_COMMON_H
#define OM_SCAN_KERNELS_COMMON_H

#include "core/arith.h"
#include "core/dispatch.h"
#include "core/system.h"
#include "scan/kernels.h"
#include "simd/octet_memory.h"

INLINE octet add_to_totals(octet totals, octet x, om_dtype in) {
    return octet_add_aside(totals, x, om_dtype_is_float(in));
}

INLINE void put(char *to, octet value, om_dtype dtype, bool stream) {
    if (stream)
        octet_stream(to, value, dtype);
    else
        octet_store(to, value, dtype);
}

/* How many elements lie between the start of a cache line and `address`. */
INLINE int into_cache_line(const char *address, om_dtype dtype) {
    return (int)((uintptr_t)address % OM_CACHE_LINE) / element_bytes(dtype);
}

#endif
