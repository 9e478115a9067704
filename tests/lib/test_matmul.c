/* om_matmul against sums in float64. */
#include <math.h>
#include <opmark/matmul.h>
#include <stdlib.h>
#include <string.h>

#include "checker.h"

static const om_dtype DTYPES[] = {OM_FLOAT32, OM_BFLOAT16, OM_FLOAT16};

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
    check_tensor_protect(&tensor);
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
    for (int d = 0; d < batch_rank; d++)
        shape[d] = check_between(rng, 1, 3);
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

static void multiply(const product *p) {
    check_ok(
        om_matmul(&p->out.view, &p->a.view, &p->b.view, p->has_bias ? &p->bias.view : NULL, NULL));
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

/* The inputs are multiples of 1/8, so float32 holds every sum exactly, in any order. The result
 * must therefore be the true sum, rounded once. */
static void check_exact(check_rng *rng, int batch_rank, int64_t m, int64_t k, int64_t n) {
    product p = draw_product(rng, batch_rank, m, k, n, 0.125);
    const om_tensor *out = &p.out.view;
    multiply(&p);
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
        if (got[e] != check_read(out->dtype, &rounded))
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
    check_exact(rng, (int)check_between(rng, 0, 2), m, k, n);
}

static void small_products_are_exact(void **state) {
    (void)state;
    check_trials(1000, small_trial);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_products_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
