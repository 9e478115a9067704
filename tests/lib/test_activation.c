/* The activation functions against float64, and their independence of layout and threads. */
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <opmark/activation.h>
#include <stdlib.h>
#include <string.h>

#include "core/method.h"
#include "float_support.h"

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double gelu(double x) {
    return x == -INFINITY ? -0.0 : x * erfc(-x * M_SQRT1_2) / 2;
}

static double gelu_tanh(double x) {
    return x * sigmoid(2 * sqrt(2 / M_PI) * (x + 0.044715 * x * x * x));
}

static double silu(double x) {
    return x * sigmoid(x);
}

typedef struct function {
    const char *name;
    om_status (*run)(const om_tensor *, const om_tensor *, const om_activation_options *);
    double (*exact)(double);
    double ulps; /* the largest error in float32 */
    /* Below `tail` the error may instead be as large as `absolute`. */
    double tail, absolute;
} function;

static const function FUNCTIONS[] = {
    {"gelu", om_gelu, gelu, 7, -0.5, 1e-7},
    {"gelu_tanh", om_gelu_tanh, gelu_tanh, 3.5, -0.5, 5e-8},
    {"silu", om_silu, silu, 2.6, -88.7, 3e-37},
    {"tanh", om_tanh, tanh, 0.76, 0, 0},
    {"sigmoid", om_sigmoid, sigmoid, 2.8, 0, 0},
};

enum { FUNCTION_COUNT = sizeof FUNCTIONS / sizeof *FUNCTIONS };

static void check_value(const function *f, om_dtype dtype, double x, double got) {
    const double wanted = f->exact(x);
    const double allowed = (dtype == OM_FLOAT32 ? f->ulps : 0.51) * float_spacing(dtype, wanted) +
                           (x < f->tail ? f->absolute : 0);
    if (!float_is_near(got, wanted, allowed) || (!isnan(got) && signbit(got) != signbit(wanted)))
        check_fail("%s of the %s %.9g is %.9g, not %.9g", f->name, om_dtype_name(dtype), x, got,
                   wanted);
}

static void check_all_functions(om_dtype dtype, void *values, int64_t count) {
    om_tensor x, out;
    check_ok(om_tensor_init(&x, values, dtype, 1, &count, NULL));
    check_ok(om_tensor_init(&out, malloc((size_t)count * 4), dtype, 1, &count, NULL));
    double *inputs = float_values(&x);
    for (const function *f = FUNCTIONS; f < FUNCTIONS + FUNCTION_COUNT; f++) {
        check_ok(f->run(&out, &x, NULL));
        for (int64_t k = 0; k < count; k++)
            check_value(f, dtype, inputs[k], float_at(&out, k));
    }
    free(inputs);
    free(out.data);
}

static void halves_trial(check_rng *rng) {
    (void)rng;
    static uint16_t all[1 << 16];
    for (int k = 0; k < 1 << 16; k++)
        all[k] = (uint16_t)k;
    check_all_functions(OM_BFLOAT16, all, 1 << 16);
    check_all_functions(OM_FLOAT16, all, 1 << 16);
}

static void every_16_bit_value_is_right(void **state) {
    (void)state;
    check_trials(1, halves_trial);
}

/* A table must hold what the formula gives, even if the caller that fills it rounds otherwise. */
static void tables_match_the_formulas(void **state) {
    (void)state;
    static uint16_t all[1 << 16], computed[1 << 16], looked_up[1 << 16];
    for (int k = 0; k < 1 << 16; k++)
        all[k] = (uint16_t)k;
    for (int k = 0; k < 2 * FUNCTION_COUNT; k++) {
        om_tensor x, out;
        check_ok(om_tensor_init(&x, all, FLOAT_DTYPES[1 + k % 2], 1, (int64_t[]){1 << 16}, NULL));
        out = x, out.data = looked_up;
        om_force_method("table");
        fesetround(FE_UPWARD);
        check_ok(FUNCTIONS[k / 2].run(&out, &x, NULL));
        assert_int_equal(fegetround(), FE_UPWARD);
        fesetround(FE_TONEAREST);
        om_force_method("formula");
        out.data = computed;
        check_ok(FUNCTIONS[k / 2].run(&out, &x, NULL));
        om_force_method(NULL);
        assert_memory_equal(looked_up, computed, sizeof all);
    }
}

static void floats_trial(check_rng *rng) {
    static const float special[] = {0,      INFINITY, NAN,   FLT_MAX, FLT_MIN, FLT_TRUE_MIN,
                                    9.01f,  13.4375f, 87.5f, 88.5f,   88.72f,  103.9f,
                                    104.1f, 1e19f};
    enum { SPECIAL = sizeof special / sizeof *special, COUNT = 20000 };
    static float x[COUNT];
    for (int k = 0; k < COUNT; k++) {
        const uint32_t bits = (uint32_t)check_bits(rng);
        memcpy(&x[k], &bits, sizeof bits);
        if (k % 4)
            x[k] = (float)((2 * check_uniform(rng) - 1) * (k % 4 == 1   ? 1.5
                                                           : k % 4 == 2 ? 10
                                                                        : 110));
        if (k < 2 * SPECIAL)
            x[k] = k % 2 ? -special[k / 2] : special[k / 2];
    }
    check_all_functions(OM_FLOAT32, x, COUNT);
}

static void float32_is_accurate_over_its_whole_range(void **state) {
    (void)state;
    check_trials(4, floats_trial);
}

/* The same values as one dense run on one thread must give the same bits. */
static void layout_trial(check_rng *rng) {
    const function *f = &FUNCTIONS[check_between(rng, 0, FUNCTION_COUNT - 1)];
    const om_dtype dtype = FLOAT_DTYPES[check_between(rng, 0, 2)];
    const int rank = (int)check_between(rng, 0, 4);
    int64_t shape[4];
    check_shape(rng, rank, check_between(rng, 0, 9) ? 1500 : 60000, shape);
    const bool in_place = check_between(rng, 0, 3) == 0;
    check_tensor x =
        float_tensor_new(rng, dtype, rank, shape, in_place ? CHECK_OUTPUT : CHECK_INPUT, 0, 5);
    check_tensor out = check_tensor_new(rng, dtype, rank, shape, check_between(rng, 0, 1));
    for (int64_t k = 0; k < om_tensor_elements(&x.view); k += check_between(rng, 1, 50))
        check_write(dtype, check_element(&x.view, k), k % 2 ? NAN : -NAN);
    const om_tensor *result = in_place ? &x.view : &out.view;

    const int64_t count = om_tensor_elements(&x.view);
    const size_t size = om_dtype_size(dtype);
    char *wanted = malloc((size_t)count * size + 1);
    for (int64_t k = 0; k < count; k++)
        memcpy(wanted + (size_t)k * size, check_element(&x.view, k), size);
    om_tensor dense;
    check_ok(om_tensor_init(&dense, wanted, dtype, 1, &count, NULL));
    check_ok(f->run(&dense, &dense, &(om_activation_options){.max_threads = 1}));

    if (!in_place)
        check_tensor_protect(&x);
    const double last = count ? float_at(&x.view, count - 1) : 0;
    check_ok(f->run(result, &x.view, NULL));
    for (int64_t k = 0; k < count; k++)
        if (memcmp(wanted + (size_t)k * size, check_element(result, k), size) != 0)
            check_fail("%s by '%s': element %d differs", f->name, om_last_method(), (int)k);
    if (count)
        check_value(f, dtype, last, float_at(result, count - 1));
    free(wanted);
    check_tensor_free(&x);
    check_tensor_free(&out);
}

static void bits_do_not_depend_on_layout_or_threads(void **state) {
    (void)state;
    check_trials(500, layout_trial);
}

static void bad_arguments_are_refused(void **state) {
    (void)state;
    float memory[16] = {0};
    om_tensor x, out, other;
    check_ok(om_tensor_init(&x, memory, OM_FLOAT32, 1, (int64_t[]){8}, NULL));
    out = x, out.data = memory + 8;
    check_error(om_gelu(NULL, &x, NULL), OM_ERROR_ARGUMENT, "out is null");
    check_error(om_gelu(&out, NULL, NULL), OM_ERROR_ARGUMENT, "x is null");
    check_error(om_sigmoid(&out, &x, &(om_activation_options){-1}), OM_ERROR_ARGUMENT,
                "max_threads is -1");
    other = x, other.dtype = OM_INT32;
    check_error(om_sigmoid(&other, &other, NULL), OM_ERROR_DTYPE, "x holds int32");
    other = out, other.dtype = OM_FLOAT16;
    check_error(om_sigmoid(&other, &x, NULL), OM_ERROR_DTYPE, "out holds float16");
    other = out, other.shape[0] = 7;
    check_error(om_sigmoid(&other, &x, NULL), OM_ERROR_SHAPE, "out has shape (7)");
    other = out, other.data = memory + 1;
    check_error(om_sigmoid(&other, &x, NULL), OM_ERROR_OVERLAP, "out overlaps x");
    other = x, other.strides[0] = 2;
    check_error(om_sigmoid(&other, &x, NULL), OM_ERROR_OVERLAP, "out overlaps x");
    other = x, other.device.kind = OM_DEVICE_CUDA;
    check_error(om_sigmoid(&out, &other, NULL), OM_ERROR_DEVICE, "x is on a GPU");
    assert_memory_equal(memory, (float[16]){0}, sizeof memory);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_match_the_formulas), /* first, while no table is filled */
        cmocka_unit_test(every_16_bit_value_is_right),
        cmocka_unit_test(float32_is_accurate_over_its_whole_range),
        cmocka_unit_test(bits_do_not_depend_on_layout_or_threads),
        cmocka_unit_test(bad_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
