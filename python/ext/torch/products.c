/* Matrix products and attention. */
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

/* [beta * bias + alpha *] a b, where `a` has `rank` axes, and `b` has one fewer if it is a vector.
 */
static bool multiply(aten_call *call, int rank, bool has_bias, bool by_vector) {
    om_tensor bias, a, b, out;
    double beta = has_bias, alpha = 1;
    if ((has_bias && !read_floats(call, &bias)) || !read_floats(call, &a) || a.rank != rank ||
        !read_floats(call, &b) || b.rank != rank - by_vector || b.dtype != a.dtype ||
        (has_bias && (!read_double(call, &beta) || !read_double(call, &alpha))))
        return false;
    const int64_t depth = a.shape[rank - 1];
    if (alpha != 1 || (beta != 0 && beta != 1) || b.shape[rank - 2] != depth ||
        (rank == 3 && a.shape[0] != b.shape[0]))
        return false;
    int64_t shape[3] = {a.shape[0], a.shape[1]};
    shape[rank - 1] = by_vector ? 1 : b.shape[rank - 1];
    lay_out_rows(&out, a.dtype, b.rank, shape);
    if ((has_bias && (bias.dtype != a.dtype || !broadcasts_to(&bias, &out))) ||
        !call_is_wanted(call, !host_multiplies_faster(a.dtype)) || !add_result(call, &out))
        return false;
    if (by_vector) {
        append_axis(&b);
        append_axis(&out);
        if (has_bias)
            append_axis(&bias);
    }
    return RUN_KERNEL(call, om_matmul(&out, &a, &b, beta == 1 ? &bias : NULL, NULL));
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

/* [batch, heads, length, features], with the features side by side as PyTorch's kernel needs. */
static bool read_heads(aten_call *call, om_tensor *x) {
    return read_floats(call, x) && x->rank == 4 && (x->strides[3] == 1 || x->shape[3] == 1);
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
        (mask && (mask->dtype == OM_BOOL || (mask->rank != 2 && mask->rank != 4))) ||
        !call_is_wanted(call, !host_multiplies_faster(query.dtype)))
        return false;
    options.has_scale = !host_is_absent(&call->args[call->next - 1]);
    lay_out_like(&out, &query);
    lay_out_rows(&logsumexp, OM_FLOAT32, 3, query.shape);
    lay_out_in_order(&logsumexp, (int[]){0, 2, 1});
    return add_result(call, &out) && add_result(call, &logsumexp) &&
           RUN_KERNEL(call, om_scaled_dot_product_attention(&out, &logsumexp, &query, &key, &value,
                                                            mask, &options));
}
