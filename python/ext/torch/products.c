/* Matrix products and attention. */
#include <math.h>
#include <opmark/activation.h>
#include <opmark/attention.h>
#include <opmark/matmul.h>

#include "kernels.h"
#include "strides.h"

static void append_axis(om_tensor *x) {
    x->shape[x->rank] = x->strides[x->rank] = 1;
    x->rank++;
}

static bool broadcasts_to(const om_tensor *x, const om_tensor *out) {
    bool fits = x->rank <= out->rank;
    for (int k = 1; fits && k <= x->rank; k++)
        fits = x->shape[x->rank - k] == 1 || x->shape[x->rank - k] == out->shape[out->rank - k];
    return fits;
}

typedef struct product {
    om_tensor out, a, b, bias;
    bool adds_bias;
} product;

/* Reads [bias,] a, b [, beta, alpha]. `a` has `rank` axes, and `b` one fewer if it is a vector. */
static bool read_product(aten_call *call, product *p, int rank, bool has_bias, bool by_vector) {
    double beta = has_bias, alpha = 1;
    if ((has_bias && !read_tensor(call, MODEL_FLOATS, &p->bias)) ||
        !read_tensor(call, MODEL_FLOATS, &p->a) || !read_tensor(call, MODEL_FLOATS, &p->b) ||
        (has_bias && (!read_double(call, &beta) || !read_double(call, &alpha))))
        return false;
    const om_tensor *a = &p->a, *b = &p->b;
    if (a->rank != rank || b->rank != rank - by_vector || b->dtype != a->dtype || alpha != 1 ||
        (beta != 0 && beta != 1) || b->shape[rank - 2] != a->shape[rank - 1] ||
        (rank == 3 && a->shape[0] != b->shape[0]))
        return false;
    int64_t shape[3] = {a->shape[0], a->shape[1]};
    shape[rank - 1] = b->shape[b->rank - 1];
    lay_out_rows(&p->out, a->dtype, b->rank, shape);
    p->adds_bias = beta == 1;
    return !has_bias || (p->bias.dtype == a->dtype && broadcasts_to(&p->bias, &p->out));
}

static bool accept_product(aten_call *call, product *p) {
    return call_is_wanted(call, !host_multiplies_faster(p->a.dtype)) && add_result(call, &p->out);
}

static om_status run_product(product *p) {
    if (p->b.rank == 1) {
        append_axis(&p->b);
        append_axis(&p->out);
        if (p->adds_bias)
            append_axis(&p->bias);
    }
    return om_matmul(&p->out, &p->a, &p->b, p->adds_bias ? &p->bias : NULL, NULL);
}

static bool multiply(aten_call *call, int rank, bool has_bias, bool by_vector) {
    product p;
    return read_product(call, &p, rank, has_bias, by_vector) && accept_product(call, &p) &&
           RUN_KERNEL(call, run_product(&p));
}

bool aten_mm(aten_call *call) {
    return multiply(call, 2, false, false);
}

bool aten_addmm(aten_call *call) {
    return multiply(call, 2, true, false);
}

bool aten_bmm(aten_call *call) {
    return multiply(call, 3, false, false);
}

bool aten_baddbmm(aten_call *call) {
    return multiply(call, 3, true, false);
}

bool aten_mv(aten_call *call) {
    return multiply(call, 2, false, true);
}

bool aten_addmv(aten_call *call) {
    return multiply(call, 2, true, true);
}

/* Negative numbers become 0. A NaN, whose bits lie above those of minus infinity, stays. */
static void rectify(const om_tensor *x) {
    const int64_t count = om_tensor_elements(x);
    const uint16_t minus_infinity = x->dtype == OM_FLOAT16 ? 0xfc00 : 0xff80;
    float *wide = x->data;
    uint16_t *narrow = x->data;
    if (x->dtype == OM_FLOAT32)
        for (int64_t k = 0; k < count; k++)
            wide[k] = wide[k] < 0 ? 0 : wide[k];
    else
        for (int64_t k = 0; k < count; k++)
            narrow[k] = narrow[k] > 0x8000 && narrow[k] <= minus_infinity ? 0 : narrow[k];
}

static om_status run_activated(product *p, bool gelu) {
    const om_status status = run_product(p);
    if (status == OM_OK && !gelu)
        rectify(&p->out);
    return status == OM_OK && gelu ? om_gelu(&p->out, &p->out, NULL) : status;
}

/* nn.TransformerEncoderLayer calls this in inference. */
bool aten_addmm_activation(aten_call *call) {
    product p;
    bool gelu;
    return read_product(call, &p, 2, true, false) && read_flag(call, &gelu) &&
           accept_product(call, &p) && RUN_KERNEL(call, run_activated(&p, gelu));
}

/* [batch, heads, length, features], with the features side by side as PyTorch's kernel needs. */
static bool read_heads(aten_call *call, om_tensor *x) {
    return read_tensor(call, MODEL_FLOATS, x) && x->rank == 4 &&
           (x->strides[3] == 1 || x->shape[3] == 1);
}

/* PyTorch's backward pass subtracts our log-sum-exp from scores of its own, which are rounded
 * differently. Large scores then make float32 gradients less accurate, and huge ones ruin any.
 * Under torch.func and torch.compile, nothing here shows that a backward pass will follow. A mask
 * can make the log-sum-exp very negative, but it absorbs the scores' rounding as well. */
static bool suits_backward_pass(const aten_call *call, const om_tensor *logsumexp, om_dtype dtype,
                                bool has_mask) {
    const bool strict = dtype == OM_FLOAT32 && host_needs_derivative(call->args, 3);
    const float highest = strict ? 32 : 1024, lowest = has_mask && !strict ? -INFINITY : -highest;
    const float *values = logsumexp->data;
    const int64_t count = call->rehearsal ? 0 : om_tensor_elements(logsumexp);
    int extreme = 0;
    for (int64_t k = 0; k < count; k++)
        extreme |= (values[k] > highest) | (values[k] < lowest);
    return !extreme;
}

bool aten_attention(aten_call *call) {
    om_tensor query, key, value, mask_storage, out, logsumexp;
    const om_tensor *mask;
    om_attention_options options = {0};
    double dropout = 0;
    if (!read_heads(call, &query) || !read_heads(call, &key) || !read_heads(call, &value) ||
        !read_double(call, &dropout) || dropout != 0 || !read_flag(call, &options.causal) ||
        !read_optional_tensor(call, &mask_storage, &mask) || !read_double(call, &options.scale))
        return false;
    if (key.shape[0] != query.shape[0] || !has_shape(&value, 4, key.shape) ||
        (mask && mask->rank != 2 && mask->rank != 4) ||
        !call_is_wanted(call, !host_multiplies_faster(query.dtype)))
        return false;
    options.has_scale = !host_is_absent(&call->args[call->next - 1]);
    lay_out_like(&out, &query);
    lay_out_rows(&logsumexp, OM_FLOAT32, 3, query.shape);
    lay_out_in_order(&logsumexp, (int[]){0, 2, 1});
    return add_result(call, &out) && add_result(call, &logsumexp) &&
           RUN_KERNEL(call, om_scaled_dot_product_attention(&out, &logsumexp, &query, &key, &value,
                                                            mask, &options)) &&
           suits_backward_pass(call, &logsumexp, query.dtype, mask);
}
