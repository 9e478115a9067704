/* The plain definitions of the quantized operators, and the drawn inputs that their tests share. */
#ifndef TESTS_QUANT_SUPPORT_H
#define TESTS_QUANT_SUPPORT_H

#include <float.h>
#include <math.h>
#include <opmark/quant.h>
#include <string.h>

#include "forced_methods.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof(array)[0]))
#define PICK(rng, array) (array)[check_between(rng, 0, COUNT(array) - 1)]

static const om_dtype code_types[] = {OM_UINT8, OM_INT8, OM_INT32};

static inline int64_t lowest(om_dtype dtype) {
    return dtype == OM_UINT8 ? 0 : dtype == OM_INT8 ? INT8_MIN : INT32_MIN;
}

static inline int64_t highest(om_dtype dtype) {
    return dtype == OM_UINT8 ? UINT8_MAX : dtype == OM_INT8 ? INT8_MAX : INT32_MAX;
}

static inline float value_of(om_dtype dtype, const void *code, om_quantization quantization) {
    return (float)(check_read(dtype, code) - quantization.zero_point) * quantization.scale;
}

static inline double code_of(om_dtype dtype, float x, om_quantization quantization) {
    const double steps = isnan(x) ? 0 : nearbyintf(x / quantization.scale);
    return fmin(fmax(steps + quantization.zero_point, lowest(dtype)), highest(dtype));
}

static inline bool holds(om_comparison comparison, float a, float b) {
    const bool answers[] = {[OM_EQ] = a == b,  [OM_NE] = a != b, [OM_LT] = (a < b),
                            [OM_GT] = (a > b), [OM_LE] = a <= b, [OM_GE] = a >= b};
    return answers[comparison];
}

/* Scales in simple ratios tie or not by their rounding; extreme ones overflow or are subnormal. */
static inline om_quantization draw_quantization(check_rng *rng, om_dtype dtype) {
    static const float simple[] = {1, 1, 0.5f, 0.25f, 3, 0.1f, 0.3f, 0.02f, 0.05f, 0.07f, 1.f / 3};
    static const float extreme[] = {FLT_MAX, 1e37f, 3e36f, FLT_MIN, 0x1p-149f, 0x3p-149f, 1e-20f};
    const int64_t style = check_between(rng, 0, 7);
    const float scale = style == 0   ? PICK(rng, extreme)
                        : style <= 2 ? (float)exp2(10 * check_uniform(rng) - 8)
                                     : PICK(rng, simple);
    const int64_t low = lowest(dtype), high = highest(dtype);
    const int64_t zeros[] = {0,
                             0,
                             check_between(rng, 0, 9),
                             check_between(rng, low, high),
                             check_between(rng, low, high),
                             low,
                             high};
    return (om_quantization){scale, (int32_t)PICK(rng, zeros)};
}

/* Random 32-bit codes would never be equal, so most are gathered around a few landmarks. */
static inline check_tensor draw_codes(check_rng *rng, om_dtype dtype, int32_t zero, int rank,
                                      const int64_t *shape, check_layout layout) {
    check_tensor codes = check_tensor_new(rng, dtype, rank, shape, layout);
    const uint32_t landmarks[] = {zero, zero, zero + (1U << 24), zero - (1U << 25), 1U << 31};
    for (size_t at = 0; dtype == OM_INT32 && at < codes.bytes; at += sizeof(uint32_t)) {
        uint32_t code;
        memcpy(&code, codes.memory + at, sizeof code);
        code = code % 8 < 5 ? landmarks[code % 8] + (code >> 28) - 8 : code;
        memcpy(codes.memory + at, &code, sizeof code);
    }
    memcpy(codes.original, codes.memory, codes.bytes);
    check_tensor_protect(&codes);
    return codes;
}

static inline om_tensor broadcast_to(om_tensor view, const om_tensor *out) {
    om_tensor wide = *out;
    wide.data = view.data;
    wide.dtype = view.dtype;
    for (int axis = 0; axis < out->rank; axis++) {
        const int own = axis - (out->rank - view.rank);
        wide.strides[axis] = own >= 0 && view.shape[own] != 1 ? view.strides[own] : 0;
    }
    return wide;
}

typedef struct operand {
    om_tensor codes;
    om_quantization quantization;
} operand;

/* `b` is null for the scalar. Checks one element in `every`. */
static inline void check_comparison(om_comparison comparison, const operand *a, const operand *b,
                                    float scalar, const om_tensor *out, int64_t every) {
    if (!check_ran(
            b ? om_qcompare(comparison, &a->codes, a->quantization, &b->codes, b->quantization, out)
              : om_qcompare_scalar(comparison, &a->codes, a->quantization, scalar, out)))
        return;
    const om_tensor left = broadcast_to(a->codes, out);
    const om_tensor right = b ? broadcast_to(b->codes, out) : left;
    for (int64_t at = om_tensor_elements(out) - 1; at >= 0; at -= every) {
        const float x = value_of(left.dtype, check_element(&left, at), a->quantization);
        const float y =
            b ? value_of(right.dtype, check_element(&right, at), b->quantization) : scalar;
        const uint8_t got = *(const uint8_t *)check_element(out, at);
        if (got != holds(comparison, x, y))
            check_fail("comparison %d of %a and %a gave %d at %ld", comparison, x, y, got, at);
    }
}

static inline float draw_scalar(check_rng *rng, const operand *a) {
    static const float special[] = {NAN, INFINITY, -INFINITY, 0, -0.f, FLT_MAX, -1e30f, 42};
    const int64_t elements = om_tensor_elements(&a->codes), style = check_between(rng, 0, 4);
    if (style == 0 || elements == 0)
        return PICK(rng, special);
    const void *code = check_element(&a->codes, check_between(rng, 0, elements - 1));
    const float value = value_of(a->codes.dtype, code, a->quantization);
    return style <= 2 ? value : nextafterf(value, style == 3 ? INFINITY : -INFINITY);
}

static inline void draw_types(check_rng *rng, operand *a, operand *b) {
    a->codes.dtype = PICK(rng, code_types);
    b->codes.dtype = check_between(rng, 0, 1) ? a->codes.dtype : PICK(rng, code_types);
    a->quantization = draw_quantization(rng, a->codes.dtype);
    b->quantization = draw_quantization(rng, b->codes.dtype);
    if (check_between(rng, 0, 2) == 0) {
        b->quantization.scale = a->quantization.scale;
        if (a->codes.dtype == b->codes.dtype)
            b->quantization.zero_point = a->quantization.zero_point;
        else if (a->codes.dtype == OM_UINT8 && b->codes.dtype == OM_INT8)
            b->quantization.zero_point = a->quantization.zero_point - 128;
    }
}

static inline int draw_shape(check_rng *rng, int64_t *shape) {
    const int rank = (int)check_between(rng, 0, 4);
    check_shape(rng, rank, check_between(rng, 0, 19) ? 5000 : 200000, shape);
    if (rank > 0 && check_between(rng, 0, 49) == 0)
        shape[check_between(rng, 0, rank - 1)] = 0;
    return rank;
}

static inline void check_round_trip(const om_tensor *x, om_quantization quantization,
                                    const om_tensor *codes, const om_tensor *values,
                                    int64_t every) {
    if (!check_ran(om_quantize(x, quantization, codes)) ||
        !check_ran(om_dequantize(codes, quantization, values)))
        return;
    for (int64_t at = om_tensor_elements(x) - 1; at >= 0; at -= every) {
        const float real = (float)check_read(x->dtype, check_element(x, at));
        const void *code = check_element(codes, at);
        if (check_read(codes->dtype, code) != code_of(codes->dtype, real, quantization))
            check_fail("%a became the code %.0f", real, check_read(codes->dtype, code));
        const float value = *(const float *)check_element(values, at);
        if (value != value_of(codes->dtype, code, quantization))
            check_fail("the code %.0f became %a", check_read(codes->dtype, code), value);
    }
}

static inline om_tensor vector_of(void *data, om_dtype dtype, int64_t length) {
    om_tensor view;
    check_ok(om_tensor_init(&view, data, dtype, 1, &length, NULL));
    return view;
}

#define TRIALS(name, count)                 \
    static void test_##name(void **state) { \
        (void)state;                        \
        check_trials(count, name##_trial);  \
    }

#endif
