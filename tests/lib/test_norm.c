/* Softmax and the norms against float64, on every method, and their edge cases. */
#include <float.h>
#include <math.h>
#include <opmark/norm.h>
#include <stdlib.h>
#include <string.h>

#include "float_support.h"

typedef enum kind { SOFTMAX, LOG_SOFTMAX, LAYER_NORM, RMS_NORM, KINDS } kind;
static const char *const NAMES[KINDS] = {"softmax", "log_softmax", "layer_norm", "rms_norm"};

enum { OUT, X, MEAN, RSTD, WEIGHT, BIAS, TENSORS };
static const double EPS = 1e-5;

/* A row is the axes from `first` up to `end`. */
typedef struct call {
    kind op;
    int first, end;
    const om_tensor *tensors[TENSORS];
} call;

static om_status run(const call *c, int max_threads) {
    const om_tensor *const *t = c->tensors;
    const om_softmax_options plain = {max_threads};
    const om_norm_options options = {c->end - c->first, max_threads};
    if (c->op == LAYER_NORM)
        return om_layer_norm(t[OUT], t[MEAN], t[RSTD], t[X], t[WEIGHT], t[BIAS], EPS, &options);
    if (c->op == RMS_NORM)
        return om_rms_norm(t[OUT], t[RSTD], t[X], t[WEIGHT], EPS, &options);
    return (c->op == SOFTMAX ? om_softmax : om_log_softmax)(t[OUT], t[X], c->first, &plain);
}

/* Allows `roundings` roundings of float32 in a number of size `scale`, and one of the result. */
static void expect(const call *c, int role, int64_t position, double wanted, double scale,
                   double roundings) {
    const om_tensor *tensor = c->tensors[role];
    if (!tensor)
        return;
    const double got = float_at(tensor, position);
    /* 16-bit results come from a shorter polynomial. */
    roundings += tensor->dtype != OM_FLOAT32 && c->op <= LOG_SOFTMAX ? 100 : 0;
    const double allowed = roundings * 0x1p-24 * scale + float_spacing(tensor->dtype, wanted) / 2;
    if (!float_is_near(got, wanted, allowed) && got != float_rounded(tensor->dtype, wanted))
        check_fail("%s in %s by '%s': element %d of tensor %d is %.9g, not %.9g", NAMES[c->op],
                   om_dtype_name(tensor->dtype), om_last_method(), (int)position, role, got,
                   wanted);
}

static void check_softmax_row(const call *c, const double *x, int64_t start, int64_t length,
                              int64_t step) {
    double most = -INFINITY, sum = 0;
    for (int64_t k = 0; k < length; k++)
        most = fmax(most, x[start + k * step]);
    for (int64_t k = 0; k < length; k++)
        sum += exp(x[start + k * step] - most);
    const double roundings = 8 + sqrt((double)length) / (step > 1 ? 2 : 8);
    for (int64_t k = 0; k < length; k++) {
        const double d = x[start + k * step] - most, p = exp(d) / sum;
        if (c->op == SOFTMAX)
            expect(c, OUT, start + k * step, p, p, roundings + fmin(-d, 200));
        else
            expect(c, OUT, start + k * step, d - log(sum),
                   roundings + 2 * (log(sum) + fmin(-d, FLT_MAX)), 1);
    }
}

static void check_norm_row(const call *c, const double *x, int64_t row, int64_t length) {
    const om_tensor *weight = c->tensors[WEIGHT], *bias = c->tensors[BIAS];
    x += row * length;
    double mean = 0, variance = 0;
    for (int64_t k = 0; c->op == LAYER_NORM && k < length; k++)
        mean += x[k];
    mean /= (double)length;
    for (int64_t k = 0; k < length; k++)
        variance += (x[k] - mean) * (x[k] - mean) / (double)length;
    const double rstd = 1 / sqrt(variance + EPS), roundings = 8 + sqrt((double)length) / 8;
    expect(c, MEAN, row, mean, fabs(mean) + sqrt(variance), 4);
    expect(c, RSTD, row, rstd, rstd, roundings);
    for (int64_t k = 0; k < length; k++) {
        const double w = weight ? float_at(weight, k) : 1, z = (x[k] - mean) * rstd;
        expect(c, OUT, row * length + k, z * w + (bias ? float_at(bias, k) : 0),
               (fabs(z) + (c->op == LAYER_NORM)) * fabs(w) + (bias != NULL), roundings);
    }
}

static void run_and_check(const call *c) {
    const om_tensor *x = c->tensors[X];
    int64_t length = 1, step = 1;
    for (int axis = c->first; axis < x->rank; axis++)
        *(axis < c->end ? &length : &step) *= x->shape[axis];
    double *values = float_values(x);
    check_ok(run(c, 0));
    for (int64_t row = 0; row * length < om_tensor_elements(x) && length > 0; row++) {
        if (c->op <= LOG_SOFTMAX)
            check_softmax_row(c, values, row / step * step * length + row % step, length, step);
        else
            check_norm_row(c, values, row, length);
    }
    free(values);
}

static void check_same_bits_on_one_thread(const call *c) {
    const om_tensor *out = c->tensors[OUT];
    double *first = float_values(out);
    const om_caches caches = check_use_caches((om_caches){16 << 10, 128 << 10, 1 << 20});
    check_ok(run(c, 1));
    check_use_caches(caches);
    double *second = float_values(out);
    if (memcmp(first, second, (size_t)om_tensor_elements(out) * sizeof *first) != 0)
        check_fail("%s by '%s' depends on threads or caches", NAMES[c->op], om_last_method());
    free(first);
    free(second);
}

/* Puts a few of the values that masks and overflows leave into x. */
static void add_special_values(check_rng *rng, const om_tensor *x) {
    static const double special[] = {-INFINITY, -INFINITY, -60000, INFINITY, NAN, -0.0};
    for (int64_t left = om_tensor_elements(x) ? 3 : 0; left > 0; left--)
        check_write(x->dtype, check_element(x, check_between(rng, 0, om_tensor_elements(x) - 1)),
                    special[check_between(rng, 0, 5)]);
}

static void check_random_call(check_rng *rng, call c, int rank, const int64_t *shape) {
    const om_dtype dtype = FLOAT_DTYPES[check_between(rng, 0, 2)];
    const bool dense = check_between(rng, 0, 1), in_place = check_between(rng, 0, 4) == 0;
    const check_layout written = dense ? CHECK_DENSE : CHECK_OUTPUT;
    const check_layout read = dense ? CHECK_DENSE : CHECK_INPUT;
    const double spread = pow(4, (double)check_between(rng, -1, 3));
    const double center = check_between(rng, 0, 1) ? 0 : pow(-5, (double)check_between(rng, 0, 5));
    check_tensor made[TENSORS];
    made[OUT] = check_tensor_new(rng, dtype, rank, shape, written);
    made[X] = float_tensor_new(rng, dtype, rank, shape, in_place ? written : read, center, spread);
    if (c.op <= LOG_SOFTMAX && check_between(rng, 0, 3) == 0)
        add_special_values(rng, &made[X].view);
    if (!in_place)
        check_tensor_protect(&made[X]);
    c.tensors[X] = &made[X].view;
    c.tensors[OUT] = &made[in_place ? X : OUT].view;

    int64_t reduced[OM_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        reduced[axis] = axis < c.first ? shape[axis] : 1;
    for (int role = MEAN; role < TENSORS; role++) {
        const bool applies =
            c.op == LAYER_NORM || (c.op == RMS_NORM && (role == RSTD || role == WEIGHT));
        if (!applies || om_tensor_elements(c.tensors[X]) == 0 || check_between(rng, 0, 2) == 0)
            continue;
        const om_dtype own = check_between(rng, 0, 1) ? dtype : OM_FLOAT32;
        made[role] = role < WEIGHT
                         ? check_tensor_new(rng, own, rank, reduced, written)
                         : float_tensor_new(rng, own, rank - c.first, shape + c.first, read, 0, 1);
        c.tensors[role] = &made[role].view;
    }
    run_and_check(&c);
    if (!in_place)
        check_same_bits_on_one_thread(&c);
    for (int role = 0; role < TENSORS; role++)
        if (c.tensors[role])
            check_tensor_free(&made[role]);
}

static void any_shape_trial(check_rng *rng) {
    const int rank = (int)check_between(rng, 1, 4);
    int64_t shape[4];
    check_shape(rng, rank, check_between(rng, 0, 19) ? 1500 : 50000, shape);
    call c = {.op = (kind)check_between(rng, 0, KINDS - 1)};
    c.first = (int)check_between(rng, 0, rank - 1);
    c.end = c.op <= LOG_SOFTMAX ? c.first + 1 : rank;
    check_random_call(rng, c, rank, shape);
}

static void short_rows_trial(check_rng *rng) {
    const call c = {(kind)check_between(rng, 0, KINDS - 1), .first = 1, .end = 2};
    const int64_t length = check_between(rng, 1, check_between(rng, 4, 40)),
                  rows = check_between(rng, 1, 1200 / length);
    check_random_call(rng, c, 2, (int64_t[]){rows, length});
}

static void columns_trial(check_rng *rng) {
    const call c = {(kind)check_between(rng, SOFTMAX, LOG_SOFTMAX), .first = 1, .end = 2};
    const int64_t width = check_between(rng, 8, 300), length = check_between(rng, 2, 6000 / width);
    check_random_call(rng, c, 3, (int64_t[]){check_between(rng, 1, 2), length, width});
}

static void long_rows_trial(check_rng *rng) {
    const call c = {(kind)check_between(rng, 0, KINDS - 1), .first = 1, .end = 2};
    const int64_t rows = check_between(rng, 1, 3);
    const int64_t most = check_between(rng, 0, 11) ? 40000 : 300000;
    check_random_call(rng, c, 2, (int64_t[]){rows, check_between(rng, most * 2 / 3, most) / rows});
}

static void any_shape_and_layout_is_right(void **state) {
    (void)state;
    check_trials(700, any_shape_trial);
}

static void short_rows_are_right(void **state) {
    (void)state;
    check_trials(400, short_rows_trial);
}

static void columns_are_right(void **state) {
    (void)state;
    check_trials(100, columns_trial);
}

static void long_rows_are_right(void **state) {
    (void)state;
    check_trials(24, long_rows_trial);
}

/* Lengths that reach every method. */
static const int64_t LENGTHS[] = {1, 4, 12, 100, 256, 8200};

/* Runs on a float32 row that repeats `pattern`, and returns the start of the result. */
static const float *run_on_pattern(kind op, const float pattern[4], int64_t length) {
    static float x[8200], out[8200];
    for (int64_t k = 0; k < length; k++)
        x[k] = pattern[k % 4];
    om_tensor in, result;
    check_ok(om_tensor_init(&in, x, OM_FLOAT32, 1, &length, NULL));
    check_ok(om_tensor_init(&result, out, OM_FLOAT32, 1, &length, NULL));
    run_and_check(&(call){op, 0, 1, {&result, &in}});
    return out;
}

static void edge_cases_trial(check_rng *rng) {
    (void)rng;
    static const float logits[][4] = {{-1003, -1001, -1002, -INFINITY},
                                      {-INFINITY, -INFINITY, -INFINITY, -INFINITY},
                                      {FLT_MAX, -FLT_MAX, 0, 1e38f},
                                      {-FLT_MAX, -FLT_MAX, -FLT_MAX, -FLT_MAX},
                                      {0, -88, -90, -100},
                                      {0, -0.0f, FLT_TRUE_MIN, -FLT_MIN},
                                      {INFINITY, 0, 1, 2},
                                      {1, NAN, 2, 3}};
    static const float features[][4] = {
        {30000, 30001, 30002, 30005}, {0, 0, 0, 0},   {1e-30f, -1e-40f, 0, 1e-20f},
        {1e17f, -1e17f, 3e16f, 0},    {1, NAN, 2, 3}, {1, 2, 3, -INFINITY}};
    for (size_t k = 0; k < sizeof LENGTHS / sizeof *LENGTHS; k++) {
        for (kind op = 0; op < KINDS; op++) {
            const bool is_norm = op >= LAYER_NORM;
            for (size_t p = 0; p < (is_norm ? sizeof features : sizeof logits) / sizeof *logits;
                 p++)
                run_on_pattern(op, is_norm ? features[p] : logits[p], LENGTHS[k]);
        }
        static const float constants[] = {777.7f, -0.1f, 1.234e25f, 3e38f};
        for (int c = 0; c < 4; c++) {
            const float v = constants[c];
            assert_true(run_on_pattern(LAYER_NORM, (float[]){v, v, v, v}, LENGTHS[k])[0] == 0);
        }
    }
    const float *masked = run_on_pattern(SOFTMAX, (float[]){-INFINITY, 3.3f, -1e9f, -200}, 4);
    assert_memory_equal(masked, ((float[]){0, 1, 0, 0}), 4 * sizeof *masked);
}

static void edge_cases_are_right(void **state) {
    (void)state;
    check_trials(1, edge_cases_trial);
}

/* Rounding the NaN 0x7fffffff to bfloat16 by an addition would give -0. */
static void any_nan_in_a_float32_weight_reaches_bfloat16(void **state) {
    (void)state;
    uint16_t values[64];
    uint32_t weights[64];
    for (int k = 0; k < 64; k++)
        values[k] = 0x3f80, weights[k] = 0x7fffffff;
    om_tensor x, weight;
    check_ok(om_tensor_init(&x, values, OM_BFLOAT16, 1, (int64_t[]){64}, NULL));
    check_ok(om_tensor_init(&weight, weights, OM_FLOAT32, 1, x.shape, NULL));
    run_and_check(&(call){RMS_NORM, 0, 1, {&x, &x, [WEIGHT] = &weight}});
}

static void bad_arguments_are_refused(void **state) {
    (void)state;
    float memory[32] = {0};
    om_tensor x, out, weight, mean, other;
    check_ok(om_tensor_init(&x, memory, OM_FLOAT32, 2, (int64_t[]){2, 4}, NULL));
    check_ok(om_tensor_init(&out, memory + 8, OM_FLOAT32, 2, x.shape, NULL));
    check_ok(om_tensor_init(&weight, memory + 16, OM_FLOAT32, 1, (int64_t[]){4}, NULL));
    check_ok(om_tensor_init(&mean, memory + 20, OM_FLOAT32, 2, (int64_t[]){2, 1}, NULL));
    check_error(om_softmax(&out, &x, 2, NULL), OM_ERROR_ARGUMENT, "axis 2");
    check_error(om_log_softmax(&out, &x, 0, &(om_softmax_options){-1}), OM_ERROR_ARGUMENT,
                "max_threads");
    check_error(om_softmax(&mean, &x, 0, NULL), OM_ERROR_SHAPE, "out has shape (2, 1)");
    check_error(om_rms_norm(&out, NULL, &x, NULL, -1, NULL), OM_ERROR_ARGUMENT, "eps is -1");
    check_error(om_rms_norm(&out, NULL, &x, NULL, NAN, NULL), OM_ERROR_ARGUMENT, "eps is nan");
    check_error(om_rms_norm(&out, NULL, &x, NULL, 0, &(om_norm_options){3, 0}), OM_ERROR_ARGUMENT,
                "axis_count is 3");
    check_error(om_rms_norm(&out, NULL, &x, &mean, 0, NULL), OM_ERROR_SHAPE,
                "weight has shape (2, 1), but must have (4)");
    check_error(om_rms_norm(&out, &weight, &x, NULL, 0, NULL), OM_ERROR_SHAPE,
                "rstd has shape (4), but must have (2, 1)");
    check_error(om_layer_norm(&out, &mean, &mean, &x, NULL, NULL, 0, NULL), OM_ERROR_OVERLAP,
                "mean overlaps rstd");
    other = weight, other.data = out.data;
    check_error(om_layer_norm(&out, NULL, NULL, &x, NULL, &other, 0, NULL), OM_ERROR_OVERLAP,
                "out overlaps bias");
    other = weight, other.dtype = OM_FLOAT16;
    check_error(om_rms_norm(&out, NULL, &x, &other, 0, NULL), OM_ERROR_DTYPE,
                "weight holds float16");
    other = weight, other.device.kind = OM_DEVICE_CUDA;
    check_error(om_rms_norm(&out, NULL, &x, &other, 0, NULL), OM_ERROR_DEVICE,
                "weight is on a GPU");
    x.shape[1] = out.shape[1] = 0;
    check_error(om_rms_norm(&out, &mean, &x, NULL, 0, NULL), OM_ERROR_SHAPE, "rows are empty");
    assert_memory_equal(memory, (float[32]){0}, sizeof memory);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_shape_and_layout_is_right),
        cmocka_unit_test(short_rows_are_right),
        cmocka_unit_test(columns_are_right),
        cmocka_unit_test(long_rows_are_right),
        cmocka_unit_test(edge_cases_are_right),
        cmocka_unit_test(any_nan_in_a_float32_weight_reaches_bfloat16),
        cmocka_unit_test(bad_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
