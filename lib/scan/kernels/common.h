#ifndef OM_SCAN_KERNELS_COMMON_H
#define OM_SCAN_KERNELS_COMMON_H

#include "core/arith.h"
#include "core/dispatch.h"
#include "core/system.h"
#include "scan/kernels.h"
#include "simd/octet_memory.h"

INLINE void put(char *to, octet value, om_dtype dtype, bool stream) {
    if (stream)
        octet_stream(to, value, dtype);
    else
        octet_store(to, value, dtype);
}

INLINE octet to_real(octet x, om_dtype dtype) {
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++)
        x.part[k] = dtype == OM_UINT64 ? __builtin_convertvector((vu64)x.part[k], vf64)
                                       : __builtin_convertvector((vi64)x.part[k], vf64);
    return x;
}

/* Dense elements from one dtype to another. `make_real` turns integers into floats on the way. */
INLINE void convert(char *to, om_dtype out, const char *from, om_dtype in, int64_t count,
                    bool make_real) {
    for (; count >= OCTET; count -= OCTET) {
        const octet x = octet_load(from, in);
        octet_store(to, make_real ? to_real(x, in) : x, out);
        from += OCTET * element_bytes(in);
        to += OCTET * element_bytes(out);
    }
    if (count > 0) {
        const octet_range rest = {0, (int)count};
        const octet x = octet_load_range(from, rest, in);
        octet_store_range(to, make_real ? to_real(x, in) : x, rest, out);
    }
}

#endif
