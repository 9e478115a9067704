/* To be deleted with backends/old_backend.h. */
#include <stdlib.h>

#include "backend.h"
#include "base/fault.h"

const json_t *old_backend_params;
static const backend *old;
static backend_call old_call;
static gpu_tools old_gpu;

static om_plugin_result prepare(om_plugin_call *call) {
    old_call = (backend_call){&old->ops[call->op->tag],
                              old_backend_params,
                              .input_count = call->input_count,
                              .output_count = call->output_count,
                              .threads = call->threads,
                              .device = call->device,
                              .seed = call->seed,
                              .state = call->state,
                              .unsupported = true};
    if (call->gpu) {
        old_gpu = (gpu_tools){.allocate = call->gpu->allocate,
                              .release = call->gpu->release,
                              .plain_move = call->gpu->plain_move,
                              .reciprocals = call->gpu->reciprocals};
        old_call.gpu = &old_gpu;
    }
    memcpy(old_call.inputs, call->inputs, (size_t)call->input_count * sizeof(om_tensor));
    memcpy(old_call.outputs, call->outputs, (size_t)call->output_count * sizeof(om_tensor));
    if (old_call.op->prepare && !old_call.op->prepare(&old_call))
        return old_call.unsupported ? BACKEND_DECLINE(call, "%s", old_call.message)
                                    : BACKEND_FAIL(call, "%s", old_call.message);
    BACKEND_METHOD(call, "%.120s", old_call.message);
    return OM_PLUGIN_OK;
}

static om_plugin_result run(om_plugin_call *call) {
    for (int k = 0; k < call->input_count; k++)
        old_call.inputs[k].data = call->inputs[k].data;
    for (int k = 0; k < call->output_count; k++)
        old_call.outputs[k].data = call->outputs[k].data;
    return old_call.op->run(&old_call) ? OM_PLUGIN_OK : BACKEND_FAIL(call, "%s", old_call.message);
}

static void release(om_plugin_call *call) {
    (void)call;
    if (old_call.op->release)
        old_call.op->release(&old_call);
}

static om_plugin_result start(om_plugin_start *given) {
    backend_start its = {given->device, given->threads};
    const bool ok = old->start(&its);
    given->threads = its.threads;
    memcpy(given->text, its.text, sizeof its.text);
    return ok ? OM_PLUGIN_OK : OM_PLUGIN_FAILED;
}

const om_plugin *either_backend(const void *found) {
    static om_plugin plugin;
    if (!found || ((const om_plugin *)found)->interface == OM_PLUGIN_INTERFACE)
        return found;
    old = found;
    om_plugin_op *ops = zeroed(256, sizeof *ops);
    for (int k = 0; old->ops[k].name; k++)
        ops[k] = (om_plugin_op){old->ops[k].name, run, prepare, release, k};
    plugin = (om_plugin){OM_PLUGIN_INTERFACE,
                         ops,
                         NULL,
                         old->devices == GPU_ONLY ? OM_DEVICE_CUDA : OM_DEVICE_CPU,
                         old->devices == CPU_OR_GPU,
                         start,
                         NULL,
                         BACKEND_STATE_BYTES};
    return &plugin;
}
