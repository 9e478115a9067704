/* The samplers against plain references, and against themselves: however the parameters and the
 * output are laid out, on any instruction set and thread count, the bits must be the same.
 * tests/python/test_random.py tests the distributions. */
#include <math.h>
#include <opmark/random.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "checker.h"

#define PICK(rng, array) (array)[check_between(rng, 0, sizeof(array) / sizeof *(array)-1)]

static void philox(uint32_t *c, uint32_t key0, uint32_t key1) {
    for (int round = 0; round < 10; round++, key0 += 0x9e3779b9, key1 += 0xbb67ae85) {
        const uint64_t p0 = 0xd2511f53ULL * c[0], p1 = 0xcd9e8d57ULL * c[2];
        c[0] = (uint32_t)(p1 >> 32) ^ c[1] ^ key0;
        c[1] = (uint32_t)p1;
        c[2] = (uint32_t)(p0 >> 32) ^ c[3] ^ key1;
        c[3] = (uint32_t)p0;
    }
}

/* The layout that docs/random.md gives. */
static uint32_t block_word(om_rng rng, uint32_t plane, int64_t number, int64_t word) {
    uint32_t call[4] = {rng.stream, rng.stream >> 32, rng.position, rng.position >> 32};
    philox(call, rng.seed, rng.seed >> 32);
    uint32_t block[4] = {call[2] + plane, number, call[3], number >> 32};
    philox(block, call[0], call[1]);
    return block[word];
}

static uint32_t word_at(om_rng rng, uint32_t plane, int64_t index) {
    static const int traded[] = {0, 2, 1, 3, 4, 6, 5, 7};
    const int64_t word = index / 8 % 4;
    return block_word(rng, plane, index / 32 * 8 + (word < 2 ? index % 8 : traded[index % 8]),
                      word);
}

static uint8_t byte_at(om_rng rng, int64_t index) {
    return (uint8_t)(word_at(rng, 0, index / 4) >> index % 4 * 8);
}

static double fine_uniform(om_rng rng, int64_t index) {
    return word_at(rng, 0, index) * 0x1p-32 + (word_at(rng, 1, index) >> 12) * 0x1p-52;
}

static om_rng random_state(check_rng *rng) {
    om_rng state;
    state.seed = check_bits(rng);
    state.stream = check_bits(rng);
    state.position = check_bits(rng);
    return state;
}

static void test_known_answers(void **state) {
    (void)state;
    uint32_t zeros[4] = {0}, ones[4] = {~0u, ~0u, ~0u, ~0u};
    philox(zeros, 0, 0);
    philox(ones, ~0u, ~0u);
    assert_memory_equal(zeros, ((uint32_t[]){0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}), 16);
    assert_memory_equal(ones, ((uint32_t[]){0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}), 16);
}

static check_tensor random_output(check_rng *rng, om_dtype dtype, int64_t most) {
    int64_t shape[4];
    const int rank = (int)check_between(rng, 0, 4);
    check_shape(rng, rank, most, shape);
    return check_tensor_new(rng, dtype, rank, shape, CHECK_OUTPUT);
}

static void bits_trial(check_rng *rng) {
    const om_rng start = random_state(rng);
    om_rng state = start;
    check_tensor out = random_output(rng, (om_dtype)check_between(rng, OM_INT8, OM_UINT64), 5000);
    check_ok(om_random_bits(&state, &out.view));
    const int64_t size = (int64_t)om_dtype_size(out.view.dtype);
    for (int64_t byte = 0; byte < om_tensor_elements(&out.view) * size; byte++)
        if (((uint8_t *)check_element(&out.view, byte / size))[byte % size] != byte_at(start, byte))
            check_fail("byte %ld of the stream is wrong", (long)byte);
    assert_true(state.position == start.position + 1);
    check_tensor_free(&out);
}

static void test_bits(void **state) {
    (void)state;
    check_trials(60, bits_trial);
}

typedef enum sampler {
    UNIFORM,
    NORMAL,
    EXPONENTIAL,
    GAMMA,
    POISSON,
    NEGATIVE_BINOMIAL,
    GENERALIZED,
    RANDINT
} sampler;

static om_status call(sampler kind, om_rng state, om_param a, om_param b, const om_tensor *out) {
    static om_status (*const of_two[])(om_rng *, om_param, om_param, const om_tensor *) = {
        [UNIFORM] = om_random_uniform,
        [NORMAL] = om_random_normal,
        [GAMMA] = om_random_gamma,
        [NEGATIVE_BINOMIAL] = om_random_negative_binomial,
        [GENERALIZED] = om_random_generalized_negative_binomial};
    if (kind == RANDINT)
        return om_random_randint(&state, (om_int_param){a.tensor, (int64_t)a.value},
                                 (om_int_param){b.tensor, (int64_t)b.value}, out);
    if (kind == EXPONENTIAL || kind == POISSON)
        return (kind == POISSON ? om_random_poisson : om_random_exponential)(&state, a, out);
    return of_two[kind](&state, a, b, out);
}

/* Valid values on both sides of each change of method. */
static double random_value(check_rng *rng, sampler kind, int which, om_dtype out) {
    static const double shapes[] = {0, 0.05, 0.5, 1, 1.25, 2.5, 3000};
    static const double means[] = {0, 0.3, 4, 20, 63.5, 64, 128, 130, 900};
    static const double chances[] = {1, 0.9, 0.4, 0.3}, alphas[] = {0, 0.01, 0.3, 1};
    static const double ends[] = {12, 100, 127, 33554400, 134217728, 2e9, 1e15, 6e18};
    const int64_t size = (int64_t)om_dtype_size(out);
    const bool is_signed = out % 2 == OM_INT8 % 2;
    if (kind == RANDINT)
        return which ? ends[check_between(rng, 0,
                                          size == 8   ? 7
                                          : size == 4 ? 5
                                                      : 2)]
                     : (double)check_between(rng, is_signed ? -100 : 0, 11);
    if (kind >= POISSON)
        return !which                ? PICK(rng, means)
               : kind == GENERALIZED ? PICK(rng, alphas)
                                     : PICK(rng, chances);
    if (kind == GAMMA && !which)
        return PICK(rng, shapes);
    return which || kind == EXPONENTIAL ? 1 + 3 * check_uniform(rng) : 3 * check_uniform(rng) - 2.5;
}

/* A scalar, or a tensor that broadcasts to `out`; and its value at each of out's positions. */
typedef struct parameter {
    check_tensor given, spread;
    om_param param;
} parameter;

static void make_parameter(parameter *p, check_rng *rng, sampler kind, int which,
                           const om_tensor *out) {
    static const om_dtype reals[] = {OM_FLOAT16, OM_BFLOAT16, OM_FLOAT32, OM_FLOAT64};
    const bool scalar = check_between(rng, 0, 2) == 0;
    const om_dtype wide = kind == RANDINT ? OM_INT64 : OM_FLOAT64;
    om_dtype dtype = scalar || kind == RANDINT ? wide : PICK(rng, reals);
    if (kind == RANDINT && !scalar && check_between(rng, 0, 1))
        dtype = which ? OM_UINT64 : OM_INT8;
    const int skipped = scalar ? out->rank : (int)check_between(rng, 0, out->rank) / 3;
    int64_t shape[OM_MAX_RANK];
    for (int axis = skipped; axis < out->rank; axis++)
        shape[axis - skipped] = check_between(rng, 0, 1) ? out->shape[axis] : 1;
    p->given = check_tensor_new(rng, dtype, out->rank - skipped, shape, CHECK_INPUT);
    const om_tensor *given = &p->given.view;
    for (int64_t i = 0; i < om_tensor_elements(given); i++)
        check_write(dtype, check_element(given, i), random_value(rng, kind, which, out->dtype));
    check_tensor_protect(&p->given);
    p->param = scalar ? (om_param){NULL, check_read(dtype, given->data)} : (om_param){given, 0};

    om_tensor broadcast = *out;
    broadcast.data = given->data;
    broadcast.dtype = dtype;
    for (int axis = 0; axis < out->rank; axis++)
        broadcast.strides[axis] =
            axis < skipped || shape[axis - skipped] == 1 ? 0 : given->strides[axis - skipped];
    const int64_t count = om_tensor_elements(out);
    p->spread = check_tensor_new(rng, wide, 1, &count, CHECK_DENSE);
    for (int64_t i = 0; i < count; i++)
        check_write(wide, check_element(&p->spread.view, i),
                    check_read(dtype, check_element(&broadcast, i)));
}

static om_dtype random_dtype(check_rng *rng, sampler kind) {
    static const om_dtype counts[] = {OM_INT32,   OM_UINT32,   OM_INT64,   OM_UINT64,
                                      OM_FLOAT16, OM_BFLOAT16, OM_FLOAT32, OM_FLOAT64};
    if (kind == RANDINT)
        return (om_dtype)check_between(rng, OM_INT8, OM_UINT64);
    return kind >= POISSON ? PICK(rng, counts)
                           : (om_dtype)check_between(rng, OM_FLOAT16, OM_FLOAT64);
}

/* Compares with a flat call that has a parameter for each element, on one thread. */
static void check_layouts_agree(check_rng *rng, check_tensor out, sampler kind, om_isa other_isa) {
    const om_rng state = random_state(rng);
    parameter a, b;
    make_parameter(&a, rng, kind, 0, &out.view);
    make_parameter(&b, rng, kind, 1, &out.view);
    check_ok(call(kind, state, a.param, b.param, &out.view));

    const int64_t count = om_tensor_elements(&out.view);
    check_tensor flat = check_tensor_new(rng, out.view.dtype, 1, &count, CHECK_DENSE);
    const int threads = om_get_num_threads();
    om_isa isa;
    check_ok(om_get_isa(&isa));
    check_ok(om_set_isa(other_isa));
    check_ok(om_set_num_threads(1));
    check_ok(call(kind, state, (om_param){&a.spread.view, 0}, (om_param){&b.spread.view, 0},
                  &flat.view));
    check_ok(om_set_isa(isa));
    check_ok(om_set_num_threads(threads));
    for (int64_t i = 0; i < count; i++)
        if (memcmp(check_element(&out.view, i), check_element(&flat.view, i),
                   om_dtype_size(out.view.dtype)) != 0)
            check_fail("sampler %d, %s: element %ld is %.17g, not %.17g", kind,
                       om_dtype_name(out.view.dtype), (long)i,
                       check_read(out.view.dtype, check_element(&out.view, i)),
                       check_read(out.view.dtype, check_element(&flat.view, i)));
    check_tensor *tensors[] = {&out, &flat, &a.given, &a.spread, &b.given, &b.spread};
    for (int k = 0; k < 6; k++)
        check_tensor_free(tensors[k]);
}

static om_isa best_isa(void) {
    om_isa isa = OM_ISA_COUNT - 1;
    while (!om_isa_supported(isa))
        isa--;
    return isa;
}

static void layout_trial(check_rng *rng) {
    const sampler kind = (sampler)check_between(rng, UNIFORM, RANDINT);
    check_layouts_agree(rng, random_output(rng, random_dtype(rng, kind), 6000), kind, best_isa());
}

static void threaded_trial(check_rng *rng) {
    const sampler kind = (sampler)check_between(rng, UNIFORM, RANDINT);
    const om_dtype dtype = random_dtype(rng, kind);
    const int64_t rows = check_between(rng, 2, 40), shape[] = {rows, 40000 / rows};
    check_layouts_agree(rng, check_tensor_new(rng, dtype, 2, shape, CHECK_OUTPUT), kind,
                        best_isa());
}

static void test_layouts_agree(void **state) {
    (void)state;
    check_trials(700, layout_trial);
    check_trials(36, threaded_trial);
}

static double fraction_at(om_rng rng, uint32_t plane, int64_t i, bool wide) {
    if (!wide)
        return (word_at(rng, plane, i) | 1) * 0x1p-32;
    return word_at(rng, plane, 2 * i + 1) * 0x1p-32 +
           (word_at(rng, plane, 2 * i) >> 11 | 1) * 0x1p-53;
}

static double uniform_at(om_rng rng, int64_t i, bool wide) {
    if (wide)
        return fraction_at(rng, 0, i, wide);
    return (byte_at(rng, 3 * i) | byte_at(rng, 3 * i + 1) << 8 | byte_at(rng, 3 * i + 2) << 16) *
           0x1p-24;
}

static double exponential_at(om_rng rng, uint32_t plane, int64_t i, bool wide) {
    const double u = fraction_at(rng, plane, i, wide);
    return -log(u < 0x1p-18 ? 0x1p-18 * fraction_at(rng, plane + 1, i, wide) : u);
}

static double normal_at(om_rng rng, int64_t i, bool wide) {
    const int64_t pair = i / 32 * 16 + i % 16;
    const uint32_t low = word_at(rng, 4, wide ? 2 * pair : pair);
    const double centred =
        wide ? fraction_at(rng, 4, pair, true) - 0.5 : (int32_t)((low & ~3u) | 2) * 0x1p-32;
    const double radius = sqrt(2 * exponential_at(rng, 2, pair, wide)) * (low & 1 ? -1 : 1);
    return radius * ((i / 16 % 2) ^ (low >> 1 & 1) ? sin : cos)(centred * M_PI_2);
}

static double poisson_at(om_rng rng, int64_t i, double mean) {
    double left = fine_uniform(rng, i);
    int k = 0;
    while ((left -= exp(k * log(mean) - mean - lgamma(k + 1))) >= 0)
        k++;
    return k;
}

static void reference_trial(check_rng *rng) {
    static const sampler kinds[] = {UNIFORM, NORMAL, EXPONENTIAL, POISSON};
    const sampler kind = PICK(rng, kinds);
    const om_rng state = random_state(rng);
    const bool wide = check_between(rng, 0, 1);
    const double a = kind <= NORMAL ? 0 : 30 * check_uniform(rng), b = 3;
    check_tensor out = random_output(rng, wide ? OM_FLOAT64 : OM_FLOAT32, 8000);
    check_ok(call(kind, state, (om_param){NULL, a}, (om_param){NULL, b}, &out.view));
    const double epsilon = wide ? 0x1p-52 : 0x1p-23, grid = kind == UNIFORM && wide ? 0x1p-51 : 0;
    for (int64_t i = 0; i < om_tensor_elements(&out.view); i++) {
        const double got = check_read(out.view.dtype, check_element(&out.view, i));
        const double expected = kind == UNIFORM   ? b * uniform_at(state, i, wide)
                                : kind == NORMAL  ? b * normal_at(state, i, wide)
                                : kind == POISSON ? poisson_at(state, i, a)
                                                  : a * exponential_at(state, 6, i, wide);
        if (!(fabs(got - expected) <= 4 * epsilon * fabs(expected) + grid))
            check_fail("sampler %d: element %ld is %.17g, not %.17g", kind, (long)i, got, expected);
    }
    check_tensor_free(&out);
}

static void test_against_plain_formulas(void **state) {
    (void)state;
    check_trials(100, reference_trial);
}

/* The probability of the normal that an element of large mean is made from. */
static double large_count_level(om_rng rng, int64_t i) {
    const int64_t pair = i / 32 * 16 + i % 16;
    const uint32_t angle = word_at(rng, 9, pair);
    const double u = (word_at(rng, 8, pair) + block_word(rng, 10, i, 0) * 0x1p-32) * 0x1p-32;
    const double centred = ((int32_t)(angle & ~3u) + block_word(rng, 10, i, 2) * 0x1p-30) * 0x1p-32;
    const double w = sqrt(-2 * log(u)) * (angle & 1 ? -1 : 1) *
                     ((i / 16 % 2) ^ (angle >> 1 & 1) ? sin : cos)(centred * M_PI_2);
    return erfc(-w * M_SQRT1_2) / 2;
}

/* Each count must invert the exact CDF, so a shortcut that is trusted too far shows. */
static void large_count_trial(check_rng *rng) {
    const double mean = 64 * pow(1e6, pow(check_uniform(rng), 2));
    const int64_t least = (int64_t)fmax(mean - 9 * sqrt(mean), 0);
    const int64_t length = (int64_t)(20 * sqrt(mean)), count = 20000;
    double *cdf = calloc((size_t)length + 1, sizeof *cdf), p = 1;
    for (int64_t k = 1; k <= length; p *= mean / (double)(least + k++))
        cdf[k] = cdf[k - 1] + p;
    const om_rng state = random_state(rng);
    check_tensor out = check_tensor_new(rng, OM_INT64, 1, &count, CHECK_DENSE);
    check_ok(call(POISSON, state, (om_param){NULL, mean}, (om_param){0}, &out.view));
    for (int64_t i = 0; i < count; i++) {
        const int64_t k = ((int64_t *)out.view.data)[i] - least;
        const double level = large_count_level(state, i);
        if (k < 0 || k >= length || level < cdf[k] / cdf[length] - 1e-12 ||
            level > cdf[k + 1] / cdf[length] + 1e-12)
            check_fail("mean %.17g: element %ld is %ld", mean, (long)i, (long)(k + least));
    }
    free(cdf);
    check_tensor_free(&out);
}

static void test_large_counts(void **state) {
    (void)state;
    check_trials(24, large_count_trial);
}

/* Searches for a stream whose first word is rare, and so reaches the code that refines it. */
static void rare_word_trial(check_rng *rng) {
    om_rng state = random_state(rng);
    while (word_at(state, 6, 0) >> 14)
        state.position++;
    float draw;
    om_tensor out, probs;
    check_ok(om_tensor_init(&out, &draw, OM_FLOAT32, 0, NULL, NULL));
    check_ok(call(EXPONENTIAL, state, (om_param){NULL, 1}, (om_param){0}, &out));
    assert_true(fabs(draw / exponential_at(state, 6, 0, false) - 1) < 3e-7);

    /* A class of one step of the fine uniform, which element 5 must then hit. */
    const double u = fine_uniform(state, 5), weights[] = {u, 0x1p-52, 1 - u - 0x1p-52};
    int8_t classes[500];
    check_ok(om_tensor_init(&probs, (void *)weights, OM_FLOAT64, 1, (int64_t[]){3}, NULL));
    check_ok(om_tensor_init(&out, classes, OM_INT8, 1, (int64_t[]){500}, NULL));
    check_ok(om_random_categorical(&state, &probs, &out, NULL));
    assert_int_equal(classes[5], 1);
}

static void test_rare_words(void **state) {
    (void)state;
    check_trials(2, rare_word_trial);
}

static void bad_parameter_trial(check_rng *rng) {
    const sampler kind = (sampler)check_between(rng, UNIFORM, RANDINT);
    const int64_t shape[] = {check_between(rng, 1, 300), check_between(rng, 1, 300)};
    check_tensor out =
        check_tensor_new(rng, kind == RANDINT ? OM_INT64 : OM_FLOAT32, 2, shape, CHECK_DENSE);
    check_tensor bad = check_tensor_new(rng, out.view.dtype, 2, shape, CHECK_OUTPUT);
    const int64_t count = shape[0] * shape[1], first = check_between(rng, 0, count - 1);
    for (int64_t i = 0; i < count; i++)
        check_write(bad.view.dtype, check_element(&bad.view, i),
                    i < first || (i - first) % 7 ? 0
                    : kind == RANDINT            ? 1
                                                 : NAN);
    check_tensor_protect(&out);
    char words[64];
    snprintf(words, sizeof words, "[%ld, %ld] is", (long)(first / shape[1]),
             (long)(first % shape[1]));
    check_error(call(kind, (om_rng){0}, (om_param){&bad.view, 0}, (om_param){NULL, 1}, &out.view),
                OM_ERROR_ARGUMENT, words);
    check_tensor_free(&out);
    check_tensor_free(&bad);
}

static void test_bad_arguments(void **state) {
    (void)state;
    check_trials(30, bad_parameter_trial);
    check_error(om_random_bits(NULL, NULL), OM_ERROR_ARGUMENT, "rng is null");
    check_error(om_random_bits(&(om_rng){0}, NULL), OM_ERROR_ARGUMENT, "out is null");
    check_error(om_random_categorical(&(om_rng){0}, NULL, NULL, NULL), OM_ERROR_ARGUMENT, "probs");
}

typedef struct categorical_case {
    int64_t rows, classes, draws;
    check_tensor probs, out, logs, grad_probs;
    om_rng state;
} categorical_case;

static double element(const check_tensor *tensor, int64_t position) {
    return check_read(tensor->view.dtype, check_element(&tensor->view, position));
}

static void check_rounded(const check_tensor *tensor, int64_t position, double expected) {
    static const double tolerances[] = {0x1p-10, 0x1p-7, 0x1p-23, 0x1p-50};
    const double got = element(tensor, position);
    if (!(fabs(got - expected) <= fabs(expected) * tolerances[tensor->view.dtype - OM_FLOAT16]))
        check_fail("element %ld is %.17g, not %.17g", (long)position, got, expected);
}

/* The logarithms serve as the gradient. */
static void check_row(const categorical_case *c, int64_t row, double *cdf, double *sums) {
    cdf[0] = 0;
    for (int64_t k = 0; k < c->classes; k++) {
        cdf[k + 1] = cdf[k] + element(&c->probs, row * c->classes + k);
        sums[k] = 0;
    }
    for (int64_t i = row * c->draws; i < (row + 1) * c->draws; i++) {
        const int64_t k = (int64_t)element(&c->out, i);
        const double target = fine_uniform(c->state, i) * cdf[c->classes];
        if (k < 0 || k >= c->classes || target < cdf[k] || target >= cdf[k + 1])
            check_fail("draw %ld of %ld classes is %ld", (long)i, (long)c->classes, (long)k);
        check_rounded(&c->logs, i, log(element(&c->probs, row * c->classes + k)));
        sums[k] += element(&c->logs, i);
    }
    for (int64_t k = 0, at = row * c->classes; k < c->classes; k++, at++)
        check_rounded(&c->grad_probs, at, sums[k] == 0 ? 0 : sums[k] / element(&c->probs, at));
}

static void normalise(const categorical_case *c, int64_t row) {
    double total = 0;
    for (int64_t at = row * c->classes; at < (row + 1) * c->classes; at++)
        total += element(&c->probs, at);
    for (int64_t at = row * c->classes; at < (row + 1) * c->classes; at++)
        check_write(c->probs.view.dtype, check_element(&c->probs.view, at),
                    element(&c->probs, at) / total);
}

static void check_categorical(check_rng *rng, int64_t rows, int64_t classes, int64_t draws) {
    categorical_case c = {rows, classes, draws, .state = random_state(rng)};
    const int64_t probs_shape[] = {rows, classes}, out_shape[] = {rows, draws};
    const om_dtype weight = (om_dtype)check_between(rng, OM_BOOL, OM_FLOAT64);
    om_dtype dtype = classes > 128 ? OM_INT32 : (om_dtype)check_between(rng, OM_INT8, OM_FLOAT64);
    c.probs = check_tensor_new(rng, weight, 2, probs_shape, CHECK_OUTPUT);
    c.out = check_tensor_new(rng, dtype, 2, out_shape, CHECK_OUTPUT);
    dtype = (om_dtype)check_between(rng, OM_FLOAT16, OM_FLOAT64);
    c.logs = check_tensor_new(rng, dtype, 2, out_shape, CHECK_OUTPUT);
    dtype = (om_dtype)check_between(rng, OM_BFLOAT16, OM_FLOAT64);
    c.grad_probs = check_tensor_new(rng, dtype, 2, probs_shape, CHECK_OUTPUT);
    const double zeros = check_uniform(rng);
    for (int64_t i = 0; i < rows * classes; i++) {
        const bool zero = check_uniform(rng) < zeros && i % classes != i / classes % classes;
        const double value = weight == OM_BOOL ? 1 : 2 + 50 * check_uniform(rng);
        check_write(weight, check_element(&c.probs.view, i), zero ? 0 : value);
    }
    const bool with_logs = weight >= OM_FLOAT16 && check_between(rng, 0, 3);
    for (int64_t row = 0; with_logs && row < rows; row++)
        normalise(&c, row);
    check_tensor_protect(&c.probs);
    om_rng state = c.state;
    check_ok(
        om_random_categorical(&state, &c.probs.view, &c.out.view, with_logs ? &c.logs.view : NULL));
    /* The logarithms also serve as the gradient. */
    for (int64_t i = 0; !with_logs && i < rows * draws; i++)
        check_write(c.logs.view.dtype, check_element(&c.logs.view, i),
                    log(element(&c.probs, i / draws * classes + (int64_t)element(&c.out, i))));
    check_ok(om_random_categorical_backward(&c.logs.view, &c.probs.view, &c.out.view,
                                            &c.grad_probs.view));
    double *scratch = malloc((size_t)(2 * classes + 1) * sizeof *scratch);
    for (int64_t row = 0; row < rows; row++)
        check_row(&c, row, scratch + classes, scratch);
    free(scratch);
    check_tensor *tensors[] = {&c.probs, &c.out, &c.logs, &c.grad_probs};
    for (int k = 0; k < 4; k++)
        check_tensor_free(tensors[k]);
}

static void categorical_trial(check_rng *rng) {
    int64_t shape[2];
    check_shape(rng, 2, 20000, shape);
    const int64_t draws = (int64_t)pow(30000.0 / (double)shape[0], check_uniform(rng));
    check_categorical(rng, shape[0], shape[1], check_between(rng, 0, 30) ? draws : 0);
}

static void long_row_trial(check_rng *rng) {
    check_categorical(rng, 2, (1 << 18) + 777, 3000);
}

static void test_categorical(void **state) {
    (void)state;
    check_trials(150, categorical_trial);
    check_trials(1, long_row_trial);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_known_answers),          cmocka_unit_test(test_bits),
        cmocka_unit_test(test_against_plain_formulas), cmocka_unit_test(test_large_counts),
        cmocka_unit_test(test_layouts_agree),          cmocka_unit_test(test_rare_words),
        cmocka_unit_test(test_bad_arguments),          cmocka_unit_test(test_categorical),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
