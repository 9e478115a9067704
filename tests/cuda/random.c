/* One generator gives the same draws on both devices, but for rounding. */
#include <math.h>

#include "twins.h"

enum {
    BITS,
    RANDINT,
    UNIFORM,
    NORMAL,
    EXPONENTIAL,
    GAMMA,
    POISSON,
    BINOMIAL,
    GENERALIZED,
    SAMPLERS
};

static om_status draw(int sampler, om_rng rng, const om_param *p, const om_tensor *out) {
    switch (sampler) {
    case BITS:
        return om_random_bits(&rng, out);
    case RANDINT:
        return om_random_randint(&rng, (om_int_param){p[0].tensor, (int64_t)p[0].value},
                                 (om_int_param){p[1].tensor, (int64_t)p[1].value}, out);
    case UNIFORM:
        return om_random_uniform(&rng, p[0], p[1], out);
    case NORMAL:
        return om_random_normal(&rng, p[0], p[1], out);
    case EXPONENTIAL:
        return om_random_exponential(&rng, p[0], out);
    case GAMMA:
        return om_random_gamma(&rng, p[0], p[1], out);
    case POISSON:
        return om_random_poisson(&rng, p[0], out);
    case BINOMIAL:
        return om_random_negative_binomial(&rng, p[0], p[1], out);
    default:
        return om_random_generalized_negative_binomial(&rng, p[0], p[1], out);
    }
}

static om_dtype draw_dtype(check_rng *rng, int sampler) {
    if (sampler == BITS)
        return (om_dtype)check_between(rng, OM_INT8, OM_UINT64);
    if (sampler == RANDINT || (sampler >= POISSON && check_between(rng, 0, 1)))
        return check_between(rng, 0, 1) ? OM_INT64 : OM_INT32;
    return (om_dtype)check_between(rng, sampler >= POISSON ? OM_FLOAT32 : OM_FLOAT16, OM_FLOAT64);
}

static double tolerance_of(int sampler, om_dtype dtype) {
    return sampler <= UNIFORM || sampler >= POISSON ? 0
           : dtype == OM_FLOAT64                    ? 1e-12
           : dtype == OM_FLOAT32                    ? 1e-5
                                                    : 0x1p-7;
}

static void sampler_trial(check_rng *rng) {
    static const double ranges[SAMPLERS][2][2] = {
        [RANDINT] = {{-50, 0}, {1, 1e9}}, [UNIFORM] = {{-3, 0.9}, {1, 4}},
        [NORMAL] = {{-3, 3}, {0, 2}},     [EXPONENTIAL] = {{0, 5}},
        [GAMMA] = {{0, 3}, {0.5, 2}},     [POISSON] = {{0, 150}},
        [BINOMIAL] = {{0, 60}, {0.1, 1}}, [GENERALIZED] = {{0, 200}, {0, 0.5}}};
    const int sampler = (int)check_between(rng, 0, SAMPLERS - 1),
              rank = (int)check_between(rng, 0, 3);
    int64_t shape[OM_MAX_RANK];
    check_shape(rng, rank, 9000, shape);
    twin out = twin_new(rng, draw_dtype(rng, sampler), rank, shape,
                        check_between(rng, 0, 2) ? CHECK_DENSE : CHECK_OUTPUT),
         tensors[2];
    om_param params[2][2];
    for (int k = 0; k < 2; k++) {
        const double *range = ranges[sampler][k];
        const double high = sampler == RANDINT && k && check_between(rng, 0, 1) ? 3e7 : range[1];
        const int form = (int)check_between(rng, 0, 3); /* scalar twice, by row, or by element */
        const int64_t rows[] = {rank ? shape[0] : 1, 1, 1};
        tensors[k] = twin_new(rng, sampler == RANDINT ? OM_INT32 : OM_FLOAT32, rank,
                              form == 2 ? rows : shape, CHECK_INPUT);
        twin_fill(&tensors[k], rng, range[0], high);
        const double value = range[0] + (high - range[0]) * check_uniform(rng);
        for (int gpu = 0; gpu < 2; gpu++)
            params[gpu][k] = (om_param){form < 2 ? NULL : ON(gpu, tensors[k]), value};
    }
    const om_rng generator = {check_bits(rng), check_bits(rng), check_bits(rng)};
    for (int gpu = 0; gpu < 2; gpu++)
        check_ok(draw(sampler, generator, params[gpu], ON(gpu, out)));
    check_ok(om_cuda_synchronize(0));
    const double tolerance = tolerance_of(sampler, out.gpu.dtype);
    if (sampler == GAMMA) /* rounding can tip a rejection */
        assert_in_range(twin_count_differences(&out, tolerance, 1), 0, 1);
    else
        twin_check(&out, tolerance, 1);
    twin_check(&tensors[0], 0, 0);
    twin_check(&tensors[1], 0, 0);
}

static void samplers_agree(void **state) {
    (void)state;
    twin_trials(300, sampler_trial);
}

/* Each kernel for a dense output, with elements left over after the last pack. */
static void dense_draws_agree(void **state) {
    (void)state;
    check_rng rng = {4};
    for (int sampler = RANDINT; sampler <= EXPONENTIAL; sampler++) {
        for (int k = 0; k < 4; k++) {
            const om_dtype dtype = sampler > RANDINT ? (om_dtype)(OM_FLOAT16 + k)
                                   : k % 2           ? OM_INT64
                                                     : OM_INT32;
            twin out = twin_aligned(&rng, dtype, 1, (int64_t[]){4096 * 2 + 1003});
            for (int gpu = 0; gpu < 2; gpu++)
                check_ok(draw(sampler, (om_rng){.seed = 6}, (om_param[]){{NULL, 1}, {NULL, 7}},
                              ON(gpu, out)));
            twin_check(&out, tolerance_of(sampler, dtype), 1);
        }
    }
}

/* Enough draws for the tails, which take words from a second plane. */
static void far_tails_agree(void **state) {
    (void)state;
    check_rng rng = {3};
    for (int sampler = NORMAL; sampler <= EXPONENTIAL; sampler++) {
        twin out = twin_new(&rng, OM_FLOAT32, 1, (int64_t[]){1 << 20}, CHECK_DENSE);
        for (int gpu = 0; gpu < 2; gpu++)
            check_ok(draw(sampler, (om_rng){.seed = 5}, (om_param[]){{NULL, 1}, {NULL, 1}},
                          ON(gpu, out)));
        twin_check(&out, 1e-5, 1);
    }
}

static void categorical_trial(check_rng *rng) {
    const int64_t rows = check_between(rng, 0, 5), classes = check_between(rng, 1, 300),
                  draws = check_between(rng, 0, 900);
    twin probs = twin_new(rng, OM_FLOAT64, 2, (int64_t[]){rows, classes}, CHECK_OUTPUT);
    for (int64_t row = 0; row < rows; row++) {
        double left = 1;
        for (int64_t k = 0; k < classes; k++) {
            const double share =
                k + 1 == classes ? left : check_between(rng, 0, 1) * left * check_uniform(rng) / 20;
            check_write(OM_FLOAT64, check_element(&probs.host.view, row * classes + k), share);
            left -= share;
        }
    }
    twin_upload(&probs);
    twin out = twin_new(rng, check_between(rng, 0, 1) ? OM_INT16 : OM_FLOAT32, 2,
                        (int64_t[]){rows, draws}, CHECK_OUTPUT);
    twin logs = twin_new(rng, OM_FLOAT32, 2, out.gpu.shape, CHECK_OUTPUT);
    twin grad = twin_new(rng, OM_FLOAT64, 2, probs.gpu.shape, CHECK_OUTPUT);
    const uint64_t seed = check_bits(rng);
    for (int gpu = 0; gpu < 2; gpu++) {
        check_ok(om_random_categorical(&(om_rng){.seed = seed}, ON(gpu, probs), ON(gpu, out),
                                       ON(gpu, logs)));
        check_ok(om_random_categorical_backward(ON(gpu, logs), ON(gpu, probs), ON(gpu, out),
                                                ON(gpu, grad)));
    }
    check_ok(om_cuda_synchronize(0));
    twin_check(&out, 0, 0);
    twin_check(&logs, 1e-6, 0);
    twin_check(&grad, 1e-6, 0);
    twin_check(&probs, 0, 0);
}

static void categorical_draws_agree(void **state) {
    (void)state;
    twin_trials(40, categorical_trial);
}

static void bad_values_in_tensors_are_reported_by_the_next_wait(void **state) {
    (void)state;
    check_rng rng = {4};
    twin values = twin_new(&rng, OM_FLOAT32, 2, (int64_t[]){3, 2}, CHECK_DENSE);
    twin out = twin_new(&rng, OM_FLOAT32, 2, (int64_t[]){3, 2}, CHECK_DENSE);
    twin_fill(&values, &rng, 1, 2);
    ((float *)values.host.view.data)[4] = -1;
    twin_upload(&values);
    float got[6];
    check_ok(om_random_poisson(&(om_rng){0}, (om_param){.tensor = &values.gpu}, &out.gpu));
    check_error(om_cuda_synchronize(0), OM_ERROR_ARGUMENT, "element 4");
    check_ok(om_cuda_synchronize(0));
    check_ok(om_cuda_copy(0, got, out.gpu.data, sizeof got));
    assert_true(isnan(got[4]) && got[3] >= 0 && got[5] >= 0);
    check_ok(om_random_categorical(&(om_rng){0}, &values.gpu, &out.gpu, NULL));
    check_error(om_cuda_synchronize(0), OM_ERROR_ARGUMENT, "row 2");
    check_error(om_random_poisson(&(om_rng){0}, (om_param){.value = -1}, &out.gpu),
                OM_ERROR_ARGUMENT, "lam is -1");
    twin_count_differences(&out, 0, 0);
    twin_check(&values, 0, 0);
}

static void the_full_range_of_int64_agrees(void **state) {
    (void)state;
    check_rng rng = {5};
    twin out = twin_new(&rng, OM_INT64, 1, (int64_t[]){300}, CHECK_DENSE);
    for (int gpu = 0; gpu < 2; gpu++)
        check_ok(om_random_randint_inclusive(&(om_rng){0}, (om_int_param){.value = INT64_MIN},
                                             (om_int_param){.value = INT64_MAX}, ON(gpu, out)));
    twin_check(&out, 0, 0);
}

const struct CMUnitTest random_tests[] = {
    cmocka_unit_test(the_full_range_of_int64_agrees),
    cmocka_unit_test(samplers_agree),
    cmocka_unit_test(dense_draws_agree),
    cmocka_unit_test(far_tails_agree),
    cmocka_unit_test(categorical_draws_agree),
    cmocka_unit_test(bad_values_in_tensors_are_reported_by_the_next_wait),
    {0}};
