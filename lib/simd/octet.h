/* An octet is eight 64-bit lanes, in as many registers as that takes: four on SSE2 and NEON, two at
 * 256 bits, and one at 512. A kernel that is written over octets groups its arithmetic in the same
 * way on every instruction set. The lanes are float64 where `real` is true, and integers otherwise.
 * With 512-bit vectors, octets can be loaded only from floats and from 64-bit integers. */
#ifndef OM_SIMD_OCTET_H
#define OM_SIMD_OCTET_H

#include <stdbool.h>

#include "simd/vec.h"

enum { OCTET = 8, OCTET_PARTS = OCTET / LANES64 };

/* Always typed as float64. Otherwise gcc keeps each running sum in two registers, one per type. */
typedef struct octet {
    vf64 part[OCTET_PARTS];
} octet;

INLINE vf64 part_add(vf64 a, vf64 b, bool real) {
    return real ? a + b : (vf64)((vu64)a + (vu64)b);
}

INLINE octet octet_add(octet a, octet b, bool real) {
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++)
        a.part[k] = part_add(a.part[k], b.part[k], real);
    return a;
}

/* The same sum as octet_add's, computed as a * 1 + b so that it runs beside other additions. */
INLINE octet octet_add_aside(octet a, octet b, bool real) {
#if VEC_BYTES > 16 && OM_ADD_ON_MULTIPLIERS
    if (real) {
        vf64 one = VEC_SPLAT(vf64, 1.0);
        VEC_OPAQUE(one); /* or the compiler turns it back into an addition */
        UNROLL
        for (int k = 0; k < OCTET_PARTS; k++)
            a.part[k] = f64_fma(a.part[k], one, b.part[k]);
        return a;
    }
#endif
    return octet_add(a, b, real);
}

/* The octet that starts `offset` lanes into `low` and goes on into `high`. `offset` is a constant
 * from 0 to 8. */
INLINE octet octet_straddle(octet low, octet high, int offset) {
    vf64 parts[2 * OCTET_PARTS + 1] = {0};
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++) {
        parts[k] = low.part[k];
        parts[OCTET_PARTS + k] = high.part[k];
    }
    const int first = offset / LANES64;
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++)
        low.part[k] = f64_straddle(parts[first + k], parts[first + k + 1], offset % LANES64);
    return low;
}

#endif
