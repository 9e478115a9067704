/* Loading codes and dequantizing them. `part` picks a quarter of the elements that a vector of
 * bytes would hold. */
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

/* Lanes in which some part's code - zero takes 33 bits. Only one end of the range can overflow. */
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

/* Where nothing overflows. */
INLINE vf32 near_values(const quant_coding *coding, input row, span elements, int part) {
    return __builtin_convertvector(load_words(row, elements, part) - coding->zero, vf32) *
           coding->scale;
}

/* code - zero takes 33 bits. The differences of their upper and of their lower halves are both
 * exact in float32, so adding those rounds once, as converting the whole would. The lower one is
 * made by integer addition to the bits of `bias`, which the upper one takes off again. */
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
