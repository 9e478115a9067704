/* A C plug-in for the operator of examples/adamw.py. It finds its tensors by name:
 *     cc -O3 -fno-math-errno -shared -fPIC -Iinclude examples/adamw.c -o fused.so -lm
 *     opmark run examples/adamw.py -b examples/adamw.py:in_blocks -b ./fused.so */
#include <math.h>
#include <opmark/plugin.h>

static double real(om_plugin_call *call, const char *name) {
    return om_plugin_get(call, name)->reals[0];
}

static om_plugin_result adamw(om_plugin_call *call) {
    const om_tensor *first = om_plugin_tensor(call, "param");
    if (first->dtype != OM_FLOAT32)
        return om_plugin_unsupported(call, "only float32");
    float *restrict param = first->data;
    const float *restrict grad = om_plugin_tensor(call, "grad")->data;
    float *restrict mean = om_plugin_tensor(call, "mean")->data;
    float *restrict square = om_plugin_tensor(call, "square")->data;

    const double beta1 = real(call, "beta1"), beta2 = real(call, "beta2");
    const double lr = real(call, "lr"), step = real(call, "step");
    const float keep1 = (float)beta1, add1 = (float)(1 - beta1);
    const float keep2 = (float)beta2, add2 = (float)(1 - beta2);
    const float shrink = (float)(1 - lr * real(call, "decay")), eps = (float)real(call, "eps");
    const float rate = (float)(lr / (1 - pow(beta1, step)));
    const float unbias = (float)(1 / sqrt(1 - pow(beta2, step)));
    int64_t count = 1;
    for (int axis = 0; axis < first->rank; axis++)
        count *= first->shape[axis];
    for (int64_t k = 0; k < count; k++) {
        mean[k] = keep1 * mean[k] + add1 * grad[k];
        square[k] = keep2 * square[k] + add2 * grad[k] * grad[k];
        param[k] = shrink * param[k] - rate * mean[k] / (sqrtf(square[k]) * unbias + eps);
    }
    return OM_PLUGIN_OK;
}

static const om_plugin_op ops[] = {{.name = "adamw", .run = adamw}, {0}};
OM_PLUGIN(.ops = ops);
