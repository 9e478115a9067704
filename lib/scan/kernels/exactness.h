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
 * For a group of n = 1024, the exponents may differ by 19 in float32 (p = 24), by 35 in bfloat16
 * (p = 8), and by 32 in float16 (p = 11), which is more than its whole range. */
#ifndef OM_SCAN_KERNELS_EXACTNESS_H
#define OM_SCAN_KERNELS_EXACTNESS_H

#include "scan/kernels/common.h"

enum { LOG2_GROUP = 10 };
_Static_assert(SCAN_GROUP == 1 << LOG2_GROUP, "the test needs the logarithm of a group's size");

/* The greatest and least biased exponent so far, per SIMD lane. They are in the top byte of each
 * element, and the other bytes mean nothing. */
typedef struct magnitudes {
    vu8 greatest, least;
} magnitudes;

INLINE magnitudes no_magnitudes(void) {
    return (magnitudes){{0}, ~(vu8){0}};
}

/* Shifts each element left by one bit. An addition does it, as more units can add than shift. */
INLINE vu8 double_bits(vu8 bits, bool wide) {
    return wide ? (vu8)u32_double((vu32)bits) : (vu8)((vu16)bits * 2);
}

/* Adds the SCAN_STEP terms at `step` to `seen`. For float32 and bfloat16:
 *
 *     bits           s eeeeeee | e mmmmmmm | ...
 *     bits * 2       eeeeeeee  | mmmmmmm . | ...     the top byte is the exponent
 *     bits * 2 - 1   11111111  | 11111111  | ...     for a zero, which thus cannot be the least
 *
 * Subtracting 1 also lowers the exponent of a power of two by one, which only makes the test
 * stricter. In float16, the top byte has three more bits after the exponent. Byte-wise maxima and
 * minima then serve all three dtypes. */
INLINE void note_magnitudes(magnitudes *seen, const char *step, om_dtype dtype) {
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

/* Of a finite value. It is also the exponent's bias. */
INLINE int greatest_exponent(om_dtype dtype) {
    return dtype == OM_FLOAT16 ? 15 : FLT_MAX_EXP - 1;
}

/* Reduces over the lanes. */
INLINE scan_exponents exponents_of(magnitudes seen, om_dtype dtype) {
    /* One reduction by maximum finds both, as the least is the greatest when inverted. Each 16
     * bits become [greatest | ~least], and the answer is in the top 16 bits of a 32-bit word.
     * A 16-bit dtype has a second element in each word, which is merged into the first. */
    vu8 both = (vu8)(((vu16)seen.greatest & 0xff00) | (vu16)~seen.least >> 8);
    if (element_bytes(dtype) == 2)
        both = u8_max(both, (vu8)((vu32)both << 16));
    const uint32_t word = u8_max_of_words((vu8)both);
    const int spare_bits = dtype == OM_FLOAT16 ? 3 : 0, bias = greatest_exponent(dtype);
    return (scan_exponents){.greatest = (int)(word >> 24 >> spare_bits) - bias,
                            .least = (int)((~word >> 16 & 0xff) >> spare_bits) - bias};
}

/* The test of a group, which another loop may advance by whole steps. It also copies 16-bit terms
 * to float32, because a conversion to float64 costs far less from memory than from a register. */
typedef struct inspection {
    const char *in;
    float *widened;
    int64_t done,
        last; /* elements before the next step, and before the last, which may overlap it */
    magnitudes seen;
} inspection;

/* `count` is at least SCAN_STEP. */
INLINE inspection start_inspection(const char *in, int64_t count, float *widened) {
    return (inspection){in, widened, 0, count - SCAN_STEP, no_magnitudes()};
}

INLINE void inspect_step(inspection *i, om_dtype dtype) {
    const int size = element_bytes(dtype);
    note_magnitudes(&i->seen, i->in + i->done * size, dtype);
    UNROLL
    for (int k = 0; k < SCAN_STEP; k += LANES32)
        if (dtype != OM_FLOAT32)
            vec_store(i->widened + i->done + k,
                      (vu8)f32_load_narrow(i->in + (i->done + k) * size, dtype));
    i->done += SCAN_STEP;
}

INLINE scan_exponents finish_inspection(inspection i, om_dtype dtype) {
    while (i.done < i.last)
        inspect_step(&i, dtype);
    i.done = i.last;
    inspect_step(&i, dtype);
    return exponents_of(i.seen, dtype);
}

/* Whether a group's terms are finite, and every sum of them is exact. */
INLINE bool adds_exactly(scan_exponents terms, om_dtype dtype) {
    return terms.greatest <= greatest_exponent(dtype) &&
           terms.greatest - terms.least + digits_of(dtype) + LOG2_GROUP <= DBL_MANT_DIG;
}

#endif
