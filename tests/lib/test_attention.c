/* Attention against its formula in float64. */
#include <math.h>
#include <opmark/attention.h>
#include <stdlib.h>
#include <string.h>

#include "checker.h"
#include "core/method.h"

enum { OUT, LOGSUMEXP, QUERY, KEY, VALUE, MASK, OPERANDS };
enum { BATCH, HEADS, ROWS, COLUMNS };

static const om_dtype DTYPES[] = {OM_FLOAT32, OM_BFLOAT16, OM_FLOAT16};
static const char *const METHODS[] = {"dots", "tiles"};

typedef struct problem {
    check_tensor tensors[OPERANDS];
    bool has_mask;
    om_attention_options options;
} problem;

/* Of a tensor of rank 4, whose axes of length 1 broadcast. */
static void *address(const om_tensor *tensor, int64_t batch, int64_t head, int64_t row,
                     int64_t column) {
    const int64_t index[4] = {batch, head, row, column};
    int64_t offset = 0;
    for (int axis = 0; axis < tensor->rank; axis++)
        offset += tensor->shape[axis] > 1 ? index[axis] * tensor->strides[axis] : 0;
    return (char *)tensor->data + offset * (int64_t)om_dtype_size(tensor->dtype);
}

static double element(const problem *p, int operand, int64_t batch, int64_t head, int64_t row,
                      int64_t column) {
    const om_tensor *tensor = &p->tensors[operand].view;
    return check_read(tensor->dtype, address(tensor, batch, head, row, column));
}

static double *as_doubles(const problem *p, int operand, int64_t batch, int64_t head) {
    const int64_t *shape = p->tensors[operand].view.shape, count = shape[ROWS] * shape[COLUMNS];
    double *values = calloc((size_t)count + 1, sizeof *values);
    for (int64_t k = 0; k < count; k++)
        values[k] = element(p, operand, batch, head, k / shape[COLUMNS], k % shape[COLUMNS]);
    return values;
}

static void expect(const char *what, int64_t row, double got, double wanted, double tolerance) {
    if (isnan(wanted) ? !isnan(got) : !(fabs(got - wanted) <= tolerance))
        check_fail("%s: %s of query %ld is %.9g, not %.9g", om_last_method(), what, (long)row, got,
                   wanted);
}

static void compare_head(const problem *p, int64_t batch, int64_t head) {
    const om_tensor *query = &p->tensors[QUERY].view, *value = &p->tensors[VALUE].view;
    const int64_t depth = query->shape[COLUMNS], width = value->shape[COLUMNS];
    const int64_t key_head = head / (query->shape[HEADS] / value->shape[HEADS]);
    const double scale = p->options.has_scale ? p->options.scale : 1 / sqrt(fmax((double)depth, 1));
    const double unit = query->dtype == OM_FLOAT32   ? 0
                        : query->dtype == OM_FLOAT16 ? 0x1p-11
                                                     : 0x1p-8;
    const double noise = 3e-6 * (1 + fabs(scale) * (double)depth / 16);
    double *q = as_doubles(p, QUERY, batch, head), *k = as_doubles(p, KEY, batch, key_head);
    double *v = as_doubles(p, VALUE, batch, key_head);
    double *weights = calloc((size_t)value->shape[ROWS] + 1, sizeof *weights);
    for (int64_t row = 0; row < query->shape[ROWS]; row++) {
        const int64_t keys =
            p->options.causal && row < value->shape[ROWS] ? row + 1 : value->shape[ROWS];
        double peak = -1e300, total = 0;
        for (int64_t j = 0; j < keys; j++) {
            double score = p->has_mask ? element(p, MASK, batch, head, row, j) : 0;
            if (p->has_mask && p->tensors[MASK].view.dtype == OM_BOOL)
                score = score ? 0 : -INFINITY;
            for (int64_t e = 0; e < depth; e++)
                score += scale * q[row * depth + e] * k[j * depth + e];
            weights[j] = score;
            peak = score > peak ? score : peak;
        }
        for (int64_t j = 0; j < keys; j++)
            total += weights[j] = exp(weights[j] - peak);
        expect("logsumexp", row, element(p, LOGSUMEXP, batch, head, row, 0),
               total == 0 ? 0 : peak + log(total), 2 * noise);
        for (int64_t f = 0; f < width; f++) {
            double sum = 0;
            for (int64_t j = 0; j < keys; j++)
                sum += weights[j] * v[j * width + f];
            sum /= total == 0 ? 1 : total;
            expect("out", row, element(p, OUT, batch, head, row, f), sum, noise + unit * fabs(sum));
        }
    }
    free(q);
    free(k);
    free(v);
    free(weights);
}

/* Masks have the patterns of real ones, with long hidden stretches, or none. */
static void fill_mask(check_rng *rng, const om_tensor *mask) {
    const int64_t style = check_between(rng, 0, 4), keys = mask->shape[COLUMNS];
    const int64_t edge = check_between(rng, 0, keys), elements = om_tensor_elements(mask);
    const double hiding = check_between(rng, 0, 1) ? -INFINITY : -0x1p127;
    const bool biased = check_between(rng, 0, 1);
    for (int64_t k = 0; k < elements; k++) {
        const int64_t key = k % keys, row = k / keys % mask->shape[ROWS];
        const bool seen = style == 0   ? check_between(rng, 0, 3) > 0
                          : style == 1 ? key <= row + edge - keys / 2
                          : style == 2 ? key >= edge
                          : style == 3 ? key < edge
                                       : llabs(key - row) < 20;
        const double added = !seen ? hiding : biased ? 4 * check_uniform(rng) - 2 : 0;
        check_write(mask->dtype, check_element(mask, k), mask->dtype == OM_BOOL ? seen : added);
    }
}

static int64_t draw_head_size(check_rng *rng) {
    if (check_between(rng, 0, 29) == 0)
        return check_between(rng, 190, 210);
    return check_between(rng, 0, 1) ? 16 * check_between(rng, 1, 5) : check_between(rng, 0, 41);
}

static problem draw_problem(check_rng *rng) {
    const om_dtype dtype = DTYPES[check_between(rng, 0, 2)];
    const int64_t style = check_between(rng, 0, 9);
    const int64_t batch = style < 3 ? 1 : check_between(rng, 1, 2);
    const int64_t key_heads = check_between(rng, 1, 2),
                  heads = key_heads * check_between(rng, 1, 3);
    const int64_t queries = check_between(rng, 1, style == 0 ? 200 : style < 6 ? 5 : 40);
    const int64_t keys = check_between(rng, 0, style == 0 ? 300 : style == 1 ? 2200 : 70);
    const int64_t depth = draw_head_size(rng), width = draw_head_size(rng);
    const int64_t key_batch = check_between(rng, 0, 5) ? batch : 1;
    int64_t shapes[OPERANDS][4] = {
        {batch, heads, queries, width},      {batch, heads, queries},
        {batch, heads, queries, depth},      {key_batch, key_heads, keys, depth},
        {key_batch, key_heads, keys, width}, {batch, heads, queries, keys}};
    for (int axis = 0; axis < 4; axis++)
        if (check_between(rng, 0, axis == COLUMNS ? 9 : 2) == 0)
            shapes[MASK][axis] = 1;
    const om_dtype mask_dtypes[] = {OM_BOOL, OM_FLOAT32, dtype};
    problem p = {.has_mask = check_between(rng, 0, 1)};
    p.options.causal = check_between(rng, 0, 2) == 0;
    p.options.has_scale = check_between(rng, 0, 1);
    p.options.scale = check_uniform(rng) - 0.3;
    for (int k = 0; k < OPERANDS; k++) {
        const om_dtype own = k == MASK        ? mask_dtypes[check_between(rng, 0, 2)]
                             : k == LOGSUMEXP ? OM_FLOAT32
                                              : dtype;
        p.tensors[k] = check_tensor_new(rng, own, k == LOGSUMEXP ? 3 : 4, shapes[k],
                                        k < QUERY ? CHECK_OUTPUT : CHECK_INPUT);
        if (k < QUERY)
            continue;
        const om_tensor *view = &p.tensors[k].view;
        const int64_t elements = om_tensor_elements(view);
        for (int64_t at = 0; k != MASK && at < elements; at++)
            check_write(own, check_element(view, at), 2 * check_uniform(rng) - 1);
        if (k == MASK && p.has_mask)
            fill_mask(rng, view);
        /* A hidden value may or may not reach a causal row. */
        if (own != OM_BOOL && elements && !(k == VALUE && p.options.causal) &&
            check_between(rng, 0, 11) == 0)
            check_write(own, check_element(view, check_between(rng, 0, elements - 1)), NAN);
        check_tensor_protect(&p.tensors[k]);
    }
    return p;
}

static void run(const problem *p) {
    const check_tensor *t = p->tensors;
    check_ok(om_scaled_dot_product_attention(&t[OUT].view, &t[LOGSUMEXP].view, &t[QUERY].view,
                                             &t[KEY].view, &t[VALUE].view,
                                             p->has_mask ? &t[MASK].view : NULL, &p->options));
}

/* Runs again on one thread and with other cache sizes. */
static void expect_same_bits(problem *p) {
    unsigned char *before[QUERY];
    for (int k = 0; k < QUERY; k++)
        before[k] = memcpy(malloc(p->tensors[k].bytes), p->tensors[k].memory, p->tensors[k].bytes);
    const om_caches caches = check_use_caches((om_caches){8 << 10, 16 << 10, 64 << 10});
    p->options.max_threads = 1;
    run(p);
    check_use_caches(caches);
    for (int k = 0; k < QUERY; k++) {
        if (memcmp(before[k], p->tensors[k].memory, p->tensors[k].bytes) != 0)
            check_fail("%s: the bits depend on the threads or the caches", om_last_method());
        free(before[k]);
    }
}

static void random_problem(check_rng *rng) {
    problem p = draw_problem(rng);
    om_force_method(METHODS[check_between(rng, 0, 1)]);
    run(&p);
    const int64_t *shape = p.tensors[QUERY].view.shape;
    for (int64_t k = 0; k < shape[BATCH] * shape[HEADS]; k++)
        compare_head(&p, k / shape[HEADS], k % shape[HEADS]);
    expect_same_bits(&p);
    om_force_method(NULL);
    for (int k = 0; k < OPERANDS; k++)
        check_tensor_free(&p.tensors[k]);
}

static void random_problems(void **state) {
    (void)state;
    check_trials(400, random_problem);
}

static om_tensor matrix(const void *data, om_dtype dtype, int64_t rows, int64_t columns) {
    om_tensor tensor;
    check_ok(om_tensor_init(&tensor, (void *)data, dtype, 2, (int64_t[]){rows, columns}, NULL));
    return tensor;
}

/* Two queries on up to four keys, all of length 1. */
typedef struct edge_case {
    int64_t keys;
    float query[2], key[4], value[4], mask[8];
    bool causal;
    float out[2], logsumexp[2];
} edge_case;

static void edge_cases_once(check_rng *rng) {
    (void)rng;
    const float no = -INFINITY, log2 = 0.6931472f, low = -3.4e38f;
    const edge_case cases[] = {
        /* A fully masked row gives zeros, but one of the lowest float does not. */
        {2, .value = {2, 6}, .mask = {0, 0, no, no}, .out = {4, 0}, {log2, 0}},
        {2, .value = {2, 6}, .mask = {0, 0, low, low}, .out = {4, 4}, {log2, low}},
        {2, .query = {0, NAN}, .value = {2, 6}, .out = {4, NAN}, {log2, NAN}},
        {2,
         .query = {0, NAN},
         .value = {2, 6},
         .mask = {0, 0, no, no},
         .out = {4, NAN},
         {log2, NAN}},
        {4, .value = {1, 3, 5, 7}, .causal = true, .out = {1, 2}, {0, log2}},
        {2, .query = {1, 1}, {-1003, -1003}, {2, 6}, .out = {4, 4}, {log2 - 1003, log2 - 1003}},
        /* A mask is added, so it hides neither NaN nor infinity. Causality hides any key. */
        {2, .query = {1, 1}, {0, INFINITY}, {2, 6}, {0, no, 0, no}, .out = {NAN, NAN}, {NAN, NAN}},
        {2, .value = {2, INFINITY}, .mask = {0, no, 0, no}, .out = {NAN, NAN}, {0, 0}},
        {2, .key = {0, NAN}, {2, 6}, .causal = true, .out = {2, NAN}, {0, NAN}},
    };
    for (size_t k = 0; k < 2 * sizeof cases / sizeof *cases; k++) {
        const edge_case *c = &cases[k / 2];
        float results[2], logs[2];
        const om_tensor out = matrix(results, OM_FLOAT32, 2, 1);
        om_tensor logsumexp = matrix(logs, OM_FLOAT32, 2, 1);
        logsumexp.rank = 1;
        const om_tensor query = matrix(c->query, OM_FLOAT32, 2, 1);
        const om_tensor key = matrix(c->key, OM_FLOAT32, c->keys, 1);
        const om_tensor value = matrix(c->value, OM_FLOAT32, c->keys, 1);
        const om_tensor mask = matrix(c->mask, OM_FLOAT32, 2, c->keys);
        om_force_method(METHODS[k % 2]);
        check_ok(om_scaled_dot_product_attention(&out, &logsumexp, &query, &key, &value, &mask,
                                                 &(om_attention_options){.causal = c->causal}));
        om_force_method(NULL);
        for (int row = 0; row < 2; row++) {
            expect("out", row, results[row], c->out[row], 0);
            expect("logsumexp", row, logs[row], c->logsumexp[row], 0);
        }
    }
}

static void edge_cases(void **state) {
    (void)state;
    check_trials(1, edge_cases_once);
}

/* The mask hides all keys but the first, so most are skipped unless that would lose a NaN. */
static void skipped_keys_once(check_rng *rng) {
    enum { QUERIES = 30, KEYS = 100, LAST = KEYS - 1 };
    (void)rng;
    for (int spoilt = QUERY; spoilt <= MASK; spoilt++) {
        float data[OPERANDS][KEYS] = {[VALUE] = {5}};
        bool seen[KEYS] = {true};
        data[QUERY][0] = spoilt == QUERY ? 0x1p127f : 1;
        data[KEY][LAST] = spoilt == KEY ? INFINITY : 4;
        data[VALUE][LAST] = spoilt == VALUE ? NAN : 4;
        const om_tensor out = matrix(data[OUT], OM_FLOAT32, QUERIES, 1);
        const om_tensor query = matrix(data[QUERY], OM_FLOAT32, QUERIES, 1);
        const om_tensor key = matrix(data[KEY], OM_FLOAT32, KEYS, 1);
        const om_tensor value = matrix(data[VALUE], OM_FLOAT32, KEYS, 1);
        const om_tensor mask = matrix(seen, OM_BOOL, 1, KEYS);
        check_ok(om_scaled_dot_product_attention(&out, NULL, &query, &key, &value, &mask, NULL));
        expect("out", 0, data[OUT][0], spoilt == MASK ? 5 : NAN, 0);
    }
}

static void skipped_keys(void **state) {
    (void)state;
    check_trials(1, skipped_keys_once);
}

static void bad_arguments(void **state) {
    (void)state;
    static float data[OPERANDS][128];
    static const int64_t shapes[OPERANDS][4] = {{2, 4, 3, 5}, {2, 4, 3},    {2, 4, 3, 2},
                                                {2, 2, 4, 2}, {2, 2, 4, 5}, {1, 1, 3, 4}};
    /* Each case changes one length, or else the dtype. */
    static const struct {
        int operand, axis;
        int64_t length;
        om_dtype dtype;
        const char *words;
    } cases[] = {
        {OUT, COLUMNS, 2, .words = "out has shape (2, 4, 3, 2), but must have (2, 4, 3, 5)"},
        {LOGSUMEXP, ROWS, 2, .words = "logsumexp has shape"},
        {KEY, COLUMNS, 1, .words = "last axes"},
        {KEY, HEADS, 3, .words = "must divide"},
        {KEY, HEADS, 0, .words = "must divide"},
        {KEY, BATCH, 3, .words = "batch axes"},
        {VALUE, ROWS, 3, .words = "same heads and positions"},
        {MASK, ROWS, 2, .words = "must broadcast to (2, 4, 3, 4)"},
        {QUERY, .dtype = OM_INT32, "query is int32"},
        {VALUE, .dtype = OM_FLOAT16, "value is float16, but must be float32"},
        {LOGSUMEXP, .dtype = OM_BFLOAT16, "logsumexp is bfloat16"},
        {MASK, .dtype = OM_FLOAT16, "mask is float16"},
    };
    om_tensor t[OPERANDS];
    for (int k = 0; k < OPERANDS; k++)
        check_ok(om_tensor_init(&t[k], data[k], OM_FLOAT32, 4 - (k == LOGSUMEXP), shapes[k], NULL));
#define CALL(options) om_scaled_dot_product_attention(t, t + 1, t + 2, t + 3, t + 4, t + 5, options)
    data[OUT][0] = 7;
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        om_tensor *changed = &t[cases[k].operand], before = *changed;
        if (cases[k].dtype)
            changed->dtype = cases[k].dtype;
        else
            changed->shape[cases[k].axis] = cases[k].length;
        check_error(CALL(NULL), cases[k].dtype ? OM_ERROR_DTYPE : OM_ERROR_SHAPE, cases[k].words);
        *changed = before;
    }
    check_error(CALL(&(om_attention_options){.max_threads = -1}), OM_ERROR_ARGUMENT, "max_threads");
    check_error(om_scaled_dot_product_attention(t, NULL, t + 2, NULL, t + 4, NULL, NULL),
                OM_ERROR_ARGUMENT, "key is null");
    t[VALUE].data = data[OUT];
    check_error(CALL(NULL), OM_ERROR_OVERLAP, "out overlaps value");
    t[QUERY].device.kind = OM_DEVICE_CUDA;
    check_error(CALL(NULL), OM_ERROR_DEVICE, "only on the CPU");
    assert_true(data[OUT][0] == 7);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_problems),
        cmocka_unit_test(edge_cases),
        cmocka_unit_test(skipped_keys),
        cmocka_unit_test(bad_arguments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
