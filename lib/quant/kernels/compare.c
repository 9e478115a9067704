/* Comparisons. Only "less" and "equal" exist here: the planner makes the other four from them. */
#include "core/dispatch.h"
#include "quant/kernels/values.h"

INLINE vu8 load_bytes(input row, span elements) {
    return load_lanes(row, elements, 0, LANES8, 1);
}

/* The byte to write where a kernel's own test does, or does not, hold. */
INLINE vu8 answer(const quant_parameters *parameters, bool holds) {
    return VEC_SPLAT(vu8, (uint8_t)(holds ^ parameters->invert));
}

INLINE vu8 select_answer(const quant_parameters *parameters, vi8 mask, bool holds) {
#if defined(OM_TARGET_AVX512)
    return VEC_SELECT(mask, answer(parameters, holds), answer(parameters, !holds));
#else
    return ((vu8)mask & 1) ^ answer(parameters, !holds);
#endif
}

/* Both intervals are offset by half the range, because only AVX-512 compares unsigned lanes. */
INLINE vu8 byte_in_interval(const quant_parameters *parameters, span elements) {
    const uint8_t first = (uint8_t)(parameters->interval.first ^ 0x80);
    const int8_t width = (int8_t)(parameters->interval.width ^ 0x80);
    return select_answer(parameters, (vi8)(load_bytes(elements.a, elements) - first) > width,
                         false);
}

INLINE vu8 word_in_interval(const quant_parameters *parameters, span elements) {
    const uint32_t first = parameters->interval.first ^ 1U << 31;
    const vi32 width = VEC_SPLAT(vi32, (int32_t)(parameters->interval.width ^ 1U << 31));
    mask32 beyond[4];
    UNROLL
    for (int part = 0; part < 4; part++)
        beyond[part] =
            i32_less(width, (vi32)((vu32)load_words(elements.a, elements, part) - first));
    return u8_select32(beyond, answer(parameters, false), answer(parameters, true));
}

INLINE vu8 same_bytes(const quant_parameters *parameters, span elements, bool equal) {
    const vi8 a = (vi8)(load_bytes(elements.a, elements) ^ (uint8_t)(parameters->a.flip ^ 0x80));
    const vi8 b = (vi8)(load_bytes(elements.b, elements) ^ (uint8_t)(parameters->b.flip ^ 0x80));
    return select_answer(parameters, equal ? a == b : a < b, true);
}

INLINE vu8 lookup_bytes(const quant_parameters *parameters, span elements, bool equal) {
    static const uint8_t bit_of[16] = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    const quant_lookup *lookup = &parameters->lookup;
    const vu8 one = VEC_SPLAT(vu8, 1);
    const vu8 a = load_bytes(elements.a, elements), high = (vu8)((vu16)a >> 4) & 15;
    const vu8 b = load_bytes(elements.b, elements) ^ parameters->b.flip;

    const vu8 sum = u8_add_clamped(u8_lookup(lookup->high, high), u8_lookup(lookup->low, a & 15));
    const vu8 near = u8_sub_clamped(sum, VEC_SPLAT(vu8, lookup->drop));
    const vu8 ties = u8_lookup(lookup->ties[0], a) | u8_lookup(lookup->ties[1], a ^ 0x80);
    const vu8 tie = u8_min(ties & u8_lookup(bit_of, high), one);
    if (equal)
        return u8_sub_clamped(tie, b ^ near) ^ parameters->invert;
    const vu8 above = u8_min(u8_sub_clamped(b, near), one);
    return (above | u8_sub_clamped(tie, u8_sub_clamped(near, b))) ^ parameters->invert;
}

INLINE vu8 floats(const quant_parameters *parameters, span elements, bool equal,
                  values_fn *a_values, values_fn *b_values) {
    mask32 holds[4];
    UNROLL
    for (int part = 0; part < 4; part++) {
        const vf32 a = a_values(&parameters->a, elements.a, elements, part);
        const vf32 b = b_values(&parameters->b, elements.b, elements, part);
        holds[part] = equal ? f32_equal(a, b) : f32_less(a, b);
    }
    return u8_select32(holds, answer(parameters, true), answer(parameters, false));
}

INLINE vu8 float_bytes(const quant_parameters *parameters, span elements, bool equal) {
    return floats(parameters, elements, equal, byte_values, byte_values);
}

INLINE vu8 float_mixed(const quant_parameters *parameters, span elements, bool equal) {
    return floats(parameters, elements, equal, byte_values, word_values);
}

INLINE vu8 float_words(const quant_parameters *parameters, span elements, bool equal) {
    return floats(parameters, elements, equal, word_values, word_values);
}

INLINE vu8 float_centred(const quant_parameters *parameters, span elements, bool equal) {
    return floats(parameters, elements, equal, centred_values, centred_values);
}

#define KERNEL(step)                                                       \
    static void step##_kernel(const quant_parameters *restrict parameters, \
                              const quant_block *restrict block) {         \
        if (block->store == QUANT_STORE_PACKED)                            \
            run_packed(step, parameters, block);                           \
        else                                                               \
            run_rows(step, parameters, block, 1);                          \
    }

#define LESS_AND_EQUAL(method)                                                     \
    INLINE vu8 method##_less(const quant_parameters *parameters, span elements) {  \
        return method(parameters, elements, false);                                \
    }                                                                              \
    INLINE vu8 method##_equal(const quant_parameters *parameters, span elements) { \
        return method(parameters, elements, true);                                 \
    }                                                                              \
    KERNEL(method##_less)                                                          \
    KERNEL(method##_equal)

KERNEL(byte_in_interval)
KERNEL(word_in_interval)
LESS_AND_EQUAL(same_bytes)
LESS_AND_EQUAL(lookup_bytes)
LESS_AND_EQUAL(float_bytes)
LESS_AND_EQUAL(float_mixed)
LESS_AND_EQUAL(float_words)
LESS_AND_EQUAL(float_centred)

const quant_compare_kernels OM_PER_ISA(om_quant_compare_kernels) = {
    .byte_in_interval = byte_in_interval_kernel,
    .word_in_interval = word_in_interval_kernel,
    .methods =
        {
            [QUANT_SAME_BYTES] = {same_bytes_less_kernel, same_bytes_equal_kernel},
            [QUANT_LOOKUP_BYTES] = {lookup_bytes_less_kernel, lookup_bytes_equal_kernel},
            [QUANT_FLOAT_BYTES] = {float_bytes_less_kernel, float_bytes_equal_kernel},
            [QUANT_FLOAT_MIXED] = {float_mixed_less_kernel, float_mixed_equal_kernel},
            [QUANT_FLOAT_WORDS] = {float_words_less_kernel, float_words_equal_kernel},
            [QUANT_FLOAT_CENTRED] = {float_centred_less_kernel, float_centred_equal_kernel},
        },
    .lookup_pays = U8_LOOKUP_IS_FAST,
};
