/* The quantized operators on the values where they could slip: ties, thresholds and overflows. */
#include "quant_support.h"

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

/* Without forcing, such short tensors take the path for small calls. */
static void test_overflow_in_blocks(void **state) {
    (void)state;
    check_forced("blocks", 1, 200, overflow_trial);
}

TRIALS(near_tie, 500)
TRIALS(all_pairs, 150)
TRIALS(overflow, 1000)
TRIALS(threshold, 2000)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_near_tie),
        cmocka_unit_test(test_all_pairs),
        cmocka_unit_test(test_overflow),
        cmocka_unit_test_teardown(test_overflow_in_blocks, stop_forcing),
        cmocka_unit_test(test_threshold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
