/* The ATen operators of the backend `opmark`. Their arguments have the names of the schemas. */
#ifndef BACKENDS_OPMARK_ATEN_H
#define BACKENDS_OPMARK_ATEN_H

#include "backend.h"

/* An operator's `tag`: the function of the library that it needs. */
enum {
    ATEN_MATMUL,
    ATEN_ATTENTION,
    ATEN_SOFTMAX,
    ATEN_LOG_SOFTMAX,
    ATEN_LAYER_NORM,
    ATEN_RMS_NORM,
    ATEN_GELU,
    ATEN_SILU,
    ATEN_TANH,
    ATEN_SIGMOID,
    ATEN_MAX_POOL,
};

om_plugin_result aten_prepare(om_plugin_call *call);
om_plugin_result aten_run(om_plugin_call *call);

#define ATEN_OP(name, function) \
    { "aten." name, aten_run, aten_prepare, .tag = ATEN_##function }

/* Rows for a table of om_plugin_op. */
#define ATEN_OPS                                                                           \
    ATEN_OP("mm", MATMUL), ATEN_OP("bmm", MATMUL), ATEN_OP("mv", MATMUL),                  \
        ATEN_OP("matmul", MATMUL), ATEN_OP("addmm", MATMUL), ATEN_OP("baddbmm", MATMUL),   \
        ATEN_OP("addmv", MATMUL), ATEN_OP("linear", MATMUL),                               \
        ATEN_OP("scaled_dot_product_attention", ATTENTION),                                \
        ATEN_OP("_scaled_dot_product_flash_attention_for_cpu", ATTENTION),                 \
        ATEN_OP("softmax", SOFTMAX), ATEN_OP("_softmax", SOFTMAX),                         \
        ATEN_OP("log_softmax", LOG_SOFTMAX), ATEN_OP("_log_softmax", LOG_SOFTMAX),         \
        ATEN_OP("layer_norm", LAYER_NORM), ATEN_OP("native_layer_norm", LAYER_NORM),       \
        ATEN_OP("rms_norm", RMS_NORM), ATEN_OP("gelu", GELU), ATEN_OP("gelu_", GELU),      \
        ATEN_OP("silu", SILU), ATEN_OP("silu_", SILU), ATEN_OP("tanh", TANH),              \
        ATEN_OP("tanh_", TANH), ATEN_OP("sigmoid", SIGMOID), ATEN_OP("sigmoid_", SIGMOID), \
        ATEN_OP("max_pool2d", MAX_POOL), ATEN_OP("max_pool2d_with_indices", MAX_POOL)

#endif
