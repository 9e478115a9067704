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
    vu8 same = bits;
    VEC_OPAQUE(same);
    return wide ? (vu8)u32_double((vu32)bits) : (vu8)((vu16)bits + (vu16)same);
}

/* Adds a vector of terms to `seen`. For float32 and bfloat16:
 *
 *     bits           s eeeeeee | e mmmmmmm | ...
 *     bits * 2       eeeeeeee  | mmmmmmm . | ...     the top byte is the exponent
 *     bits * 2 - 1   11111111  | 11111111  | ...     for a zero, which thus cannot be the least
 *
 * Subtracting 1 also lowers the exponent of a power of two by one, which only makes the test
 * stricter. In float16, the top byte has three more bits after the exponent. Byte-wise maxima and
 * minima then serve all three dtypes. */
INLINE void note_bits(magnitudes *seen, vu8 bits, om_dtype dtype) {
    const bool wide = dtype == OM_FLOAT32;
    const vu8 doubled = double_bits(bits, wide);
    seen->greatest = u8_max(seen->greatest, doubled);
    seen->least = u8_min(seen->least, wide ? (vu8)((vu32)doubled - 1) : (vu8)((vu16)doubled - 1));
}

/* Adds the SCAN_STEP terms at `step`. */
INLINE void note_magnitudes(magnitudes *seen, const char *step, om_dtype dtype) {
    const int bytes = SCAN_STEP * element_bytes(dtype);
    UNROLL
    for (int done = 0; done < bytes; done += VEC_BYTES)
        note_bits(seen, VEC_BYTES > bytes ? vec_load_first(step, bytes) : vec_load(step + done),
                  dtype);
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

/* This also copies 16-bit terms to float32, because a conversion to float64 costs far less from
 * memory than from a register. */
INLINE void inspect_step(magnitudes *seen, const char *in, int64_t at, float *widened,
                         om_dtype dtype) {
    const int size = element_bytes(dtype);
    note_magnitudes(seen, in + at * size, dtype);
    UNROLL
    for (int k = 0; k < SCAN_STEP; k += LANES32)
        if (dtype != OM_FLOAT32)
            vec_store(widened + at + k, (vu8)f32_load_narrow(in + (at + k) * size, dtype));
}

/* Finds the exponents of at least SCAN_STEP terms. The last step may overlap the one before. */
INLINE scan_exponents inspect(const char *in, int64_t count, float *widened, om_dtype dtype) {
    magnitudes seen = no_magnitudes();
#pragma GCC unroll 2
    for (int64_t at = 0; at < count - SCAN_STEP; at += SCAN_STEP)
        inspect_step(&seen, in, at, widened, dtype);
    inspect_step(&seen, in, count - SCAN_STEP, widened, dtype);
    return exponents_of(seen, dtype);
}

/* Bounds the exponents of a whole group of float32 in half the time, from the top 16 bits of each
 * term. Those cannot tell a zero from a tiny number, so a zero counts as the least of all. */
INLINE scan_exponents inspect_roughly(const char *in) {
    magnitudes seen = no_magnitudes();
#pragma GCC unroll 4
    for (size_t done = 0; done < SCAN_GROUP * sizeof(float); done += 2 * VEC_BYTES) {
        const vu8 doubled = double_bits(u16_load_high_halves(in + done), false);
        seen.greatest = u8_max(seen.greatest, doubled);
        seen.least = u8_min(seen.least, doubled);
    }
    scan_exponents bounds = exponents_of(seen, OM_BFLOAT16);
    bounds.least--; /* as note_bits has it for a power of two */
    return bounds;
}

/* Whether a group's terms are finite, and every sum of them is exact. */
INLINE bool adds_exactly(scan_exponents terms, om_dtype dtype) {
    return terms.greatest <= greatest_exponent(dtype) &&
           terms.greatest - terms.least + digits_of(dtype) + LOG2_GROUP <= DBL_MANT_DIG;
}

#endif
