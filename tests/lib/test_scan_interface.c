/* The interface of cumulative sums: plans, edge cases, errors and the names of methods. */
#include "scan_support.h"

static void expect_method(om_dtype from, int64_t rows, int64_t columns, int axis,
                          const char *name) {
    check_rng rng = {1};
    const int64_t shape[] = {rows, columns};
    check_tensor in = check_tensor_new(&rng, from, 2, shape, CHECK_DENSE);
    check_tensor out = check_tensor_new(&rng, OM_INT64, 2, shape, CHECK_DENSE);
    check_ok(om_cumsum(&out.view, &in.view, axis, 0));
    assert_string_equal(om_last_method(), name);
    check_tensor_free(&in);
    check_tensor_free(&out);
}

static void test_calls_name_their_method(void **state) {
    (void)state;
    check_ok(om_set_num_threads(2));
    expect_method(OM_INT64, 30, 400, 1, "along");
    expect_method(OM_INT64, 30, 40, 1, "transposed");
    expect_method(OM_INT32, 300, 4, 1, "along");
    expect_method(OM_INT64, 1, 8, 1, "scalar");
    expect_method(OM_INT64, 30, 40, 0, "across");
    expect_method(OM_INT16, 30, 40, 0, "across+converted");
    expect_method(OM_INT64, 1, 40, 0, "copy");
    expect_method(OM_INT16, 1, 140000, 1, "along+converted+staggered");
    expect_method(OM_INT64, 0, 40, 0, "empty");
    check_ok(om_set_num_threads(4));
    expect_method(OM_INT16, 1, 140000, 1, "along+converted+segments");
}

static om_tensor vector_of(void *data, om_dtype dtype, int64_t length) {
    om_tensor tensor;
    check_ok(om_tensor_init(&tensor, data, dtype, 1, &length, NULL));
    return tensor;
}

static void test_complex_numbers(void **state) {
    (void)state;
    float z[] = {1, -1, 2, -2, 4, 8};
    double wide[6];
    const om_tensor in = vector_of(z, OM_COMPLEX64, 3), out = vector_of(wide, OM_COMPLEX128, 3);
    check_ok(om_cumsum(&out, &in, 0, OM_SCAN_REVERSE));
    assert_memory_equal(wide, ((double[]){7, 5, 6, 6, 4, 8}), sizeof wide);
    check_ok(om_cumsum(&in, &in, 0, 0));
    assert_memory_equal(z, ((float[]){1, -1, 3, -3, 7, 5}), sizeof z);
}

static void test_empty_and_0d_tensors(void **state) {
    (void)state;
    om_tensor in, out;
    check_ok(om_tensor_init(&in, NULL, OM_FLOAT32, 3, (int64_t[]){3, 0, 4}, NULL));
    for (int axis = 0; axis < 3; axis++)
        check_ok(om_cumsum(&in, &in, axis, OM_SCAN_REVERSE));
    float value = 5, sum = -1;
    check_ok(om_tensor_init(&in, &value, OM_FLOAT32, 0, NULL, NULL));
    check_ok(om_tensor_init(&out, &sum, OM_FLOAT32, 0, NULL, NULL));
    check_ok(om_cumsum(&out, &in, 0, 0));
    assert_true(sum == 5);
    check_ok(om_cumsum(&out, &in, -1, OM_SCAN_EXCLUSIVE));
    assert_true(sum == 0);
    check_error(om_cumsum(&out, &in, 1, 0), OM_ERROR_ARGUMENT, "axis 1");
}

static void test_plans(void **state) {
    (void)state;
    const om_tensor in = vector_of(NULL, OM_INT8, 3), out = vector_of(NULL, OM_INT64, 3);
    om_cumsum_plan *plan;
    check_ok(om_cumsum_plan_create(&plan, &out, &in, 0, 0));
    int64_t sums[3];
    check_ok(om_cumsum_plan_run(plan, sums, (int8_t[]){100, 100, 100}));
    assert_memory_equal(sums, ((int64_t[]){100, 200, 300}), sizeof sums);
    check_ok(om_cumsum_plan_run(plan, sums, (int8_t[]){-1, -2, -3}));
    assert_memory_equal(sums, ((int64_t[]){-1, -3, -6}), sizeof sums);
    check_error(om_cumsum_plan_run(plan, sums, NULL), OM_ERROR_ARGUMENT, "null");
    check_error(om_cumsum_plan_run(plan, sums, sums), OM_ERROR_OVERLAP, "out overlaps the input");
    om_cumsum_plan_destroy(plan);
    check_error(om_cumsum_plan_create(&plan, &out, &in, 1, 0), OM_ERROR_ARGUMENT, "axis 1");
    assert_null(plan);
    check_error(om_cumsum_plan_run(plan, sums, sums), OM_ERROR_ARGUMENT, "plan is null");
    check_error(om_cumsum_plan_create(NULL, &out, &in, 0, 0), OM_ERROR_ARGUMENT, "plan is null");
    om_cumsum_plan_destroy(NULL);
}

/* A call that finds the plan of an earlier one must still check its data. */
static void test_repeated_calls(void **state) {
    (void)state;
    float memory[9] = {1, 2, 3};
    om_tensor in = vector_of(memory, OM_FLOAT32, 3), out = vector_of(memory + 3, OM_FLOAT32, 3);
    check_ok(om_cumsum(&out, &in, 0, 0));
    out.data = memory + 6;
    check_ok(om_cumsum(&out, &in, 0, OM_SCAN_REVERSE));
    assert_memory_equal(memory + 3, ((float[]){1, 3, 6, 6, 5, 3}), 6 * sizeof(float));
    out.data = memory + 2;
    check_error(om_cumsum(&out, &in, 0, 0), OM_ERROR_OVERLAP, "out overlaps the input");
    out.data = (char *)(memory + 4) + 1;
    check_error(om_cumsum(&out, &in, 0, 0), OM_ERROR_ARGUMENT, "out is not aligned");
    out.data = NULL;
    check_error(om_cumsum(&out, &in, 0, 0), OM_ERROR_ARGUMENT, "null");
}

static void test_bad_arguments(void **state) {
    (void)state;
    float memory[16] = {0};
    const om_tensor in = vector_of(memory, OM_FLOAT32, 4);
    om_tensor out = vector_of(memory + 8, OM_FLOAT32, 4);
    check_error(om_cumsum(NULL, &in, 0, 0), OM_ERROR_ARGUMENT, "out is null");
    check_error(om_cumsum(&out, NULL, 0, 0), OM_ERROR_ARGUMENT, "the input is null");
    check_error(om_cumsum(&out, &in, -2, 0), OM_ERROR_ARGUMENT, "axis -2");
    check_error(om_cumsum(&out, &in, 0, 4), OM_ERROR_ARGUMENT, "flags");
    out.strides[0] = 0;
    check_error(om_cumsum(&out, &in, 0, 0), OM_ERROR_OVERLAP, "itself");
    out = vector_of(memory + 8, OM_FLOAT32, 3);
    check_error(om_cumsum(&out, &in, 0, 0), OM_ERROR_SHAPE, "(4)");
    out = vector_of(memory + 8, OM_INT32, 4);
    check_error(om_cumsum(&out, &in, 0, 0), OM_ERROR_DTYPE, "float32 into int32");
    out = vector_of(memory + 8, OM_COMPLEX64, 4);
    check_error(om_cumsum(&out, &in, 0, 0), OM_ERROR_DTYPE, "float32 into complex64");
    out = vector_of(memory + 8, OM_BOOL, 4);
    check_error(om_cumsum(&out, &out, 0, 0), OM_ERROR_DTYPE, "bool");
    out = vector_of(memory + 1, OM_FLOAT32, 4);
    check_error(om_cumsum(&out, &in, 0, 0), OM_ERROR_OVERLAP, "out overlaps the input");
    out = vector_of(memory, OM_FLOAT32, 4);
    out.strides[0] = 2;
    check_error(om_cumsum(&out, &in, 0, 0), OM_ERROR_OVERLAP, "out overlaps the input");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_calls_name_their_method), cmocka_unit_test(test_complex_numbers),
        cmocka_unit_test(test_empty_and_0d_tensors),    cmocka_unit_test(test_plans),
        cmocka_unit_test(test_repeated_calls),          cmocka_unit_test(test_bad_arguments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
