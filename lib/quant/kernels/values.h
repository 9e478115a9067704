/* Loads codes and dequantizes them. One vector of 8-bit results takes four vectors of 32-bit
 * values, and `part`, from 0 to 3, picks one of them:
 *
 *     results   | 0 ........ 7 | 8 ....... 15 | 16 ...... 23 | 24 ...... 31 |     (AVX2)
 *     values    |    part 0    |    part 1    |    part 2    |    part 3    |
 */
#ifndef OM_QUANT_KERNELS_VALUES_H
#define OM_QUANT_KERNELS_VALUES_H

#include "quant/kernels/rows.h"

typedef vf32 values_fn(const quant_coding *coding, input row, span elements, int part);

INLINE vu8 load_bytes(input row, span elements) {
    return load_lanes(row, elements, 0, LANES8, 1);
}

INLINE vi32 load_words(input row, span elements, int part) {
    return (vi32)load_lanes(row, elements, part * LANES32, LANES32, 4);
}

INLINE vf32 byte_values(const quant_coding *coding, input row, span elements, int part) {
    const vi32 codes = i32_from_u8(load_lanes(row, elements, part * LANES32, LANES32, 1));
    return __builtin_convertvector((codes ^ coding->flip) - coding->zero, vf32) * coding->scale;
}

/* For a zero point of 0. */
INLINE vf32 centred_values(const quant_coding *coding, input row, span elements, int part) {
    return __builtin_convertvector(load_words(row, elements, part), vf32) * coding->scale;
}

/* The lanes in which code - zero overflows int32 in any part. The sign of `zero` tells which end
 * of the range can. */
INLINE vi32 overflows(const quant_coding *coding, input row, span elements) {
    vi32 codes[4];
    elements.prefetches = false;
    UNROLL
    for (int part = 0; part < 4; part++)
        codes[part] = load_words(row, elements, part);
    if (coding->zero >= 0)
        return i32_min(i32_min(codes[0], codes[1]), i32_min(codes[2], codes[3])) <
               INT32_MIN + coding->zero;
    return i32_max(i32_max(codes[0], codes[1]), i32_max(codes[2], codes[3])) >
           INT32_MAX + coding->zero;
}

/* For codes where code - zero fits int32. */
INLINE vf32 narrow_values(const quant_coding *coding, input row, span elements, int part) {
    return __builtin_convertvector(load_words(row, elements, part) - coding->zero, vf32) *
           coding->scale;
}

/* For any 32-bit codes. code - zero may need 33 bits, so both are split at bit 16:
 *
 *     high = (code_high - zero_high) - bias        a multiple of 2^16, exact in float32
 *     low  = (code_low  - zero_low)  + bias        exact too
 *
 * high + low rounds once, just as converting the whole difference would. Floats near bias = 1.5
 * * 2^23 are one apart, so `low` is made by adding an integer to the bits of `bias`. */
INLINE vf32 word_values(const quant_coding *coding, input row, span elements, int part) {
    const float bias = 0x1.8p23f;
    const int32_t bias_bits = 0x4b400000, lower = 0xffff;
    const vi32 codes = load_words(row, elements, part);
    const vf32 high =
        __builtin_convertvector(codes & ~lower, vf32) - ((float)(coding->zero & ~lower) + bias);
    const vf32 low = (vf32)((codes & lower) + (bias_bits - (coding->zero & lower)));
    return (high + low) * coding->scale;
}

#endif
