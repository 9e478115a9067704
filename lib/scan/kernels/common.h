/* Stores and conversions that all the scan kernels use. They work on octets (simd/octet.h):
 * eight 64-bit SIMD lanes, held in one, two or four registers. Loading an octet widens the
 * elements to float64 or int64, and storing one rounds or wraps them to the output's dtype. */
#ifndef OM_SCAN_KERNELS_COMMON_H
#define OM_SCAN_KERNELS_COMMON_H

#include "core/arith.h"
#include "core/dispatch.h"
#include "cpu/caches.h"
#include "scan/kernels.h"
#include "simd/octet_memory.h"

/* The preconditions of every kernel. */
INLINE void assert_block(const scan_block *block) {
    OM_ASSERT(block->lines.length > 0 && block->axis.length > 0 && block->channels.length > 0);
    OM_ASSERT(!block->sums || block->lines.length == 1);
}

INLINE void store_octet(char *to, octet value, om_dtype dtype, bool stream) {
    if (stream)
        octet_stream(to, value, dtype);
    else
        octet_store(to, value, dtype);
}

/* Converts integers to float64. `dtype` tells whether they are signed. */
INLINE octet to_float64(octet x, om_dtype dtype) {
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++)
        x.part[k] = dtype == OM_UINT64 ? __builtin_convertvector((vu64)x.part[k], vf64)
                                       : __builtin_convertvector((vi64)x.part[k], vf64);
    return x;
}

/* Converts `count` contiguous elements from the dtype `in` to the dtype `out`. */
INLINE void convert(char *to, om_dtype out, const char *from, om_dtype in, int64_t count,
                    bool integers_to_floats) {
    for (; count >= OCTET; count -= OCTET) {
        const octet x = octet_load(from, in);
        octet_store(to, integers_to_floats ? to_float64(x, in) : x, out);
        from += OCTET * element_bytes(in);
        to += OCTET * element_bytes(out);
    }
    if (count > 0) {
        const octet_range rest = {0, (int)count};
        const octet x = octet_load_range(from, rest, in);
        octet_store_range(to, integers_to_floats ? to_float64(x, in) : x, rest, out);
    }
}

#endif
