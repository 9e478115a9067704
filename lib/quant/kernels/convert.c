/* The kernels that quantize and dequantize. The coding is always parameters->a.
 *
 *     code  = clamp(round(x / scale) + zero)
 *     value = float32(code - zero) * scale
 */
#include "core/dispatch.h"
#include "quant/kernels/values.h"
#include "simd/float_memory.h"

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
    return dtype == OM_FLOAT16 ? f32_from_f16(narrow.bits) : f32_from_bf16(narrow.bits);
}

/* x / scale, with NaN as 0. Multiplying by 1 / scale instead would round some ties the wrong
 * way. */
INLINE vf32 load_quotients(const quant_coding *coding, span elements, int part, om_dtype dtype) {
    const vf32 quotients = load_reals(elements, part, dtype) / coding->scale;
    return (vf32)((vi32)quotients & (quotients <= __builtin_inff()));
}

/* Floats near 1.5 * 2^23 are one apart. So adding it rounds a number below 2^22 to an integer,
 * with ties to even, and the sum's bits are ROUNDER_BITS plus that integer. */
static const float ROUNDER = 0x1.8p23f;
enum { ROUNDER_BITS = 0x4b400000 };

/* The general way. The codes are offset by -128 for a signed pack, which the final flip undoes. */
INLINE vu8 clamp_to_bytes(const quant_coding *coding, span elements, om_dtype dtype) {
    const vf32 lowest = VEC_SPLAT(vf32, (float)-coding->zero), highest = lowest + 255;
    vi32 codes[4];
    UNROLL
    for (int part = 0; part < 4; part++) {
        const vf32 quotients = load_quotients(coding, elements, part, dtype);
        const vf32 rounded = f32_min(f32_max(quotients, lowest), highest) + ROUNDER;
        codes[part] = (vi32)rounded - (ROUNDER_BITS + 128 - coding->zero);
    }
    return (vu8)i8_from_i32(codes) ^ (uint8_t)(coding->flip ^ 0x80);
}

/* Gives the correctly rounded x / scale without dividing:
 *
 *     q = x * inverse;   r = x - q * scale, exactly;   q + r * inverse
 */
INLINE vf32 divide_by_fma(const quant_parameters *parameters, vf32 x) {
    const vf32 inverse = VEC_SPLAT(vf32, parameters->inverse), rough = x * inverse;
    return f32_fma(f32_fma(rough, VEC_SPLAT(vf32, -parameters->a.scale), x), inverse, rough);
}

/* Most vectors hold no NaN and nothing huge, so the saturation of the pack is all the clamping
 * that they need. Two of the four parts use the divider and two the multipliers, which work in
 * parallel. */
INLINE vu8 to_bytes(const quant_parameters *parameters, span elements, om_dtype dtype) {
    const quant_coding *coding = &parameters->a;
    if (!U8_TRY_CAN_SUCCEED || elements.partial)
        return clamp_to_bytes(coding, elements, dtype);
    vf32 quotients[4];
    UNROLL
    for (int part = 0; part < 4; part++) {
        const vf32 x = load_reals(elements, part, dtype);
        quotients[part] = part % 2 ? divide_by_fma(parameters, x) : x / coding->scale;
    }
    vu8 codes;
    if (__builtin_expect(u8_try_from_f32(quotients, (int16_t)coding->zero, &codes), true))
        return codes ^ coding->flip;
    return clamp_to_bytes(coding, elements, dtype);
}

/* Clamps and rounds in float64, which holds the limits exactly. Adding 1.5 * 2^52 puts each
 * result in the low 32 bits of its lane. */
INLINE vu32 round_words(const quant_coding *coding, vf32_half narrow) {
    const vf64 lowest = VEC_SPLAT(vf64, (double)INT32_MIN - coding->zero);
    const vf64 highest = lowest + UINT32_MAX;
    vf64 quotients = f64_from_f32(narrow);
    quotients = VEC_SELECT(quotients > lowest, quotients, lowest);
    quotients = VEC_SELECT(quotients < highest, quotients, highest);
    return (vu32)(quotients + 0x1.8p52);
}

/* Quotients of less than this size can be rounded in float32 and need no clamp. It is the bits
 * of 2^22, or 0 if the zero point is within 2^22 of overflowing. */
INLINE int32_t unclamped_bound(const quant_coding *coding) {
    return om_abs(coding->zero) < INT32_MAX - (1 << 22) ? (127 + 22) << 23 : 0;
}

INLINE vu8 to_words(const quant_coding *coding, span elements, om_dtype dtype) {
    const union {
        vf32 all;
        vf32_half halves[2];
    } quotients = {load_quotients(coding, elements, 0, dtype)};
    if (!mask32_bits(((vi32)quotients.all & INT32_MAX) >= unclamped_bound(coding)))
        return (vu8)((vu32)(quotients.all + ROUNDER) + ((uint32_t)coding->zero - ROUNDER_BITS));
    const union {
        vu32 halves[2];
        VECTOR_OF(uint64_t, LANES32) bits;
    } rounded = {
        {round_words(coding, quotients.halves[0]), round_words(coding, quotients.halves[1])}};
    return (vu8)(__builtin_convertvector(rounded.bits, vu32) + (uint32_t)coding->zero);
}

#define KERNEL(name, out_size, result)                                          \
    INLINE vu8 name##_step(const quant_parameters *parameters, span elements) { \
        return (vu8)(result);                                                   \
    }                                                                           \
    static void name(const quant_parameters *restrict parameters,               \
                     const quant_block *restrict block) {                       \
        run_rows(name##_step, parameters, block, out_size);                     \
    }

KERNEL(f16_to_bytes, 1, to_bytes(parameters, elements, OM_FLOAT16))
KERNEL(bf16_to_bytes, 1, to_bytes(parameters, elements, OM_BFLOAT16))
KERNEL(f32_to_bytes, 1, to_bytes(parameters, elements, OM_FLOAT32))
KERNEL(f64_to_bytes, 1, to_bytes(parameters, elements, OM_FLOAT64))
KERNEL(f16_to_words, 4, to_words(&parameters->a, elements, OM_FLOAT16))
KERNEL(bf16_to_words, 4, to_words(&parameters->a, elements, OM_BFLOAT16))
KERNEL(f32_to_words, 4, to_words(&parameters->a, elements, OM_FLOAT32))
KERNEL(f64_to_words, 4, to_words(&parameters->a, elements, OM_FLOAT64))
KERNEL(from_bytes, 4, byte_values(&parameters->a, elements.a, elements, 0))
KERNEL(from_words, 4, word_values(&parameters->a, elements.a, elements, 0))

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
