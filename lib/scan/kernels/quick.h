/* The tests that tell when the sums of 16-bit floats have the quick form of
 * simd/x86/octet_halves.h. */
#ifndef OM_SCAN_KERNELS_QUICK_H
#define OM_SCAN_KERNELS_QUICK_H

#include "scan/kernels/exactness.h"
#include "simd/segments.h"

/* If the terms and the sum before them pass these two, every sum is a multiple of 2^-119, and far
 * below 2^121. */
INLINE bool terms_are_quick(scan_exponents terms, om_dtype dtype) {
    return dtype == OM_FLOAT16 ? terms.greatest <= greatest_exponent(dtype)
                               : terms.greatest <= 64 && terms.least >= -112;
}

INLINE bool sum_is_quick(double sum) {
    return (sum == 0) | ((fabs(sum) >= 0x1p-66) & (fabs(sum) <= 0x1p100));
}

#if OCTET_HAS_QUICK_FORM

enum { HALF = sizeof(uint16_t) };

/* Eight elements, or the first and the last `piece` of a row that has fewer. */
INLINE u16x8 load_pieces(const char *from, int64_t width, int piece) {
    if (piece == OCTET)
        return (u16x8)seg_load(from);
    uint64_t first = 0, second = 0;
    memcpy(&first, from, piece * HALF);
    memcpy(&second, from + (width - piece) * HALF, piece * HALF);
    return (u16x8)(VECTOR_OF(uint64_t, 2)){first, second};
}

INLINE void note_run(magnitudes *seen, const char *run, int64_t count, om_dtype dtype) {
    if (count >= SCAN_STEP) {
#pragma GCC unroll 2
        for (int64_t done = 0; done < count - SCAN_STEP; done += SCAN_STEP)
            note_magnitudes(seen, run + done * HALF, dtype);
        note_magnitudes(seen, run + (count - SCAN_STEP) * HALF, dtype);
        return;
    }
    const u16x8 first = count >= OCTET ? load_pieces(run, count, OCTET)
                        : count >= 4   ? load_pieces(run, count, 4)
                                       : load_pieces(run, count, 2);
    const u16x8 last = count > OCTET ? (u16x8)seg_load(run + (count - OCTET) * HALF) : first;
    note_bits(seen,
              (vu8)__builtin_shufflevector(first, last, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12,
                                           13, 14, 15),
              dtype);
}

/* Joins a dim to a contiguous run of `count` elements, if it continues that run in either
 * direction. The run starts at `low`. */
INLINE void join_to_run(const char **low, int64_t *count, scan_dim *dim) {
    if (om_abs(dim->in) != *count * HALF)
        return;
    *low += om_min(dim->in, 0) * (dim->length - 1);
    *count *= dim->length;
    dim->length = 1;
}

INLINE bool has_quick_terms(const char *in, scan_dim lines, scan_dim axis, int64_t count,
                            om_dtype dtype) {
    join_to_run(&in, &count, &axis);
    join_to_run(&in, &count, &lines);
    magnitudes seen = no_magnitudes();
    for (int64_t line = 0; line < lines.length; line++)
        for (int64_t row = 0; row < axis.length; row++)
            note_run(&seen, in + line * lines.in + row * axis.in, count, dtype);
    if (dtype == OM_FLOAT16)
        seen.least = no_magnitudes().least; /* it does not matter, and so is not computed */
    return terms_are_quick(exponents_of(seen, dtype), dtype);
}

INLINE bool has_quick_sums(const scan_sum *sums, int64_t width) {
    bool all = true;
    for (int64_t channel = 0; channel < width; channel++)
        all &= sum_is_quick(sums[channel].real);
    return all;
}

#endif

#endif
