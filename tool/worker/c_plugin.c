#include "worker/c_plugin.h"

#include <dlfcn.h>
#include <opmark/plugin.h>
#include <stdlib.h>

static const om_plugin *plugin;

typedef struct plugin_state {
    om_plugin_call call;
    om_plugin_param *params;
} plugin_state;

static om_plugin_param convert_param(const char *name, const json_t *value) {
    om_plugin_param param = {name, json_is_string(value) ? json_string_value(value) : "",
                             json_is_array(value) ? (int)json_array_size(value)
                                                  : !json_is_string(value)};
    for (int k = 0; k < param.count; k++) {
        const json_t *entry = json_is_array(value) ? json_array_get(value, (size_t)k) : value;
        const double real = param.reals[k] = json_is_true(entry) ? 1 : json_number_value(entry);
        param.ints[k] = json_is_integer(entry)            ? json_integer_value(entry)
                        : real > -0x1p63 && real < 0x1p63 ? (int64_t)real
                                                          : 0;
    }
    return param;
}

static bool succeeded(backend_call *call, om_plugin_result result) {
    if (result == OM_PLUGIN_OK)
        return true;
    const char *message = BACKEND_STATE(call, plugin_state)->call.message;
    call->unsupported = result == OM_PLUGIN_UNSUPPORTED;
    return BACKEND_REFUSE(call, "%.500s", *message ? message : "the plug-in gave no reason");
}

static bool prepare(backend_call *call) {
    plugin_state *state = BACKEND_STATE(call, plugin_state);
    om_plugin_param *next = state->params =
        zeroed(json_object_size(call->params) + 1, sizeof *next);
    const char *name;
    const json_t *value;
    json_object_foreach ((json_t *)call->params, name, value)
        *next++ = convert_param(name, value);
    state->call = (om_plugin_call){call->inputs,       call->outputs, call->input_count,
                                   call->output_count, state->params, call->threads};
    const om_plugin_op *op = &plugin->ops[call->op->variant];
    return !op->prepare || succeeded(call, op->prepare(&state->call));
}

static bool run(backend_call *call) {
    plugin_state *state = BACKEND_STATE(call, plugin_state);
    return succeeded(call, plugin->ops[call->op->variant].run(&state->call));
}

static void release(backend_call *call) {
    plugin_state *state = BACKEND_STATE(call, plugin_state);
    if (plugin->ops[call->op->variant].release)
        plugin->ops[call->op->variant].release(&state->call);
    free(state->params);
}

static bool start(backend_start *start) {
    start->threads = 0;
    snprintf(start->text, sizeof start->text, "%s", plugin->version ? plugin->version : "");
    return true;
}

static bool check_plugin(const char *path, fault *why) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return REFUSE(why, "%s", dlerror());
    if (!(plugin = dlsym(library, "opmark_plugin")))
        return REFUSE(why, "%s is no plug-in: it lacks OM_PLUGIN(...), from <opmark/plugin.h>",
                      path);
    if (plugin->interface < 1 || plugin->interface > OM_PLUGIN_INTERFACE)
        return REFUSE(why,
                      "%s has interface version %d, but this opmark knows up to %d; compile it "
                      "against this opmark's <opmark/plugin.h>",
                      path, plugin->interface, OM_PLUGIN_INTERFACE);
    for (const om_plugin_op *op = plugin->ops; op && op->name; op++)
        if (!op->run)
            return REFUSE(why, "%s has no `run` for %s", path, op->name);
    return plugin->ops || REFUSE(why, "%s has no `ops`", path);
}

const backend *c_plugin_open(const char *path, fault *why) {
    static backend hosted = {start};
    if (!check_plugin(path, why))
        return NULL;
    int count = 0;
    while (plugin->ops[count].name)
        count++;
    backend_op *ops = zeroed((size_t)count + 1, sizeof *ops);
    for (int k = 0; k < count; k++)
        ops[k] = (backend_op){plugin->ops[k].name, prepare, run, release, k};
    hosted.ops = ops;
    hosted.devices = plugin->device == OM_DEVICE_CUDA ? GPU_ONLY : CPU_ONLY;
    return &hosted;
}
