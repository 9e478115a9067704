#include "quant/method.h"

#include <float.h>
#include <math.h>

#include "core/arith.h"
#include "core/method.h"
#include "quant/lookup.h"

static bool passes(om_quantization quantization, int64_t code, float scalar, bool strictly) {
    const float value = quant_value(code, quantization.zero_point, quantization.scale);
    return strictly ? value > scalar : value >= scalar;
}

/* The least code whose value is at least `scalar`, or above it if `strictly`. If there is none,
 * it is the highest code plus 1.
 *
 * Values never fall as codes rise, so bisection finds it. Dividing by the scale gives a guess,
 * which may be wrong next to a tie. It is usually confirmed by testing it and one neighbour. */
static inline int64_t first_passing(quant_operand a, float scalar, bool strictly) {
    int64_t low = quant_lowest_code(a.codes->dtype), high = quant_highest_code(a.codes->dtype) + 1;
    const float steps = scalar / a.quantization.scale;
    if (fabsf(steps) < 0x1p32f) {
        const int64_t guess = (int64_t)steps + a.quantization.zero_point;
        const bool passed = passes(a.quantization, guess, scalar, strictly);
        if (passes(a.quantization, passed ? guess - 1 : guess + 1, scalar, strictly) != passed)
            return om_max(low, om_min(high, passed ? guess : guess + 1));
    }
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (passes(a.quantization, middle, scalar, strictly))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void om_quant_choose_interval(om_comparison comparison, quant_operand a, float scalar,
                              quant_parameters *parameters) {
    int64_t begin = quant_lowest_code(a.codes->dtype), end = begin;
    bool invert = comparison == OM_NE;
    if (isnan(scalar)) {
        /* The interval stays empty. */
    } else if (comparison == OM_EQ || comparison == OM_NE) {
        begin = first_passing(a, scalar, false);
        end = first_passing(a, scalar, true);
    } else {
        end = first_passing(a, scalar, comparison == OM_LE || comparison == OM_GT);
        invert = comparison == OM_GT || comparison == OM_GE;
    }
    /* The width of an empty interval wraps round to that of the full one, so the result is
     * inverted. */
    parameters->interval = (quant_interval){(uint32_t)begin, (uint32_t)(end - begin - 1)};
    parameters->invert = invert != (begin == end);
}

/* The coding under which each code stands for exactly minus its value, as rounding is symmetric. */
static quant_coding negated(quant_coding coding, bool words) {
    return words ? (quant_coding){-coding.scale, coding.zero, 0}
                 : (quant_coding){coding.scale, UINT8_MAX - coding.zero, (uint8_t)~coding.flip};
}

/* Whether all 256 codes have different values: none overflows or is subnormal. */
static bool keeps_bytes_distinct(float scale) {
    return scale >= FLT_MIN && scale <= FLT_MAX / 256;
}

static quant_compare_method method_for_bytes(bool equal, bool try_lookup,
                                             quant_parameters *parameters) {
    const quant_coding a = parameters->a, b = parameters->b;
    if (om_method_forced("floats"))
        return QUANT_FLOAT_BYTES;
    const bool same = a.scale == b.scale && a.zero == b.zero && keeps_bytes_distinct(a.scale);
    if (same && !om_method_forced("lookup"))
        return QUANT_SAME_BYTES;
    if ((try_lookup || om_method_forced("lookup")) &&
        om_quant_build_lookup(a, b, equal, &parameters->lookup))
        return QUANT_LOOKUP_BYTES;
    return QUANT_FLOAT_BYTES;
}

/* The kernels have only "less" and "equal". No value is NaN, so the others follow:
 *
 *     a > b  is  -a < -b        a >= b  is  !(a < b)
 *     a != b is  !(a == b)      a <= b  is  !(-a < -b)
 *
 * The operands are exchanged so that A has the narrower codes, or else the smaller scale. */
quant_choice om_quant_choose_method(om_comparison comparison, quant_operand a, quant_operand b,
                                    bool try_lookup, quant_parameters *parameters) {
    const bool exchange = quant_has_words(a.codes) == quant_has_words(b.codes)
                              ? a.quantization.scale > b.quantization.scale
                              : quant_has_words(a.codes);
    const quant_operand first = exchange ? b : a, second = exchange ? a : b;
    const bool first_words = quant_has_words(first.codes);
    const bool second_words = quant_has_words(second.codes);
    const bool equal = comparison == OM_EQ || comparison == OM_NE;
    const bool negate = (comparison == OM_GT || comparison == OM_LE) != exchange;

    const quant_coding one = quant_coding_of(first), other = quant_coding_of(second);
    parameters->a = negate ? negated(one, first_words) : one;
    parameters->b = negate ? negated(other, second_words) : other;
    parameters->invert = comparison == OM_NE || comparison == OM_LE || comparison == OM_GE;

    /* Distinct 32-bit codes can round to one float32, so they are never compared as integers. */
    quant_choice choice = {first.codes, second.codes, QUANT_FLOAT_MIXED, equal};
    if (first_words)
        choice.method = one.zero == 0 && other.zero == 0 ? QUANT_FLOAT_CENTRED : QUANT_FLOAT_WORDS;
    else if (!second_words)
        choice.method = method_for_bytes(equal, try_lookup, parameters);
    return choice;
}
