/* Tells when float64 adds some narrower floats exactly, whatever the order.
 *
 * Let the nonzero terms have p significant bits, and exponents from `least` to `greatest`. Each is
 * a multiple of 2^(least + 1 - p), and no sum of n of them exceeds n * 2^(greatest + 1). So every
 * such sum fits float64's 53 bits if
 *
 *     greatest - least + p + log2(n) <= 53.
 *
 * All of float16 spans 40 bits, so it needs no test up to n = 8192. */
#ifndef OM_SCAN_KERNELS_MAGNITUDES_H
#define OM_SCAN_KERNELS_MAGNITUDES_H

#include <float.h>

#include "scan/kernels/common.h"
#include "simd/bytes.h"

enum { EXPONENT_BIAS = 127, BFLOAT16_DIGITS = 8 };

/* The extremes so far of the exponent, in the top byte of each element. */
typedef struct magnitudes {
    vu8 greatest, least;
} magnitudes;

INLINE bool needs_magnitudes(om_dtype dtype) {
    return dtype == OM_FLOAT32 || dtype == OM_BFLOAT16;
}

INLINE magnitudes no_magnitudes(void) {
    return (magnitudes){{0}, ~(vu8){0}};
}

/* By an addition, as the shift that gcc prefers would compete with the scan's shuffles. */
INLINE vu8 double_bits(vu8 bits, bool wide) {
#if defined(OM_TARGET_AVX2)
    if (wide) {
        __asm__("vpaddd %1, %1, %0" : "=x"(bits) : "x"(bits));
        return bits;
    }
#endif
    return wide ? (vu8)((vu32)bits * 2) : (vu8)((vu16)bits * 2);
}

/* Takes in a step's elements. Doubling their bits drops the sign and puts the exponent in the top
 * byte. Taking one away then makes zeros the largest, and so keeps them out of the least. */
INLINE void note_magnitudes(magnitudes *seen, const char *step, om_dtype dtype) {
    if (!needs_magnitudes(dtype))
        return;
    const int bytes = SCAN_STEP * element_bytes(dtype);
    UNROLL
    for (int done = 0; done < bytes; done += VEC_BYTES) {
        const vu8 bits = VEC_BYTES > bytes ? vec_load_first(step, bytes) : vec_load(step + done);
        const bool wide = dtype == OM_FLOAT32;
        const vu8 doubled = double_bits(bits, wide);
        seen->greatest = u8_max(seen->greatest, doubled);
        seen->least =
            u8_min(seen->least, wide ? (vu8)((vu32)doubled - 1) : (vu8)((vu16)doubled - 1));
    }
}

INLINE scan_exponents exponents_of(magnitudes seen, om_dtype dtype) {
    /* The least goes, inverted, beside the greatest, so that one reduction finds both. */
    vu8 both = (vu8)(((vu16)seen.greatest & 0xff00) | (vu16)~seen.least >> 8);
    if (dtype == OM_BFLOAT16)
        both = u8_max(both, (vu8)((vu32)both << 16));
    const uint32_t word = u8_max_of_words((vu8)both);
    return (scan_exponents){.greatest = (int)(word >> 24) - EXPONENT_BIAS,
                            .least = (int)(~word >> 16 & 0xff) - EXPONENT_BIAS};
}

/* For `count` elements from the lowest address, and at least a step of them. */
INLINE scan_exponents find_exponents(const char *in, int64_t count, om_dtype dtype) {
    magnitudes seen = no_magnitudes();
    for (int64_t at = 0; at < count - SCAN_STEP; at += SCAN_STEP)
        note_magnitudes(&seen, in + at * element_bytes(dtype), dtype);
    note_magnitudes(&seen, in + (count - SCAN_STEP) * element_bytes(dtype), dtype);
    return exponents_of(seen, dtype);
}

/* Whether the terms are finite, and every sum of up to `count` of them is exact. */
INLINE bool adds_exactly(scan_exponents terms, int64_t count, om_dtype dtype) {
    const int digits = dtype == OM_FLOAT32 ? FLT_MANT_DIG : BFLOAT16_DIGITS;
    const int carries = 63 - __builtin_clzll(2 * (uint64_t)count - 1); /* log2, rounded up */
    const bool finite = terms.greatest < FLT_MAX_EXP;
    return !needs_magnitudes(dtype) ||
           (finite && terms.greatest - terms.least + digits + carries <= DBL_MANT_DIG);
}

#endif
