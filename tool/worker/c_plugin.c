#include "worker/c_plugin.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "model/elements.h"

/* Interface 1 had these two structs. Its om_plugin and om_plugin_call are the first fields of
 * today's. */
typedef struct param_1 {
    const char *name, *text;
    int count;
    int64_t ints[OM_MAX_RANK];
    double reals[OM_MAX_RANK];
} param_1;

typedef struct op_1 {
    const char *name;
    om_plugin_result (*run)(om_plugin_call *call);
    om_plugin_result (*prepare)(om_plugin_call *call);
    void (*release)(om_plugin_call *call);
} op_1;

static const op_1 *ops_1;
static param_1 *params_1; /* null unless the plug-in has been given the loaded case */

/* What the case has that a plug-in of interface 1 was promised never to see, if anything. */
static const char *beyond_interface_1(const om_plugin_call *call) {
    for (const om_plugin_argument *argument = call->arguments; argument->name; argument++)
        if (argument->role == OM_PLUGIN_UPDATED)
            return "a tensor that is updated in place";
    for (int k = 0; k < call->input_count; k++)
        if (!call->inputs[k].data)
            return "an absent tensor";
    for (int k = 0; k < call->output_count; k++)
        if (!call->outputs[k].data || !is_row_major(&call->outputs[k]))
            return call->outputs[k].data ? "an output with strides" : "an absent tensor";
    for (const om_plugin_param *param = call->params; param->name; param++)
        if (param->count > OM_MAX_RANK)
            return "a list of more than 32 numbers";
    return NULL;
}

static om_plugin_result prepare_1(om_plugin_call *call) {
    const char *feature = beyond_interface_1(call);
    if (feature) {
        snprintf(call->message, sizeof call->message,
                 "%s needs a plug-in that is compiled against interface 2", feature);
        return OM_PLUGIN_UNSUPPORTED;
    }
    size_t count = 0;
    while (call->params[count].name)
        count++;
    params_1 = zeroed(count + 1, sizeof *params_1);
    for (size_t k = 0; k < count; k++) {
        const om_plugin_param *param = &call->params[k];
        params_1[k] = (param_1){param->name, param->text, param->count};
        memcpy(params_1[k].ints, param->ints, (size_t)param->count * sizeof *param->ints);
        memcpy(params_1[k].reals, param->reals, (size_t)param->count * sizeof *param->reals);
    }
    call->params = (const om_plugin_param *)params_1;
    const op_1 *op = &ops_1[call->op->tag];
    return op->prepare ? op->prepare(call) : OM_PLUGIN_OK;
}

static void release_1(om_plugin_call *call) {
    const op_1 *op = &ops_1[call->op->tag];
    if (params_1 && op->release)
        op->release(call);
    free(params_1);
    params_1 = NULL;
}

static const om_plugin *from_interface_1(const om_plugin *old) {
    static om_plugin plugin;
    ops_1 = (const op_1 *)old->ops;
    int count = 0;
    while (ops_1[count].name)
        count++;
    om_plugin_op *ops = zeroed((size_t)count + 1, sizeof *ops);
    for (int k = 0; k < count; k++)
        ops[k] = (om_plugin_op){ops_1[k].name, ops_1[k].run, prepare_1, release_1, k};
    plugin = (om_plugin){OM_PLUGIN_INTERFACE, ops, old->version, old->device};
    return &plugin;
}

static bool load(const char *path, const om_plugin **loaded, fault *why) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return REFUSE(why, "%s", dlerror());
    const om_plugin *plugin = dlsym(library, "opmark_plugin");
    if (!plugin)
        return REFUSE(why, "%s is no plug-in: it lacks OM_PLUGIN(...), from <opmark/plugin.h>",
                      path);
    if (plugin->interface < 1 || plugin->interface > OM_PLUGIN_INTERFACE)
        return REFUSE(why,
                      "%s has interface version %d, but this opmark knows up to %d; compile it "
                      "against this opmark's <opmark/plugin.h>",
                      path, plugin->interface, OM_PLUGIN_INTERFACE);
    if (!plugin->ops)
        return REFUSE(why, "%s has no `ops`", path);
    *loaded = plugin->interface == 1 ? from_interface_1(plugin) : plugin;
    for (const om_plugin_op *op = (*loaded)->ops; op->name; op++)
        if (!op->run)
            return REFUSE(why, "%s has no `run` for %s", path, op->name);
    return true;
}

const om_plugin *c_plugin_open(const char *path, fault *why) {
    const om_plugin *plugin = NULL;
    return load(path, &plugin, why) ? plugin : NULL;
}
