/* The kernels that compare two tensors. Each has a form for "less" and one for "equal", from
 * which ../method.c makes all six comparisons. */
#include "core/dispatch.h"
#include "quant/kernels/values.h"

/* A result is if_not where the test fails, and if_not + change where it holds. That is 0 and 1,
 * or 1 and 0 if it is inverted. */
INLINE vu8 if_not(const quant_parameters *parameters) {
    return VEC_SPLAT(vu8, parameters->invert);
}

INLINE vu8 change(const quant_parameters *parameters) {
    return VEC_SPLAT(vu8, (uint8_t)(1 - 2 * parameters->invert));
}

/* Flipping the top bit makes the unsigned codes comparable as signed ones, which x86 has
 * instructions for. */
INLINE vu8 same_bytes(const quant_parameters *parameters, span elements, bool equal) {
    const vi8 a = (vi8)(load_bytes(elements.a, elements) ^ (uint8_t)(parameters->a.flip ^ 0x80));
    const vi8 b = (vi8)(load_bytes(elements.b, elements) ^ (uint8_t)(parameters->b.flip ^ 0x80));
    return u8_add_where(equal ? a == b : a < b, if_not(parameters), change(parameters));
}

/* With `near` and `tie` from the tables (../lookup.c):
 *
 *     a == b   if  b == near and tie
 *     a <  b   if  b >  near, or b == near and tie
 *
 * Saturating subtraction stands in for the tests: x - y is 0 unless x > y, and tie - z is 0
 * unless z is 0. u8_lookup gives 0 for an index of 128 or more, so each code hits just one of
 * the two tables of ties. */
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
    return u8_add_where32(holds, if_not(parameters), change(parameters));
}

INLINE vu8 float_bytes(const quant_parameters *parameters, span elements, bool equal) {
    return floats(parameters, elements, equal, byte_values, byte_values);
}

INLINE vu8 float_mixed(const quant_parameters *parameters, span elements, bool equal) {
    return floats(parameters, elements, equal, byte_values, word_values);
}

/* The slower, 33-bit subtraction is used only for a vector that needs it. */
INLINE vu8 float_words(const quant_parameters *parameters, span elements, bool equal) {
    const vi32 beyond = overflows(&parameters->a, elements.a, elements) |
                        overflows(&parameters->b, elements.b, elements);
    if (__builtin_expect(mask32_bits(beyond) == 0, true))
        return floats(parameters, elements, equal, narrow_values, narrow_values);
    return floats(parameters, elements, equal, word_values, word_values);
}

INLINE vu8 float_centred(const quant_parameters *parameters, span elements, bool equal) {
    return floats(parameters, elements, equal, centred_values, centred_values);
}

#define KERNEL(name, method, equal)                                             \
    INLINE vu8 name##_step(const quant_parameters *parameters, span elements) { \
        return method(parameters, elements, equal);                             \
    }                                                                           \
    static void name(const quant_parameters *restrict parameters,               \
                     const quant_block *restrict block) {                       \
        run_rows(name##_step, parameters, block, 1);                            \
    }

#define LESS_AND_EQUAL(method)           \
    KERNEL(method##_less, method, false) \
    KERNEL(method##_equal, method, true)

LESS_AND_EQUAL(same_bytes)
LESS_AND_EQUAL(lookup_bytes)
LESS_AND_EQUAL(float_bytes)
LESS_AND_EQUAL(float_mixed)
LESS_AND_EQUAL(float_words)
LESS_AND_EQUAL(float_centred)

const quant_compare_kernels OM_PER_ISA(om_quant_compare_kernels) = {
    .methods =
        {
            [QUANT_SAME_BYTES] = {.less = same_bytes_less, .equal = same_bytes_equal},
            [QUANT_LOOKUP_BYTES] = {.less = lookup_bytes_less, .equal = lookup_bytes_equal},
            [QUANT_FLOAT_BYTES] = {.less = float_bytes_less, .equal = float_bytes_equal},
            [QUANT_FLOAT_MIXED] = {.less = float_mixed_less, .equal = float_mixed_equal},
            [QUANT_FLOAT_WORDS] = {.less = float_words_less, .equal = float_words_equal},
            [QUANT_FLOAT_CENTRED] = {.less = float_centred_less, .equal = float_centred_equal},
        },
    .lookup_pays = VEC_HAS_BYTE_SHUFFLE,
};
