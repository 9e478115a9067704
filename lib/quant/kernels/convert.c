/* Quantizing and dequantizing. The codes' quant_coding is always parameters->a. */
#include "core/dispatch.h"
#include "quant/kernels/values.h"

typedef VECTOR_OF(double, LANES32) vf64_pair;

INLINE vf32 load_reals(span elements, int part, om_dtype dtype) {
    const int skip = part * LANES32;
    if (dtype == OM_FLOAT32)
        return (vf32)load_lanes(elements.a, elements, skip, LANES32, 4);
    if (dtype == OM_FLOAT64) {
        const union {
            vu8 halves[2];
            vf64_pair reals;
        } wide = {{load_lanes(elements.a, elements, skip, LANES64, 8),
                   load_lanes(elements.a, elements, skip + LANES64, LANES64, 8)}};
        return __builtin_convertvector(wide.reals, vf32);
    }
    const union {
        vu8 bytes;
        vu16_half bits;
    } narrow = {load_lanes(elements.a, elements, skip, LANES32, 2)};
    return dtype == OM_FLOAT16 ? f32_from_f16(narrow.bits)
                               : (vf32)(__builtin_convertvector(narrow.bits, vu32) << 16);
}

/* x / scale, with NaN as 0. A true division: a reciprocal would misplace ties. */
INLINE vf32 load_steps(const quant_coding *coding, span elements, int part, om_dtype dtype) {
    const vf32 steps = load_reals(elements, part, dtype) / coding->scale;
    return (vf32)((vi32)steps & (steps <= __builtin_inff()));
}

/* Adding 1.5 * 2^23 rounds a small float to an integer, ties to even, in the sum's low bits. */
INLINE vu8 to_bytes(const quant_coding *coding, span elements, om_dtype dtype) {
    const vf32 lowest = VEC_SPLAT(vf32, (float)-coding->zero), highest = lowest + 255;
    vi32 codes[4];
    UNROLL
    for (int part = 0; part < 4; part++) {
        const vf32 steps = load_steps(coding, elements, part, dtype);
        const vf32 rounded = f32_min(f32_max(steps, lowest), highest) + 0x1.8p23f;
        codes[part] = (vi32)rounded - (0x4b400000 + 128 - coding->zero);
    }
    return (vu8)i8_from_i32(codes) ^ (uint8_t)(coding->flip ^ 0x80);
}

/* The same in float64, which holds the limits exactly. */
INLINE vu32 round_words(const quant_coding *coding, vf32_half narrow) {
    const vf64 lowest = VEC_SPLAT(vf64, (double)INT32_MIN - coding->zero);
    const vf64 highest = lowest + UINT32_MAX;
    vf64 steps = f64_from_f32(narrow);
    steps = VEC_SELECT(steps > lowest, steps, lowest);
    steps = VEC_SELECT(steps < highest, steps, highest);
    return (vu32)(steps + 0x1.8p52);
}

INLINE vu8 to_words(const quant_coding *coding, span elements, om_dtype dtype) {
    const union {
        vf32 all;
        vf32_half halves[2];
    } steps = {load_steps(coding, elements, 0, dtype)};
    const union {
        vu32 halves[2];
        VECTOR_OF(uint64_t, LANES32) bits;
    } rounded = {{round_words(coding, steps.halves[0]), round_words(coding, steps.halves[1])}};
    return (vu8)(__builtin_convertvector(rounded.bits, vu32) + (uint32_t)coding->zero);
}

#define KERNEL(name, out_size, result)                                          \
    INLINE vu8 name##_step(const quant_parameters *parameters, span elements) { \
        const quant_coding *coding = &parameters->a;                            \
        return (vu8)(result);                                                   \
    }                                                                           \
    static void name(const quant_parameters *restrict parameters,               \
                     const quant_block *restrict block) {                       \
        run_rows(name##_step, parameters, block, out_size);                     \
    }

KERNEL(f16_to_bytes, 1, to_bytes(coding, elements, OM_FLOAT16))
KERNEL(bf16_to_bytes, 1, to_bytes(coding, elements, OM_BFLOAT16))
KERNEL(f32_to_bytes, 1, to_bytes(coding, elements, OM_FLOAT32))
KERNEL(f64_to_bytes, 1, to_bytes(coding, elements, OM_FLOAT64))
KERNEL(f16_to_words, 4, to_words(coding, elements, OM_FLOAT16))
KERNEL(bf16_to_words, 4, to_words(coding, elements, OM_BFLOAT16))
KERNEL(f32_to_words, 4, to_words(coding, elements, OM_FLOAT32))
KERNEL(f64_to_words, 4, to_words(coding, elements, OM_FLOAT64))
KERNEL(from_bytes, 4, byte_values(coding, elements.a, elements, 0))
KERNEL(from_words, 4, word_values(coding, elements.a, elements, 0))

const quant_convert_kernels OM_PER_ISA(om_quant_convert_kernels) = {
    .to_bytes = {[OM_FLOAT16] = f16_to_bytes,
                 [OM_BFLOAT16] = bf16_to_bytes,
                 [OM_FLOAT32] = f32_to_bytes,
                 [OM_FLOAT64] = f64_to_bytes},
    .to_words = {[OM_FLOAT16] = f16_to_words,
                 [OM_BFLOAT16] = bf16_to_words,
                 [OM_FLOAT32] = f32_to_words,
                 [OM_FLOAT64] = f64_to_words},
    .from_bytes = from_bytes,
    .from_words = from_words,
};
