#include "opmark_aten/aten.h"

#include <float.h>
#include <opmark/opmark.h>

/* The module may be given a libopmark from before these families existed. */
#ifdef AS_MODULE
#pragma weak om_matmul
#pragma weak om_scaled_dot_product_attention
#pragma weak om_softmax
#pragma weak om_log_softmax
#pragma weak om_layer_norm
#pragma weak om_rms_norm
#pragma weak om_gelu
#pragma weak om_gelu_tanh
#pragma weak om_silu
#pragma weak om_tanh
#pragma weak om_sigmoid
#pragma weak om_max_pool2d
#endif

enum { MOST_INPUTS = 4, MOST_OUTPUTS = 3 };

/* A tensor of the case, in the shape that the library takes. */
typedef struct view {
    const om_tensor *of;
    om_tensor as;
} view;

/* Tensors are in the order of the library's arguments, and null where they are absent. */
typedef struct aten_state {
    const om_tensor *in[MOST_INPUTS], *out[MOST_OUTPUTS];
    view a, b, bias, product;
    int axis;
    double eps;
    bool approximates;
    om_norm_options norm;
    om_attention_options attention;
    om_pool2d_options pool;
} aten_state;

/* Null if the schema has no such tensor, or the case leaves it out. */
static const om_tensor *tensor_or_null(const om_plugin_call *call, const char *name) {
    for (const om_plugin_argument *each = call->arguments; each->name; each++)
        if (strcmp(each->name, name) == 0)
            return each->count > 0 && each->tensors->data ? each->tensors : NULL;
    return NULL;
}

static double real_or(const om_plugin_call *call, const char *name, double otherwise) {
    const om_plugin_param *param = om_plugin_find(call, name);
    return param->count > 0 ? param->reals[0] : otherwise;
}

/* A new axis of length 1 goes before the last `later` axes. */
static void add_axis(om_tensor *tensor, int later) {
    const int at = tensor->rank++ - later;
    memmove(&tensor->shape[at + 1], &tensor->shape[at], (size_t)later * sizeof(int64_t));
    memmove(&tensor->strides[at + 1], &tensor->strides[at], (size_t)later * sizeof(int64_t));
    tensor->shape[at] = 1, tensor->strides[at] = 0;
}

static view view_of(const om_tensor *tensor) {
    return (view){tensor, tensor ? *tensor : (om_tensor){0}};
}

static const om_tensor *current(view *self) {
    if (!self->of)
        return NULL;
    self->as.data = self->of->data;
    return &self->as;
}

static om_plugin_result prepare_product(om_plugin_call *call, aten_state *state) {
    const bool is_linear = strcmp(call->op->name, "aten.linear") == 0;
    const bool adds = backend_has(call, "beta");
    const double beta = real_or(call, "beta", 1);
    if (real_or(call, "alpha", 1) != 1 || (beta != 0 && beta != 1))
        return BACKEND_DECLINE(call, "its products have no alpha or beta");
    state->a = view_of(&call->inputs[adds]);
    state->b = view_of(&call->inputs[adds + 1]);
    state->bias = view_of(adds && beta == 1 ? &call->inputs[0] : tensor_or_null(call, "bias"));
    state->product = view_of(state->out[0]);
    om_tensor *a = &state->a.as, *b = &state->b.as, *out = &state->product.as;
    if (out->rank + 2 > OM_MAX_RANK)
        return BACKEND_DECLINE(call, "the product has too many axes");
    if (b->rank == 1) {
        add_axis(b, 0), add_axis(out, 0), add_axis(&state->bias.as, 0);
    } else if (is_linear) {
        const om_tensor *weight = &call->inputs[1];
        for (int k = 0; k < 2; k++)
            b->shape[k] = weight->shape[1 - k], b->strides[k] = weight->strides[1 - k];
    }
    if (a->rank == 1)
        add_axis(a, 1), add_axis(out, 1);
    return OM_PLUGIN_OK;
}

static om_plugin_result prepare_attention(om_plugin_call *call, aten_state *state) {
    if (backend_real(call, "dropout_p") != 0)
        return BACKEND_DECLINE(call, "its attention has no dropout");
    for (int k = 0; k < 3; k++)
        state->in[k] = &call->inputs[k];
    state->in[3] = tensor_or_null(call, "attn_mask");
    state->attention = (om_attention_options){.causal = backend_bool(call, "is_causal"),
                                              .has_scale = om_plugin_get(call, "scale")->count > 0,
                                              .scale = backend_real(call, "scale")};
    return OM_PLUGIN_OK;
}

/* Without an eps, PyTorch's RMS norm takes that of the type in which it computes. */
static void prepare_norm(om_plugin_call *call, aten_state *state) {
    state->in[1] = tensor_or_null(call, "weight");
    state->in[2] = tensor_or_null(call, "bias");
    state->norm.axis_count = om_plugin_get(call, "normalized_shape")->count;
    state->eps = real_or(call, "eps", FLT_EPSILON);
}

/* One number stands for both of the pair, and an empty list leaves it zero. */
static void read_pair(om_plugin_call *call, const char *name, int64_t *pair) {
    const om_plugin_param *param = om_plugin_get(call, name);
    if (param->count > 0)
        pair[0] = param->ints[0], pair[1] = param->ints[param->count - 1];
}

static void prepare_pool(om_plugin_call *call, om_pool2d_options *pool) {
    read_pair(call, "kernel_size", pool->kernel_size);
    read_pair(call, "stride", pool->stride);
    read_pair(call, "padding", pool->padding);
    read_pair(call, "dilation", pool->dilation);
    pool->ceil_mode = backend_bool(call, "ceil_mode");
}

/* An `out` overload updates its last inputs, and an operator such as silu_ its first. */
static void find_outputs(const om_plugin_call *call, aten_state *state) {
    const int wanted = om_plugin_find(call, "for_backward")->ints[0] ? MOST_OUTPUTS : 1;
    int found = 0;
    for (const om_plugin_argument *each = call->arguments; each->name; each++)
        if (each->role == OM_PLUGIN_UPDATED ? found < MOST_OUTPUTS
                                            : each->role == OM_PLUGIN_OUTPUT && found < wanted)
            state->out[found++] = each->tensors;
}

om_plugin_result aten_prepare(om_plugin_call *call) {
    aten_state *state = BACKEND_STATE(call, aten_state);
#ifdef AS_MODULE
    if (!om_matmul)
        return BACKEND_DECLINE(call, "this libopmark has none of ATen's operators");
#endif
    if (call->gpu)
        return BACKEND_DECLINE(call, "it has %s only on the CPU", call->op->name);
    find_outputs(call, state);
    state->in[0] = &call->inputs[0];
    switch (call->op->tag) {
    case ATEN_MATMUL:
        return prepare_product(call, state);
    case ATEN_ATTENTION:
        return prepare_attention(call, state);
    case ATEN_SOFTMAX:
    case ATEN_LOG_SOFTMAX:
        state->axis = (int)backend_int(call, "dim");
        break;
    case ATEN_LAYER_NORM:
    case ATEN_RMS_NORM:
        prepare_norm(call, state);
        break;
    case ATEN_GELU:
        state->approximates = backend_is(call, "approximate", "tanh");
        break;
    case ATEN_MAX_POOL:
        prepare_pool(call, &state->pool);
        break;
    default:
        break;
    }
    return OM_PLUGIN_OK;
}

static om_status call_library(int function, aten_state *state) {
    const om_tensor *const *in = state->in, *const *out = state->out;
    switch (function) {
    case ATEN_MATMUL:
        return om_matmul(current(&state->product), current(&state->a), current(&state->b),
                         current(&state->bias), NULL);
    case ATEN_ATTENTION:
        return om_scaled_dot_product_attention(out[0], out[1], in[0], in[1], in[2], in[3],
                                               &state->attention);
    case ATEN_SOFTMAX:
        return om_softmax(out[0], in[0], state->axis, NULL);
    case ATEN_LOG_SOFTMAX:
        return om_log_softmax(out[0], in[0], state->axis, NULL);
    case ATEN_LAYER_NORM:
        return om_layer_norm(out[0], out[1], out[2], in[0], in[1], in[2], state->eps, &state->norm);
    case ATEN_RMS_NORM:
        return om_rms_norm(out[0], NULL, in[0], in[1], state->eps, &state->norm);
    case ATEN_GELU:
        return (state->approximates ? om_gelu_tanh : om_gelu)(out[0], in[0], NULL);
    case ATEN_SILU:
        return om_silu(out[0], in[0], NULL);
    case ATEN_TANH:
        return om_tanh(out[0], in[0], NULL);
    case ATEN_SIGMOID:
        return om_sigmoid(out[0], in[0], NULL);
    default:
        return om_max_pool2d(out[0], out[1], in[0], &state->pool);
    }
}

/* PyTorch takes more dtypes than the library, and broadcasts more. */
om_plugin_result aten_run(om_plugin_call *call) {
    const om_status status = call_library(call->op->tag, BACKEND_STATE(call, aten_state));
    if (status == OM_OK)
        return OM_PLUGIN_OK;
    return status == OM_ERROR_DTYPE || status == OM_ERROR_SHAPE
               ? BACKEND_DECLINE(call, "%s", om_last_error())
               : BACKEND_FAIL(call, "%s", om_last_error());
}
