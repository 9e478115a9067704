/* Devices, streams and memory. */
#include <stdlib.h>

#include "twins.h"

static void tensors_on_different_devices_are_refused(void **state) {
    (void)state;
    check_rng rng = {1};
    const int64_t shape[] = {1, 2, 2, 2};
    twin a = twin_new(&rng, OM_FLOAT32, 4, shape, CHECK_DENSE),
         b = twin_new(&rng, OM_FLOAT32, 4, shape, CHECK_DENSE);
    twin codes = twin_new(&rng, OM_INT8, 4, shape, CHECK_DENSE);
    const om_tensor *in = &a.host.view, *out = &b.gpu;
    const om_quantization plain = {1, 0};
    const om_status statuses[] = {
        om_transpose(out, in, (int[]){0, 1, 2, 3}),
        om_cumsum(out, in, 0, 0),
        om_dequantize(&codes.host.view, plain, out),
        om_qcompare(OM_EQ, &codes.host.view, plain, &codes.gpu, plain, out),
        om_random_exponential(&(om_rng){0}, (om_param){.tensor = in}, out),
        om_random_categorical(&(om_rng){0}, in, out, NULL),
        om_random_categorical_backward(&a.gpu, in, in, out),
        om_warp_grid(in, out, false),
        om_bilinear_sample(&a.gpu, in, out, OM_PADDING_ZEROS, true),
        om_fft(out, in, &(om_fft_spec){.axis_count = 1}),
    };
    for (size_t k = 0; k < sizeof statuses / sizeof *statuses; k++)
        assert_int_equal(statuses[k], OM_ERROR_DEVICE);
    om_tensor far_in = a.gpu, far_out = b.gpu;
    far_out.device.index = 99;
    check_error(om_cumsum(&far_out, &far_in, 0, 0), OM_ERROR_DEVICE,
                "out is on GPU 99, but the input is on GPU 0");
    far_in.device.index = 99;
    check_error(om_cumsum(&far_out, &far_in, 0, 0), OM_ERROR_DEVICE, "there is no GPU 99");
    twin_check(&a, 0, 0);
    twin_check(&b, 0, 0);
    twin_check(&codes, 0, 0);
}

static void running_out_of_memory_is_a_status(void **state) {
    (void)state;
    void *memory = &memory;
    check_error(om_cuda_alloc(0, (size_t)1 << 46, &memory), OM_ERROR_MEMORY, "out of memory");
    assert_null(memory);
    check_ok(om_cuda_synchronize(0));
}

/* The emulator fails if a wait would release the pool's spare memory. */
static void large_arrays_leave_room_for_scratch_memory(void **state) {
    (void)state;
    void *memory;
    check_ok(om_cuda_alloc(0, ((size_t)1 << 30) + 1, &memory));
    check_ok(om_cuda_synchronize(0));
    check_ok(om_cuda_free(0, memory));
}

static void work_goes_on_the_callers_stream(void **state) {
    (void)state;
    void *const per_thread = (void *)2; /* cudaStreamPerThread */
    check_rng rng = {2};
    twin x = twin_new(&rng, OM_INT64, 1, (int64_t[]){9000}, CHECK_DENSE);
    om_cuda_set_stream(per_thread);
    check_ok(om_cumsum(&x.gpu, &x.gpu, 0, 0));
    om_cuda_set_stream(NULL);
    check_ok(om_cuda_order_streams(0, NULL, per_thread));
    check_ok(om_cumsum(&x.gpu, &x.gpu, 0, OM_SCAN_REVERSE));
    check_ok(om_cumsum(&x.host.view, &x.host.view, 0, 0));
    check_ok(om_cumsum(&x.host.view, &x.host.view, 0, OM_SCAN_REVERSE));
    twin_check(&x, 0, 0);
}

static om_tensor bytes_on_gpu(int64_t rows, int64_t columns) {
    om_tensor tensor;
    check_ok(om_tensor_init(&tensor, NULL, OM_UINT8, 2, (int64_t[]){rows, columns}, NULL));
    tensor.device.kind = OM_DEVICE_CUDA;
    check_ok(om_cuda_alloc(0, (size_t)(rows * columns), &tensor.data));
    check_ok(om_cuda_clear(0, tensor.data, (size_t)(rows * columns)));
    return tensor;
}

static uint8_t byte_at(const om_tensor *tensor, int64_t position) {
    uint8_t byte;
    check_ok(om_cuda_copy(0, &byte, (const char *)tensor->data + position, 1));
    return byte;
}

/* With OPMARK_CHECK_BIG, the last rows lie beyond 2^32 elements, which would take the emulator
 * hours. */
static void the_far_end_of_large_tensors_is_reached(void **state) {
    (void)state;
    const int64_t side = getenv("OPMARK_CHECK_BIG") ? 65544 : 136, last = side * side - 1;
    const om_tensor x = bytes_on_gpu(side, side), y = bytes_on_gpu(side, side);
    om_tensor line = x, sums = y;
    line.rank = sums.rank = 1;
    line.shape[0] = sums.shape[0] = last + 1;
    line.strides[0] = sums.strides[0] = 1;
    check_ok(om_random_bits(&(om_rng){0}, &x));
    check_ok(om_transpose(&y, &x, NULL));
    int drawn = 0, repeated = 0;
    for (int64_t k = 0; k < 100; k++) {
        drawn += byte_at(&x, last - k) != 0;
        repeated +=
            byte_at(&x, last - k) == byte_at(&x, (last - k) % (1LL << 32) - (last >> 32 == 0));
        assert_int_equal(byte_at(&y, last - k), byte_at(&x, last - k * side));
        assert_int_equal(byte_at(&x, last - k), byte_at(&y, last - k * side));
    }
    assert_true(drawn > 90 && repeated < 10);
    check_ok(om_cumsum(&sums, &line, 0, 0));
    for (int64_t at = (last + 1) / 64 * 64 - 64; at > last - 9000; at -= 64)
        assert_int_equal((uint8_t)(byte_at(&y, at) - byte_at(&y, at - 1)), byte_at(&x, at));
    check_ok(om_cuda_free(0, x.data));
    check_ok(om_cuda_free(0, y.data));
}

const struct CMUnitTest device_tests[] = {
    cmocka_unit_test(the_far_end_of_large_tensors_is_reached),
    cmocka_unit_test(tensors_on_different_devices_are_refused),
    cmocka_unit_test(running_out_of_memory_is_a_status),
    cmocka_unit_test(large_arrays_leave_room_for_scratch_memory),
    cmocka_unit_test(work_goes_on_the_callers_stream),
    {0}};
