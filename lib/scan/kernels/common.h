/* What all the scan kernels use. They work on octets (simd/octet.h): eight 64-bit SIMD lanes, held
 * in one, two or four registers. Loading an octet widens the elements to float64 or int64, and
 * store_sums rounds or wraps them to the output's dtype. */
#ifndef OM_SCAN_KERNELS_COMMON_H
#define OM_SCAN_KERNELS_COMMON_H

#include <float.h>

#include "core/arith.h"
#include "core/dispatch.h"
#include "cpu/caches.h"
#include "scan/kernels.h"
#include "simd/octet_memory.h"

/* Whether the usual options get loops of their own. On 128-bit vectors, a loop is so long that the
 * tests in it do not matter. */
enum { SPECIALISES = VEC_BYTES > 16 };

/* The preconditions of every kernel. */
INLINE void assert_block(const scan_block *block) {
    OM_ASSERT(block->lines.length > 0 && block->axis.length > 0 && block->channels.length > 0);
    OM_ASSERT(!block->sums || block->lines.length == 1);
}

/* The significant bits of a float dtype that is narrower than float64. */
INLINE int digits_of(om_dtype dtype) {
    return dtype == OM_FLOAT32 ? FLT_MANT_DIG : dtype == OM_FLOAT16 ? 11 : 8;
}

/* Rounds to the p significant bits of a 16-bit dtype, so that the conversion through float32 does
 * not round twice. With m = -y * 2^(53 - p), the last bit of y + m has the weight of y's bit p, so
 *
 *     rounded y = (y + m) - m.
 *
 * m is made by an integer addition to y's sign and exponent. For an infinity or a NaN that wraps to
 * a tiny m, which leaves y as it is. Subnormal results need no care here: a sum of terms of the
 * same dtype is a multiple of the least subnormal. */
INLINE octet round_to_half(octet y, om_dtype dtype) {
    const uint64_t change = (0x800ULL + DBL_MANT_DIG - digits_of(dtype)) << (DBL_MANT_DIG - 1);
    octet m;
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++)
        m.part[k] = (vf64)((vu64)y.part[k] + change);
    y = octet_add_aside(y, m, true);
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++)
        y.part[k] -= m.part[k];
    return y;
}

/* The same for finite sums, in one operation less. */
INLINE octet round_finite_to_half(octet y, om_dtype dtype) {
    const vf64 scale = VEC_SPLAT(vf64, (double)(1LL << (DBL_MANT_DIG - digits_of(dtype))));
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++)
        y.part[k] = f64_fma(y.part[k], scale, f64_fma(-y.part[k], scale, y.part[k]));
    return y;
}

INLINE octet round_sums(octet sums, om_dtype dtype) {
    return element_bytes(dtype) == 2 ? round_to_half(sums, dtype) : sums;
}

/* Stores a result of round_sums. Only elements of 4 or 8 bytes are streamed. */
INLINE void store_rounded(char *to, octet sums, om_dtype dtype, bool stream) {
    if (element_bytes(dtype) >= 4 && stream)
        octet_stream(to, sums, dtype);
    else
        octet_store(to, sums, dtype);
}

INLINE void store_sums(char *to, octet sums, om_dtype dtype, bool stream) {
    store_rounded(to, round_sums(sums, dtype), dtype, stream);
}

#endif
