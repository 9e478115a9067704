/* The names of the quantized operators' methods, and their errors. */
#include "quant_support.h"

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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_bad_input),
        cmocka_unit_test(test_calls_name_their_method),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
