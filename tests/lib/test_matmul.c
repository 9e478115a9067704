/* om_matmul against sums in float64. */
#include <math.h>
#include <opmark/matmul.h>
#include <stdlib.h>
#include <string.h>

#include "checker.h"
#include "core/method.h"
#include "cpu/tuning.h"

static const om_dtype DTYPES[] = {OM_FLOAT32, OM_BFLOAT16, OM_FLOAT16};

static const char *const METHODS[] = {"few-dots", "direct", "tiles",
                                      "dots",     "sweeps", "tiles+dots"};
enum { METHOD_COUNT = sizeof METHODS / sizeof *METHODS };
static int uses[METHOD_COUNT];

typedef struct product {
    check_tensor out, a, b, bias;
    bool has_bias;
} product;

/* A tensor in any layout whose values are multiples of `step` from -2 to 2. */
static check_tensor draw_input(check_rng *rng, om_dtype dtype, int rank, const int64_t *shape,
                               double step) {
    const bool plain = rank >= 2 && check_between(rng, 0, 2), turned = plain && check_bits(rng) & 1;
    int64_t stored[OM_MAX_RANK];
    memcpy(stored, shape, (size_t)rank * sizeof *shape);
    if (turned)
        stored[rank - 1] = shape[rank - 2], stored[rank - 2] = shape[rank - 1];
    check_tensor tensor =
        check_tensor_new(rng, dtype, rank, stored, plain ? CHECK_DENSE : CHECK_INPUT);
    om_tensor *view = &tensor.view;
    for (int64_t k = 0, count = om_tensor_elements(view); k < count; k++)
        check_write(dtype, check_element(view, k),
                    step * round((4 * check_uniform(rng) - 2) / step));
    if (turned) {
        const int64_t stride = view->strides[rank - 1];
        view->strides[rank - 1] = view->strides[rank - 2];
        view->strides[rank - 2] = stride;
        memcpy(view->shape, shape, (size_t)rank * sizeof *shape);
    }
    return tensor;
}

/* An input that broadcasts to `shape`, apart from its last `kept` axes. */
static check_tensor draw_broadcast(check_rng *rng, om_dtype dtype, int rank, const int64_t *shape,
                                   int kept, double step) {
    const int own_rank = (int)(check_bits(rng) & 1 ? rank : check_between(rng, kept, rank));
    int64_t own[OM_MAX_RANK];
    for (int d = 0; d < own_rank; d++)
        own[d] =
            d < own_rank - kept && check_between(rng, 0, 3) == 0 ? 1 : shape[rank - own_rank + d];
    return draw_input(rng, dtype, own_rank, own, step);
}

static product draw_product(check_rng *rng, int batch_rank, int64_t m, int64_t k, int64_t n,
                            double step) {
    const om_dtype dtype = DTYPES[check_between(rng, 0, 2)];
    const int rank = batch_rank + 2;
    int64_t shape[OM_MAX_RANK], *last = shape + batch_rank;
    for (int d = 0; d < batch_rank; d++) /* tiny products also come in long batches */
        shape[d] = check_between(rng, 1, batch_rank == 1 && m + k + n < 24 ? 150 : 3);
    product p;
    last[0] = m, last[1] = k;
    p.a = draw_broadcast(rng, dtype, rank, shape, 2, step);
    last[0] = k, last[1] = n;
    p.b = draw_broadcast(rng, dtype, rank, shape, 2, step);
    last[0] = m;
    p.bias = draw_broadcast(rng, dtype, rank, shape, 0, step);
    p.has_bias = check_between(rng, 0, 2);
    p.out =
        check_tensor_new(rng, dtype, rank, shape, check_bits(rng) & 1 ? CHECK_DENSE : CHECK_OUTPUT);
    return p;
}

static om_status multiply(const product *p, int max_threads) {
    return om_matmul(&p->out.view, &p->a.view, &p->b.view, p->has_bias ? &p->bias.view : NULL,
                     &(om_matmul_options){max_threads});
}

/* The method to force, or often none. */
static const char *draw_method(check_rng *rng) {
    const int64_t index = check_between(rng, 0, 2 * METHOD_COUNT);
    return index < METHOD_COUNT ? METHODS[index] : NULL;
}

/* Uses the method if it suits the tensors, and notes which one ran. */
static void multiply_by(const char *method, const product *p, int max_threads) {
    om_force_method(method);
    const om_status status = multiply(p, max_threads);
    om_force_method(NULL);
    check_ok(status == OM_ERROR_ARGUMENT ? multiply(p, max_threads) : status);
    for (int k = 0; k < METHOD_COUNT; k++)
        uses[k] += strcmp(om_last_method(), METHODS[k]) == 0;
}

static void free_product(product *p) {
    check_tensor_free(&p->out);
    check_tensor_free(&p->a);
    check_tensor_free(&p->b);
    check_tensor_free(&p->bias);
}

/* A dense copy in float64, with the leading axes of `out` and the given last two. */
static double *expand(const om_tensor *tensor, const om_tensor *out, int64_t rows,
                      int64_t columns) {
    om_tensor view = *tensor;
    view.rank = out->rank;
    for (int d = 0; d < view.rank; d++) {
        const int own = d - (view.rank - tensor->rank);
        view.shape[d] = d < view.rank - 2 ? out->shape[d] : d < view.rank - 1 ? rows : columns;
        view.strides[d] = own >= 0 && tensor->shape[own] > 1 ? tensor->strides[own] : 0;
    }
    const int64_t count = om_tensor_elements(&view);
    double *values = malloc((size_t)(count + 1) * sizeof *values);
    for (int64_t k = 0; k < count; k++)
        values[k] = check_read(view.dtype, check_element(&view, k));
    return values;
}

static void plant_special(check_rng *rng, check_tensor *tensor) {
    static const double specials[] = {NAN, INFINITY, -INFINITY};
    const int64_t count = om_tensor_elements(&tensor->view);
    if (count > 0 && check_between(rng, 0, 7) == 0)
        check_write(tensor->view.dtype,
                    check_element(&tensor->view, check_bits(rng) & 1
                                                     ? count - 1
                                                     : check_between(rng, 0, count - 1)),
                    specials[check_between(rng, 0, 2)]);
}

/* The inputs are multiples of 1/8, so float32 holds every sum exactly, in any order. The result
 * must therefore be the true sum, rounded once. */
static void check_exact(check_rng *rng, const char *method, int batch_rank, int64_t m, int64_t k,
                        int64_t n) {
    product p = draw_product(rng, batch_rank, m, k, n, 0.125);
    check_tensor *const inputs[] = {&p.a, &p.b, &p.bias};
    for (int input = 0; input < 3; input++) {
        plant_special(rng, inputs[input]);
        check_tensor_protect(inputs[input]);
    }
    const om_tensor *out = &p.out.view;
    multiply_by(method, &p, 0);
    double *a = expand(&p.a.view, out, m, k), *b = expand(&p.b.view, out, k, n);
    double *sums = expand(&p.bias.view, out, m, n), *got = expand(out, out, m, n);
    const int64_t count = om_tensor_elements(out);
    if (!p.has_bias)
        memset(sums, 0, (size_t)count * sizeof *sums);
    for (int64_t row = 0; row * n < count; row++)
        for (int64_t d = 0; d < k; d++)
            for (int64_t j = 0; j < n; j++)
                sums[row * n + j] += a[row * k + d] * b[(row / m * k + d) * n + j];
    for (int64_t e = 0; e < count; e++) {
        float rounded;
        check_write(out->dtype, &rounded, sums[e]);
        if (isnan(sums[e]) ? !isnan(got[e]) : got[e] != check_read(out->dtype, &rounded))
            check_fail("%s %dx%dx%d by '%s': element %d is %g, not %g", om_dtype_name(out->dtype),
                       (int)m, (int)k, (int)n, om_last_method(), (int)e, got[e], sums[e]);
    }
    free(a), free(b), free(sums), free(got);
    free_product(&p);
}

/* From 1 to `most`, with short lengths as likely as long ones. */
static int64_t draw_length(check_rng *rng, int64_t most) {
    return (int64_t)pow((double)most + 1, check_uniform(rng));
}

static void small_trial(check_rng *rng) {
    const int64_t m = draw_length(rng, 40), k = draw_length(rng, 70) - 1, n = draw_length(rng, 70);
    const char *method = draw_method(rng);
    check_exact(rng, method, (int)check_between(rng, 0, 2), m, k, n);
}

static void small_products_are_exact(void **state) {
    (void)state;
    check_trials(1500, small_trial);
}

/* Up to two of the lengths are long enough for several blocks. */
static void draw_large_shape(check_rng *rng, int64_t *m, int64_t *k, int64_t *n) {
    static const int64_t longest[][3] = {{200, 600, 90}, {28, 500, 400}, {3300, 220, 9},
                                         {20, 3200, 70}, {9, 30, 3000},  {3, 52000, 3}};
    const int64_t *most = longest[check_between(rng, 0, 5)];
    const bool swapped = check_bits(rng) & 1;
    int64_t *const lengths[] = {swapped ? n : m, k, swapped ? m : n};
    for (int d = 0; d < 3; d++)
        *lengths[d] = check_between(rng, 1, most[d]);
}

static void large_trial(check_rng *rng) {
    int64_t m, k, n;
    draw_large_shape(rng, &m, &k, &n);
    const char *method = draw_method(rng);
    check_exact(rng, method, check_between(rng, 0, 7) == 0, m, k, n);
}

static void large_products_are_exact(void **state) {
    (void)state;
    check_trials(150, large_trial);
}

/* Shapes at which each method has several blocks, parts or turns, and ragged edges. Returns the
 * method. */
static const char *draw_edge_shape(check_rng *rng, int64_t *m, int64_t *k, int64_t *n) {
    static const struct {
        const char *method;
        int64_t m, k, n, spread;
    } kinds[] = {{"dots", 1, 380, 5, 40},     {"dots", 1, 3100, 2, 6},
                 {"sweeps", 1, 100, 33, 22},  {"sweeps", 1, 1480, 32, 10},
                 {"sweeps", 1, 520, 128, 7},  {"direct", 1, 90, 100, 40},
                 {"tiles", 100, 190, 17, 20}, {"few-dots", 1, 25000, 1, 0}};
    const int64_t kind = check_between(rng, 0, sizeof kinds / sizeof *kinds - 1);
    *m = kinds[kind].m + check_between(rng, 0, kinds[kind].spread);
    *k = kinds[kind].k + check_between(rng, 0, 40);
    *n = kinds[kind].n + check_between(rng, 0, kinds[kind].spread);
    return kinds[kind].method;
}

static void edge_trial(check_rng *rng) {
    int64_t m, k, n;
    const char *method = draw_edge_shape(rng, &m, &k, &n);
    check_exact(rng, method, 0, m, k, n);
}

static void every_method_is_exact_at_its_edges(void **state) {
    (void)state;
    check_trials(240, edge_trial);
    for (int k = 0; k < METHOD_COUNT; k++)
        if (check_scale() >= 1 && uses[k] == 0)
            fail_msg("no trial used '%s'", METHODS[k]);
}

static void same_bits_trial(check_rng *rng) {
    int64_t m, k, n;
    const char *method = draw_edge_shape(rng, &m, &k, &n);
    if (check_between(rng, 0, 2) == 0) {
        draw_large_shape(rng, &m, &k, &n);
        method = draw_method(rng);
    }
    product p = draw_product(rng, 0, m, k, n, 0x1p-20);
    multiply_by(method, &p, 1);
    double *first = expand(&p.out.view, &p.out.view, m, n);

    om_tuning tuning = *om_get_tuning();
    tuning.caches.l2 = 4096 << (check_bits(rng) & 1 ? 0 : check_between(rng, 0, 9));
    tuning.grain[OM_GRAIN_MATMUL_PRODUCTS] = 1 << check_between(rng, 0, 18);
    om_override_tuning(&tuning);
    multiply_by(method, &p, 0);
    double *second = expand(&p.out.view, &p.out.view, m, n);
    if (memcmp(first, second, (size_t)(m * n) * sizeof *first) != 0)
        check_fail("the bits of %dx%dx%d by '%s' vary", (int)m, (int)k, (int)n, om_last_method());
    free(first), free(second);
    free_product(&p);
}

static void bits_do_not_depend_on_threads_or_caches(void **state) {
    (void)state;
    check_trials(200, same_bits_trial);
}

static om_tensor matrix(void *data, om_dtype dtype, int64_t rows, int64_t columns) {
    om_tensor tensor;
    check_ok(om_tensor_init(&tensor, data, dtype, 2, (int64_t[]){rows, columns}, NULL));
    return tensor;
}

/* One chain of additions would be off by 100 roundings or more. */
static void long_sum_trial(check_rng *rng) {
    enum { DEPTH = 40000, SIDE = 20 };
    static float tenths[DEPTH * SIDE];
    for (int k = 0; k < DEPTH * SIDE && tenths[k] == 0; k++)
        tenths[k] = 0.1F;
    float sums[SIDE * SIDE];
    const int64_t rows = check_bits(rng) & 1 ? SIDE : check_between(rng, 1, 4);
    const om_tensor a = matrix(tenths, OM_FLOAT32, rows, DEPTH);
    const om_tensor out = matrix(sums, OM_FLOAT32, rows, SIDE);
    om_tensor b = matrix(tenths, OM_FLOAT32, DEPTH, SIDE);
    if (check_bits(rng) & 1)
        b.strides[0] = 1, b.strides[1] = DEPTH;
    check_ok(om_matmul(&out, &a, &b, NULL, NULL));
    const double error = fabs(sums[0] / ((double)0.1F * 0.1F * DEPTH) - 1) / 0x1p-24;
    assert_non_null(strstr(om_last_method(), "+split"));
    if (!(error < 40))
        check_fail("'%s' is off by %g roundings", om_last_method(), error);
}

static void long_sums_stay_accurate(void **state) {
    (void)state;
    check_trials(12, long_sum_trial);
}

static void sixteen_bit_sums_are_kept_in_float32(void **state) {
    (void)state;
    uint16_t ones[3 * 2048], sums[9];
    for (int d = 1; d < 3; d++) {
        for (int k = 0; k < 3 * 2048; k++)
            check_write(DTYPES[d], &ones[k], 1);
        const om_tensor a = matrix(ones, DTYPES[d], 3, 2048), b = matrix(ones, DTYPES[d], 2048, 3);
        const om_tensor out = matrix(sums, DTYPES[d], 3, 3);
        check_ok(om_matmul(&out, &a, &b, NULL, NULL));
        for (int k = 0; k < 9; k++)
            assert_true(check_read(DTYPES[d], &sums[k]) == 2048);
    }
}

static void an_empty_sum_leaves_the_bias(void **state) {
    (void)state;
    float added[] = {1, 2}, sums[6];
    const om_tensor a = matrix(NULL, OM_FLOAT32, 2, 0), b = matrix(NULL, OM_FLOAT32, 0, 3);
    const om_tensor bias = matrix(added, OM_FLOAT32, 2, 1), out = matrix(sums, OM_FLOAT32, 2, 3);
    check_ok(om_matmul(&out, &a, &b, &bias, NULL));
    assert_memory_equal(sums, ((float[]){1, 1, 1, 2, 2, 2}), sizeof sums);
    check_ok(om_matmul(&out, &a, &b, NULL, NULL));
    assert_memory_equal(sums, (float[6]){0}, sizeof sums);
}

static void bad_arguments_are_refused(void **state) {
    (void)state;
    float in[24] = {0}, sums[24] = {7};
    const om_tensor a = matrix(in, OM_FLOAT32, 2, 3), b = matrix(in, OM_FLOAT32, 3, 4);
    const om_tensor out = matrix(sums, OM_FLOAT32, 2, 4);
    check_error(om_matmul(NULL, &a, &b, NULL, NULL), OM_ERROR_ARGUMENT, "out is null");
    check_error(om_matmul(&out, NULL, &b, NULL, NULL), OM_ERROR_ARGUMENT, "a is null");
    check_error(om_matmul(&out, &a, NULL, NULL, NULL), OM_ERROR_ARGUMENT, "b is null");
    check_error(om_matmul(&out, &a, &a, NULL, NULL), OM_ERROR_SHAPE, "as many columns as b");
    check_error(om_matmul(&out, &a, &b, &a, NULL), OM_ERROR_SHAPE, "bias has shape (2, 3)");
    check_error(om_matmul(&out, &a, &b, &out, NULL), OM_ERROR_OVERLAP, "out overlaps bias");
    check_error(om_matmul(&out, &a, &b, NULL, &(om_matmul_options){-1}), OM_ERROR_ARGUMENT,
                "max_threads is -1");
    om_tensor odd = matrix(sums, OM_FLOAT32, 2, 3);
    check_error(om_matmul(&odd, &a, &b, NULL, NULL), OM_ERROR_SHAPE, "must be 2 and 4");
    odd = matrix(sums, OM_FLOAT16, 2, 4);
    check_error(om_matmul(&odd, &a, &b, NULL, NULL), OM_ERROR_DTYPE, "out holds float16");
    odd = matrix(in, OM_INT32, 2, 3);
    check_error(om_matmul(&out, &odd, &b, NULL, NULL), OM_ERROR_DTYPE, "a holds int32, but matmul");
    odd = a, odd.rank = 1;
    check_error(om_matmul(&out, &odd, &b, NULL, NULL), OM_ERROR_SHAPE, "two axes or more");
    odd = b, odd.device.kind = OM_DEVICE_CUDA;
    check_error(om_matmul(&out, &a, &odd, NULL, NULL), OM_ERROR_DEVICE, "b is on a GPU");
    check_ok(om_tensor_init(&odd, in, OM_FLOAT32, 3, (int64_t[]){2, 3, 4}, NULL));
    check_error(om_matmul(&out, &a, &odd, NULL, NULL), OM_ERROR_SHAPE, "must broadcast");
    assert_true(sums[0] == 7);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_products_are_exact),
        cmocka_unit_test(large_products_are_exact),
        cmocka_unit_test(every_method_is_exact_at_its_edges),
        cmocka_unit_test(bits_do_not_depend_on_threads_or_caches),
        cmocka_unit_test(long_sums_stay_accurate),
        cmocka_unit_test(sixteen_bit_sums_are_kept_in_float32),
        cmocka_unit_test(an_empty_sum_leaves_the_bias),
        cmocka_unit_test(bad_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
