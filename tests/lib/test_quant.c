#include <float.h>
#include <math.h>
#include <opmark/quant.h>
#include <string.h>

#include "checker.h"
#include "cpu/caches.h"
#include "forced_methods.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof(array)[0]))
#define PICK(rng, array) (array)[check_between(rng, 0, COUNT(array) - 1)]

static const om_dtype code_types[] = {OM_UINT8, OM_INT8, OM_INT32};

static int64_t lowest(om_dtype dtype) {
    return dtype == OM_UINT8 ? 0 : dtype == OM_INT8 ? INT8_MIN : INT32_MIN;
}

static int64_t highest(om_dtype dtype) {
    return dtype == OM_UINT8 ? UINT8_MAX : dtype == OM_INT8 ? INT8_MAX : INT32_MAX;
}

static float value_of(om_dtype dtype, const void *code, om_quantization quantization) {
    return (float)(check_read(dtype, code) - quantization.zero_point) * quantization.scale;
}

static double code_of(om_dtype dtype, float x, om_quantization quantization) {
    const double steps = isnan(x) ? 0 : nearbyintf(x / quantization.scale);
    return fmin(fmax(steps + quantization.zero_point, lowest(dtype)), highest(dtype));
}

static bool holds(om_comparison comparison, float a, float b) {
    const bool answers[] = {[OM_EQ] = a == b,  [OM_NE] = a != b, [OM_LT] = (a < b),
                            [OM_GT] = (a > b), [OM_LE] = a <= b, [OM_GE] = a >= b};
    return answers[comparison];
}

/* Scales in simple ratios tie or not by their rounding; extreme ones overflow or are subnormal. */
static om_quantization draw_quantization(check_rng *rng, om_dtype dtype) {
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
static check_tensor draw_codes(check_rng *rng, om_dtype dtype, int32_t zero, int rank,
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

static om_tensor broadcast_to(om_tensor view, const om_tensor *out) {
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
static void check_comparison(om_comparison comparison, const operand *a, const operand *b,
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

static float draw_scalar(check_rng *rng, const operand *a) {
    static const float special[] = {NAN, INFINITY, -INFINITY, 0, -0.f, FLT_MAX, -1e30f, 42};
    const int64_t elements = om_tensor_elements(&a->codes), style = check_between(rng, 0, 4);
    if (style == 0 || elements == 0)
        return PICK(rng, special);
    const void *code = check_element(&a->codes, check_between(rng, 0, elements - 1));
    const float value = value_of(a->codes.dtype, code, a->quantization);
    return style <= 2 ? value : nextafterf(value, style == 3 ? INFINITY : -INFINITY);
}

static void exchange_axes(om_tensor *view) {
    const om_tensor old = *view;
    for (int axis = 0; axis < old.rank; axis++) {
        view->shape[axis] = old.shape[old.rank - 1 - axis];
        view->strides[axis] = old.strides[old.rank - 1 - axis];
    }
}

typedef enum arrangement { SCATTERED, DENSE_OR_TRANSPOSED } arrangement;

static check_tensor draw_operand(check_rng *rng, operand *drawn, const om_tensor *out,
                                 arrangement how, bool may_broadcast) {
    const bool transposed = how == DENSE_OR_TRANSPOSED && check_between(rng, 0, 1);
    om_tensor like = *out;
    if (transposed)
        exchange_axes(&like);
    const int dropped = may_broadcast ? (int)check_between(rng, 0, like.rank) : 0;
    for (int axis = 0; may_broadcast && axis < like.rank; axis++)
        like.shape[axis] = check_between(rng, 0, 2) ? like.shape[axis] : 1;
    check_tensor codes =
        draw_codes(rng, drawn->codes.dtype, drawn->quantization.zero_point, like.rank - dropped,
                   like.shape + dropped, how == SCATTERED ? CHECK_INPUT : CHECK_DENSE);
    drawn->codes = codes.view;
    if (transposed)
        exchange_axes(&drawn->codes);
    return codes;
}

static void draw_types(check_rng *rng, operand *a, operand *b) {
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

static void compare_on(check_rng *rng, int rank, const int64_t *shape, arrangement how) {
    check_tensor out =
        check_tensor_new(rng, OM_BOOL, rank, shape, how == SCATTERED ? CHECK_OUTPUT : CHECK_DENSE);
    operand a, b;
    draw_types(rng, &a, &b);
    const int64_t narrow = how == SCATTERED ? check_between(rng, 0, 3) : -1;
    check_tensor first = draw_operand(rng, &a, &out.view, how, narrow == 0);
    check_tensor second = draw_operand(rng, &b, &out.view, how, narrow == 1);
    const om_comparison comparison = (om_comparison)check_between(rng, OM_EQ, OM_GE);
    const bool scalar = narrow != 0 && check_between(rng, 0, 2) == 0;
    check_comparison(comparison, &a, scalar ? NULL : &b, draw_scalar(rng, &a), &out.view, 1);
    check_tensor_free(&first);
    check_tensor_free(&second);
    check_tensor_free(&out);
}

static int draw_shape(check_rng *rng, int64_t *shape) {
    const int rank = (int)check_between(rng, 0, 4);
    check_shape(rng, rank, check_between(rng, 0, 19) ? 5000 : 200000, shape);
    if (rank > 0 && check_between(rng, 0, 49) == 0)
        shape[check_between(rng, 0, rank - 1)] = 0;
    return rank;
}

static void any_layout_trial(check_rng *rng) {
    int64_t shape[OM_MAX_RANK];
    const int rank = draw_shape(rng, shape);
    compare_on(rng, rank, shape, SCATTERED);
}

static void transposed_trial(check_rng *rng) {
    static const int64_t sides[] = {3, 8, 9, 16, 31, 64, 65, 100, 128, 200, 530, 1100};
    int64_t shape[] = {PICK(rng, sides), check_between(rng, 0, 3) ? 1 : 2, PICK(rng, sides)};
    while (shape[0] * shape[2] > 150000)
        shape[2 * check_between(rng, 0, 1)] = PICK(rng, sides);
    compare_on(rng, 3, shape, DENSE_OR_TRANSPOSED);
}

/* Several boxes, ragged ones among them, whatever the layout. */
static void many_axes_trial(check_rng *rng) {
    int64_t shape[5], elements = 1;
    const int rank = (int)check_between(rng, 1, COUNT(shape));
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = 1;
    while (elements < 70000) {
        int64_t *length = &shape[check_between(rng, 0, rank - 1)];
        elements /= *length;
        *length += check_between(rng, 1, *length);
        elements *= *length;
    }
    compare_on(rng, rank, shape, SCATTERED);
}

/* Codes that are stepped and transposed, against a short row that is broadcast. */
static void stepped_trial(check_rng *rng) {
    const int64_t step = check_between(rng, 2, 9), rows = check_between(rng, 257, 300);
    const int64_t shape[] = {rows, check_between(rng, 20, 90), 3},
                  length = step * rows * shape[1] * 3;
    const om_dtype dtype = PICK(rng, code_types);
    operand a = {.quantization = {1, 0}}, b = {.quantization = {1, 0}};
    check_tensor codes = draw_codes(rng, dtype, 0, 1, &length, CHECK_DENSE);
    check_tensor row = draw_codes(rng, dtype, 0, 1, &shape[2], CHECK_DENSE);
    check_tensor out = check_tensor_new(rng, OM_BOOL, 3, shape, CHECK_DENSE);
    const int64_t strides[] = {step, step * rows * 3, step * rows};
    check_ok(om_tensor_init(&a.codes, codes.view.data, dtype, 3, shape, strides));
    b.codes = row.view;
    check_comparison(OM_LT, &a, &b, 0, &out.view, 1);
    check_tensor_free(&codes);
    check_tensor_free(&row);
    check_tensor_free(&out);
}

static void all_pairs_trial(check_rng *rng) {
    static uint8_t first[1 << 16], second[1 << 16], result[1 << 16];
    operand a, b;
    do
        draw_types(rng, &a, &b);
    while (a.codes.dtype == OM_INT32 || b.codes.dtype == OM_INT32);
    float left[256], right[256];
    for (int code = 0; code < 256; code++) {
        const uint8_t byte = (uint8_t)code;
        left[code] = value_of(a.codes.dtype, &byte, a.quantization);
        right[code] = value_of(b.codes.dtype, &byte, b.quantization);
        memset(first + 256 * code, code, 256);
        for (int row = 0; row < 256; row++)
            second[256 * row + code] = byte;
    }
    /* Long calls use the look-up tables; short ones do not. */
    const int64_t length = check_between(rng, 0, 3) ? sizeof result : 1024;
    for (om_comparison comparison = OM_EQ; comparison <= OM_GE; comparison++) {
        for (size_t at = 0; at < sizeof result; at += length) {
            om_tensor out;
            check_ok(om_tensor_init(&a.codes, first + at, a.codes.dtype, 1, &length, NULL));
            check_ok(om_tensor_init(&b.codes, second + at, b.codes.dtype, 1, &length, NULL));
            check_ok(om_tensor_init(&out, result + at, OM_BOOL, 1, &length, NULL));
            check_ok(
                om_qcompare(comparison, &a.codes, a.quantization, &b.codes, b.quantization, &out));
        }
        for (int pair = 0; pair < COUNT(result); pair++)
            if (result[pair] != holds(comparison, left[pair / 256], right[pair % 256]))
                check_fail("comparison %d is wrong for the bytes %#06x", comparison, pair);
    }
}

/* One code on either side of where code - zero_point stops fitting 32 bits, among small ones. */
static void overflow_trial(check_rng *rng) {
    int32_t codes[2][150] = {{0}};
    uint8_t result[150];
    const int64_t length = COUNT(result), side = check_between(rng, 0, 1);
    operand pair[2];
    om_tensor out;
    check_ok(om_tensor_init(&out, result, OM_BOOL, 1, &length, NULL));
    for (int k = 0; k < 2; k++) {
        pair[k].quantization = (om_quantization){1, (int32_t)check_between(rng, -300, 300)};
        check_ok(om_tensor_init(&pair[k].codes, codes[k], OM_INT32, 1, &length, NULL));
    }
    const uint32_t edge = (1U << 31) + (uint32_t)pair[side].quantization.zero_point;
    codes[side][check_between(rng, 0, length - 1)] =
        (int32_t)(edge - (uint32_t)check_between(rng, 0, 1));
    check_comparison(OM_LT, &pair[0], &pair[1], 0, &out, 1);
}

/* Every 8-bit code, and 32-bit ones near the scalar's own, where a threshold could slip by one. */
static void threshold_trial(check_rng *rng) {
    int32_t codes[256];
    uint8_t result[256];
    const int64_t length = COUNT(codes);
    const om_dtype dtype = PICK(rng, code_types);
    operand a = {.quantization = draw_quantization(rng, dtype)};
    om_tensor out;
    check_ok(om_tensor_init(&a.codes, codes, dtype, 1, &length, NULL));
    check_ok(om_tensor_init(&out, result, OM_BOOL, 1, &length, NULL));
    const uint32_t middle = (uint32_t)((int32_t)check_bits(rng) >> check_between(rng, 0, 31));
    const uint32_t start = check_between(rng, 0, 5) ? middle - 128 : (1U << 31) - 128;
    for (int k = 0; k < length; k++) {
        if (dtype == OM_INT32)
            codes[k] = (int32_t)(start + k);
        else
            ((uint8_t *)codes)[k] = (uint8_t)k;
    }
    const float scalar = draw_scalar(rng, &a);
    for (om_comparison comparison = OM_EQ; comparison <= OM_GE; comparison++)
        check_comparison(comparison, &a, NULL, scalar, &out, 1);
}

static void check_round_trip(const om_tensor *x, om_quantization quantization,
                             const om_tensor *codes, const om_tensor *values, int64_t every) {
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

static void convert_trial(check_rng *rng) {
    static const om_dtype real_types[] = {OM_FLOAT16, OM_BFLOAT16, OM_FLOAT32, OM_FLOAT64};
    int64_t shape[OM_MAX_RANK];
    const int rank = draw_shape(rng, shape);
    const om_dtype dtype = PICK(rng, code_types);
    const om_quantization quantization = draw_quantization(rng, dtype);
    check_tensor x = check_tensor_new(rng, PICK(rng, real_types), rank, shape, CHECK_INPUT);
    /* Ties at every magnitude, among the random bits with their NaNs and huge values. */
    for (int64_t at = om_tensor_elements(&x.view) - 1; at >= 0; at -= check_between(rng, 1, 2)) {
        const int64_t halves = (int64_t)check_bits(rng) >> (at % 2 ? 54 : 30 + at % 31);
        check_write(x.view.dtype, check_element(&x.view, at), 0.5 * halves * quantization.scale);
    }
    check_tensor_protect(&x);
    check_tensor codes = check_tensor_new(rng, dtype, rank, shape, CHECK_OUTPUT);
    check_tensor values = check_tensor_new(rng, OM_FLOAT32, rank, shape, CHECK_OUTPUT);
    check_round_trip(&x.view, quantization, &codes.view, &values.view, 1);
    check_tensor_free(&x);
    check_tensor_free(&codes);
    check_tensor_free(&values);
}

static om_tensor vector_of(void *data, om_dtype dtype, int64_t length) {
    om_tensor view;
    check_ok(om_tensor_init(&view, data, dtype, 1, &length, NULL));
    return view;
}

/* Reals within a few steps of a tie, and no NaN or huge one to send their vector the plain way. */
static void near_tie_trial(check_rng *rng) {
    float reals[512], values[COUNT(reals)];
    int32_t codes[COUNT(reals)];
    const om_dtype dtype = PICK(rng, code_types);
    const om_quantization quantization = draw_quantization(rng, dtype);
    const int64_t reach = dtype == OM_INT32 ? 1 << check_between(rng, 8, 23) : 300;
    for (int k = 0; k < COUNT(reals); k++) {
        reals[k] = ((float)check_between(rng, -reach, reach) + 0.5f) * quantization.scale;
        for (int64_t left = check_between(rng, 0, 2); left > 0; left--)
            reals[k] = nextafterf(reals[k], k % 2 ? INFINITY : -INFINITY);
    }
    const om_tensor x = vector_of(reals, OM_FLOAT32, COUNT(reals));
    const om_tensor q = vector_of(codes, dtype, COUNT(reals));
    const om_tensor back = vector_of(values, OM_FLOAT32, COUNT(reals));
    check_round_trip(&x, quantization, &q, &back, 1);
}

/* Outputs beyond the last cache are streamed. Inputs whose rows overlap keep the memory small. */
static void test_streamed(void **state) {
    (void)state;
    check_rng rng = {1};
    const int64_t side = (int64_t)sqrt((double)om_cache_sizes()->last / 2) | 1;
    const int64_t shape[] = {side, side}, part[] = {side / 2, side}, length = 70 * side;
    check_tensor bytes = draw_codes(&rng, OM_INT8, 0, 1, &length, CHECK_DENSE);
    check_tensor reals = check_tensor_new(&rng, OM_FLOAT16, 1, &length, CHECK_DENSE);
    check_tensor out = check_tensor_new(&rng, OM_BOOL, 2, shape, CHECK_DENSE);
    check_tensor codes = check_tensor_new(&rng, OM_INT32, 2, part, CHECK_DENSE);
    check_tensor values = check_tensor_new(&rng, OM_FLOAT32, 2, part, CHECK_DENSE);
    operand plain = {.quantization = {0.1f, 3}}, transposed = {.quantization = {0.3f, -7}};
    operand also_transposed = {.quantization = {0.3f, -7}};
    check_ok(om_tensor_init(&also_transposed.codes, bytes.view.data, OM_INT8, 2, shape,
                            (int64_t[]){1, 3}));
    operand stepped = {.quantization = {0.1f, 3}};
    check_ok(om_tensor_init(&stepped.codes, bytes.view.data, OM_INT8, 2, shape, (int64_t[]){5, 2}));
    om_tensor x;
    check_ok(om_tensor_init(&plain.codes, bytes.view.data, OM_INT8, 2, shape, (int64_t[]){67, 1}));
    check_ok(
        om_tensor_init(&transposed.codes, bytes.view.data, OM_INT8, 2, shape, (int64_t[]){1, 65}));
    check_ok(om_tensor_init(&x, reals.view.data, OM_FLOAT16, 2, part, (int64_t[]){3, 1}));
    for (om_isa isa = 0; isa < OM_ISA_COUNT; isa++) {
        if (om_set_isa(isa) != OM_OK)
            continue;
        check_ok(om_set_num_threads(1 + (int)isa));
        check_comparison(OM_LT, &plain, NULL, 1, &out.view, 31);
        check_comparison(OM_GT, &transposed, NULL, 1, &out.view, 31);
        check_comparison(OM_LE, &transposed, &plain, 0, &out.view, 31);
        check_comparison(OM_NE, &transposed, &also_transposed, 0, &out.view, 31);
        check_comparison(OM_GE, &stepped, &plain, 0, &out.view, 31);
        check_round_trip(&x, (om_quantization){0.1f, (int32_t)isa}, &codes.view, &values.view, 31);
    }
    check_tensor *const all[] = {&bytes, &reals, &out, &codes, &values};
    for (int k = 0; k < COUNT(all); k++)
        check_tensor_free(all[k]);
}

static void test_bad_input(void **state) {
    (void)state;
    uint8_t bytes[8] = {0}, flags[4] = {7, 7, 7, 7};
    float reals[4] = {0};
    const om_tensor a = vector_of(bytes, OM_UINT8, 4), b = vector_of(bytes + 4, OM_INT8, 4);
    const om_tensor out = vector_of(flags, OM_BOOL, 4), x = vector_of(reals, OM_FLOAT32, 4);
    const om_tensor three = vector_of(flags, OM_BOOL, 3), short_b = vector_of(bytes, OM_INT8, 3);
    const om_tensor on_a = vector_of(bytes, OM_BOOL, 4), on_b = vector_of(bytes + 4, OM_BOOL, 4);
    const om_quantization unit = {1, 0};
    const float scales[] = {0, -0.f, -1, NAN, INFINITY};
    for (int k = 0; k < COUNT(scales); k++) {
        const om_quantization bad = {scales[k], 0};
        check_error(om_quantize(&x, bad, &a), OM_ERROR_ARGUMENT, "scale is");
        check_error(om_dequantize(&a, bad, &x), OM_ERROR_ARGUMENT, "scale is");
        check_error(om_qcompare_scalar(OM_EQ, &a, bad, 0, &out), OM_ERROR_ARGUMENT, "a's scale");
        check_error(om_qcompare(OM_EQ, &a, unit, &b, bad, &out), OM_ERROR_ARGUMENT, "b's scale");
    }
    const om_quantization below = {1, -1}, above = {1, 128};
    check_error(om_qcompare(OM_EQ, &a, below, &b, unit, &out), OM_ERROR_ARGUMENT, "a's zero_point");
    check_error(om_quantization_check(OM_INT8, above), OM_ERROR_ARGUMENT, "zero_point is 128");
    check_error(om_quantization_check(OM_INT16, unit), OM_ERROR_DTYPE, "int16");
    check_error(om_qcompare(OM_GE + 1, &a, unit, &b, unit, &out), OM_ERROR_ARGUMENT, "comparison");
    check_error(om_qcompare(OM_EQ, &a, unit, NULL, unit, &out), OM_ERROR_ARGUMENT, "b is null");
    check_error(om_qcompare(OM_EQ, &x, unit, &b, unit, &out), OM_ERROR_DTYPE, "a's codes");
    check_error(om_qcompare(OM_EQ, &a, unit, &b, unit, &x), OM_ERROR_DTYPE, "must be bool");
    check_error(om_qcompare(OM_EQ, &a, unit, &short_b, unit, &out), OM_ERROR_SHAPE, "broadcast");
    check_error(om_qcompare(OM_EQ, &a, unit, &b, unit, &three), OM_ERROR_SHAPE, "must have (4)");
    check_error(om_qcompare(OM_EQ, &a, unit, &b, unit, &on_a), OM_ERROR_OVERLAP, "overlaps a");
    check_error(om_qcompare(OM_EQ, &a, unit, &b, unit, &on_b), OM_ERROR_OVERLAP, "overlaps b");
    check_error(om_qcompare_scalar(OM_EQ, &a, unit, 0, &on_a), OM_ERROR_OVERLAP, "overlaps a");
    check_error(om_qcompare_scalar(OM_EQ, &a, unit, 0, &three), OM_ERROR_SHAPE, "must have (4)");
    check_error(om_qcompare_shape(&a, &b, NULL, NULL), OM_ERROR_ARGUMENT, "null");
    check_error(om_quantize(&a, unit, &b), OM_ERROR_DTYPE, "x is uint8");
    check_error(om_dequantize(&a, unit, &out), OM_ERROR_DTYPE, "must be float32");
    assert_memory_equal(flags, "\7\7\7\7", sizeof flags);
}

static void test_forced_methods(void **state) {
    (void)state;
    static const char *const traversals[] = {"blocks", "boxes", "streamed"};
    for (int k = 0; k < COUNT(traversals); k++) {
        check_forced(traversals[k], 0.8, 100, any_layout_trial);
        check_forced(traversals[k], 1, 20, transposed_trial);
        check_forced(traversals[k], 0.8, 60, convert_trial);
    }
    check_forced("floats", 0.3, 100, any_layout_trial);
    check_forced("lookup", 0.1, 200, any_layout_trial);
}

static void test_calls_name_their_method(void **state) {
    (void)state;
    static uint8_t codes[5000], flags[5000];
    static float reals[5000];
    const om_quantization unit = {1, 0}, half = {0.5f, 0};
    const om_tensor few = vector_of(codes, OM_UINT8, 9), few_flags = vector_of(flags, OM_BOOL, 9);
    om_tensor many = vector_of(codes, OM_UINT8, 5000), x = vector_of(reals, OM_FLOAT32, 5000);
    check_ok(om_qcompare_scalar(OM_LT, &few, unit, 1, &few_flags));
    assert_string_equal(om_last_method(), "interval+small");
    check_ok(om_qcompare(OM_LT, &few, unit, &few, unit, &few_flags));
    assert_string_equal(om_last_method(), "codes+small");
    check_ok(om_qcompare(OM_LT, &few, unit, &few, half, &few_flags));
    assert_string_equal(om_last_method(), "floats+small");
    check_ok(om_quantize(&x, unit, &many));
    assert_string_equal(om_last_method(), "quantize+blocks");
    check_ok(om_tensor_init(&many, codes, OM_UINT8, 1, (int64_t[]){5000}, (int64_t[]){-1}));
    many.data = codes + 4999;
    check_ok(om_dequantize(&many, unit, &x));
    assert_string_equal(om_last_method(), "dequantize+boxes");
}

#define TRIALS(name, count)                 \
    static void test_##name(void **state) { \
        (void)state;                        \
        check_trials(count, name##_trial);  \
    }

TRIALS(any_layout, 1200)
TRIALS(transposed, 300)
TRIALS(many_axes, 24)
TRIALS(stepped, 10)
TRIALS(near_tie, 500)
TRIALS(all_pairs, 150)
TRIALS(overflow, 1000)
TRIALS(threshold, 2000)
TRIALS(convert, 600)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_any_layout),
        cmocka_unit_test(test_transposed),
        cmocka_unit_test(test_all_pairs),
        cmocka_unit_test(test_threshold),
        cmocka_unit_test(test_convert),
        cmocka_unit_test(test_streamed),
        cmocka_unit_test(test_overflow),
        cmocka_unit_test(test_bad_input),
        cmocka_unit_test(test_many_axes),
        cmocka_unit_test(test_stepped),
        cmocka_unit_test(test_near_tie),
        cmocka_unit_test(test_calls_name_their_method),
        cmocka_unit_test_teardown(test_forced_methods, stop_forcing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
