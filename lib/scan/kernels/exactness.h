/* The test that tells when float64 adds some narrower floats without rounding. Exact sums do not
 * depend on the order of the additions, so window.h may then be used.
 *
 * A float with p significant bits and the exponent e is a multiple of 2^(e + 1 - p), and is less
 * than 2^(e + 1) in size. Let the nonzero terms have exponents from `least` to `greatest`. Then
 * any sum of up to n of them
 *
 *     is a multiple of   u = 2^(least + 1 - p),
 *     and is less than   m = n * 2^(greatest + 1)   in size.
 *
 * Float64 holds every multiple of u up to 2^53 * u. So no such sum is rounded if m <= 2^53 * u:
 *
 *     greatest - least + p + log2(n) <= 53.
 *
 * For a group of n = 1024, the exponents may differ by 19 in float32 (p = 24), and by 35 in
 * bfloat16 (p = 8). Every finite float16 is a multiple of 2^-24 below 2^16, which is 40 bits, so
 * float16 needs no test up to n = 8192. */
#ifndef OM_SCAN_KERNELS_EXACTNESS_H
#define OM_SCAN_KERNELS_EXACTNESS_H

#include <float.h>

#include "scan/kernels/common.h"

enum { EXPONENT_BIAS = 127, BFLOAT16_DIGITS = 8 }; /* the bias is that of both dtypes */

/* The greatest and least biased exponent so far, per SIMD lane. They are in the top byte of each
 * element, and the other bytes mean nothing. */
typedef struct magnitudes {
    vu8 greatest, least;
} magnitudes;

INLINE bool needs_magnitudes(om_dtype dtype) {
    return dtype == OM_FLOAT32 || dtype == OM_BFLOAT16;
}

INLINE magnitudes no_magnitudes(void) {
    return (magnitudes){{0}, ~(vu8){0}};
}

/* Shifts each element left by one bit. An addition does it, as a shift would compete with the
 * scan's shuffles for the same units. */
INLINE vu8 double_bits(vu8 bits, bool wide) {
    return wide ? (vu8)u32_double((vu32)bits) : (vu8)((vu16)bits * 2);
}

/* Adds the SCAN_STEP terms at `step` to `seen`. Both dtypes have the same leading bits:
 *
 *     bits           s eeeeeee | e mmmmmmm | ...
 *     bits * 2       eeeeeeee  | mmmmmmm . | ...     the top byte is the exponent
 *     bits * 2 - 1   11111111  | 11111111  | ...     for a zero, which thus cannot be the least
 *
 * Subtracting 1 also lowers the exponent of a power of two by one, which only makes the test
 * stricter. Byte-wise maxima and minima then serve both dtypes. */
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

/* Reduces over the lanes. */
INLINE scan_exponents exponents_of(magnitudes seen, om_dtype dtype) {
    /* One reduction by maximum finds both, as the least is the greatest when inverted. Each 16
     * bits become [greatest | ~least], and the answer is in the top 16 bits of a 32-bit word.
     * Bfloat16 has a second element in each word, which is merged into the first. */
    vu8 both = (vu8)(((vu16)seen.greatest & 0xff00) | (vu16)~seen.least >> 8);
    if (dtype == OM_BFLOAT16)
        both = u8_max(both, (vu8)((vu32)both << 16));
    const uint32_t word = u8_max_of_words((vu8)both);
    return (scan_exponents){.greatest = (int)(word >> 24) - EXPONENT_BIAS,
                            .least = (int)(~word >> 16 & 0xff) - EXPONENT_BIAS};
}

/* Makes a separate pass over count >= SCAN_STEP terms. `in` is their lowest address. */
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
    const int log2_count = 63 - __builtin_clzll(2 * (uint64_t)count - 1); /* rounded up */
    const bool finite = terms.greatest < FLT_MAX_EXP;
    return !needs_magnitudes(dtype) ||
           (finite && terms.greatest - terms.least + digits + log2_count <= DBL_MANT_DIG);
}

#endif
