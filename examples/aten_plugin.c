/* One of PyTorch's operators, in C:
 *     cc -O2 -shared -fPIC -Iinclude examples/aten_plugin.c -o gelu.so -lm
 *     opmark run aten.gelu/self=512x3072 -b torch -b ./gelu.so */
#include <math.h>
#include <opmark/plugin.h>

/* The output is dense, though its axes may be in any order. */
static om_plugin_result prepare(om_plugin_call *call) {
    const om_tensor *x = om_plugin_tensor(call, "self"), *out = om_plugin_tensor(call, "out");
    const size_t stride_bytes = (size_t)x->rank * sizeof *x->strides;
    if (x->dtype != OM_FLOAT32 || memcmp(x->strides, out->strides, stride_bytes) != 0)
        return om_plugin_unsupported(call, "only dense float32 tensors");
    if (strcmp(om_plugin_get(call, "approximate")->text, "none") != 0)
        return om_plugin_unsupported(call, "only the exact form");
    return OM_PLUGIN_OK;
}

static om_plugin_result gelu(om_plugin_call *call) {
    const om_tensor *x = &call->inputs[0];
    const float *in = x->data;
    float *out = call->outputs[0].data;
    int64_t count = 1;
    for (int axis = 0; axis < x->rank; axis++)
        count *= x->shape[axis];
    for (int64_t k = 0; k < count; k++)
        out[k] = 0.5F * in[k] * (1 + erff(in[k] * 0.70710678F));
    return OM_PLUGIN_OK;
}

static const om_plugin_op ops[] = {{.name = "aten.gelu", .prepare = prepare, .run = gelu}, {0}};
OM_PLUGIN(.ops = ops);
