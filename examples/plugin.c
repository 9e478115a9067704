/* A backend of your own, in C:
 *     cc -O2 -shared -fPIC -Iinclude examples/plugin.c -o mine.so
 *     opmark run cumsum/shape=512x4096/axis=1 -b opmark -b ./mine.so */
#include <opmark/plugin.h>

static om_plugin_result prepare(om_plugin_call *call) {
    const om_tensor *x = &call->inputs[0];
    const bool plain = !om_plugin_get(call, "exclusive")->ints[0] &&
                       !om_plugin_get(call, "reverse")->ints[0] &&
                       !om_plugin_find(call, "strides")->name;
    if (x->dtype != OM_FLOAT32 || om_plugin_get(call, "axis")->ints[0] != x->rank - 1 || !plain)
        return om_plugin_unsupported(call, "only forward sums along dense float32 rows");
    return OM_PLUGIN_OK;
}

static om_plugin_result cumsum(om_plugin_call *call) {
    const om_tensor *x = &call->inputs[0];
    const float *in = x->data;
    float *out = call->outputs[0].data;
    int64_t rows = 1;
    for (int axis = 0; axis < x->rank - 1; axis++)
        rows *= x->shape[axis];
    while (rows-- > 0) {
        double sum = 0;
        for (int64_t k = 0; k < x->shape[x->rank - 1]; k++)
            *out++ = (float)(sum += *in++);
    }
    return OM_PLUGIN_OK;
}

static const om_plugin_op ops[] = {{.name = "cumsum", .prepare = prepare, .run = cumsum}, {0}};
OM_PLUGIN(.ops = ops, .version = "1.0");
