/* Weights give the same bits at any address. A mapped file may have them at an odd one. */
#include <opmark/matmul.h>
#include <opmark/norm.h>
#include <stdlib.h>
#include <string.h>

#include "checker.h"

enum { INPUTS = 3 };

typedef om_status kernel_fn(const om_tensor *out, const om_tensor *inputs);

static size_t bytes_of(const om_tensor *x) {
    return (size_t)om_tensor_elements(x) * om_dtype_size(x->dtype);
}

/* A matrix with dense rows or dense columns, which the caller frees. */
static om_tensor draw_matrix(check_rng *rng, om_dtype dtype, int64_t rows, int64_t columns) {
    om_tensor x = {.dtype = dtype, .rank = 2, .shape = {rows, columns}, .strides = {columns, 1}};
    x.data = malloc(bytes_of(&x));
    for (int64_t k = 0; k < rows * columns; k++)
        check_write(dtype, (char *)x.data + (size_t)k * om_dtype_size(dtype), check_uniform(rng));
    if (check_bits(rng) & 1)
        x.strides[0] = 1, x.strides[1] = rows;
    return x;
}

static om_tensor draw_row(check_rng *rng, om_dtype dtype, int64_t length) {
    om_tensor x = draw_matrix(rng, dtype, length, 1);
    x.rank = 1, x.strides[0] = 1;
    return x;
}

/* Runs the kernel before and after moving the inputs from `first` on. Frees all the tensors. */
static void check_moved(check_rng *rng, kernel_fn *kernel, om_tensor out, om_tensor *inputs,
                        int first) {
    check_ok(kernel(&out, inputs));
    void *expected = out.data, *memory[INPUTS];
    for (int k = 0; k < INPUTS; k++) {
        const size_t offset = k < first ? 0 : (size_t)check_between(rng, 1, 3);
        void *old = inputs[k].data;
        memory[k] = malloc(offset + bytes_of(&inputs[k]));
        inputs[k].data = memcpy((char *)memory[k] + offset, old, bytes_of(&inputs[k]));
        free(old);
    }
    out.data = malloc(bytes_of(&out));
    check_ok(kernel(&out, inputs));
    if (memcmp(out.data, expected, bytes_of(&out)) != 0)
        check_fail("the result of '%s' depends on the address", om_last_method());
    for (int k = 0; k < INPUTS; k++)
        free(memory[k]);
    free(out.data), free(expected);
}

static om_dtype draw_dtype(check_rng *rng) {
    return (om_dtype[]){OM_FLOAT32, OM_FLOAT32, OM_BFLOAT16, OM_FLOAT16}[check_between(rng, 0, 3)];
}

static int64_t draw_length(check_rng *rng) {
    return check_between(rng, 1, check_bits(rng) & 1 ? 8 : 90);
}

static om_status multiply(const om_tensor *out, const om_tensor *inputs) {
    return om_matmul(out, &inputs[0], &inputs[1], &inputs[2], NULL);
}

static void product_trial(check_rng *rng) {
    const om_dtype dtype = draw_dtype(rng);
    const int64_t m = draw_length(rng), k = draw_length(rng), n = draw_length(rng);
    om_tensor inputs[INPUTS];
    inputs[0] = draw_matrix(rng, dtype, m, k);
    inputs[1] = draw_matrix(rng, dtype, k, n);
    inputs[2] = draw_row(rng, dtype, n);
    const om_tensor out = draw_matrix(rng, dtype, m, n);
    check_moved(rng, multiply, out, inputs, 0);
}

static om_status normalize(const om_tensor *out, const om_tensor *inputs) {
    return om_layer_norm(out, NULL, NULL, &inputs[0], &inputs[1], &inputs[2], 1e-5, NULL);
}

static void norm_trial(check_rng *rng) {
    const om_dtype dtype = draw_dtype(rng);
    const int64_t rows = draw_length(rng), length = draw_length(rng);
    om_tensor inputs[INPUTS];
    inputs[0] = draw_matrix(rng, dtype, rows, length);
    inputs[1] = draw_row(rng, dtype, length);
    inputs[2] = draw_row(rng, dtype, length);
    const om_tensor out = draw_matrix(rng, dtype, rows, length);
    check_moved(rng, normalize, out, inputs, 1);
}

static void inputs_of_a_product(void **state) {
    (void)state;
    check_trials(200, product_trial);
}

static void weights_of_a_norm(void **state) {
    (void)state;
    check_trials(100, norm_trial);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inputs_of_a_product),
        cmocka_unit_test(weights_of_a_norm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
