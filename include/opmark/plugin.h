/* The interface of a C plug-in: a shared object that `opmark run -b ./mine.so` verifies and times.
 * It needs these headers and no library:
 *
 *     static om_plugin_result transpose(om_plugin_call *call) { ...; return OM_PLUGIN_OK; }
 *     static const om_plugin_op ops[] = {{.name = "transpose", .run = transpose}, {0}};
 *     OM_PLUGIN(.ops = ops);
 *
 * A later opmark loads plug-ins of every earlier interface. */
#ifndef OPMARK_PLUGIN_H
#define OPMARK_PLUGIN_H

#include <opmark/core.h>
#include <stdio.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OM_PLUGIN_INTERFACE 1

/* A parameter of the case. A number, a list of numbers or a bool is in both arrays. */
typedef struct om_plugin_param {
    const char *name;
    const char *text; /* a choice, such as a dtype; else "" */
    int count;
    int64_t ints[OM_MAX_RANK];
    double reals[OM_MAX_RANK];
} om_plugin_param;

/* Inputs may have any strides, and must stay intact. Outputs are dense and row-major. The tensors'
 * values and addresses change from call to call; their shapes do not. */
typedef struct om_plugin_call {
    const om_tensor *inputs, *outputs;
    int input_count, output_count;
    const om_plugin_param *params; /* ends with one that has no name */
    int threads;                   /* that it may use */
    void *state;                   /* the plug-in's own; null at first */
    char message[512];             /* why a function did not return OM_PLUGIN_OK */
} om_plugin_call;

typedef enum om_plugin_result {
    OM_PLUGIN_OK,
    OM_PLUGIN_UNSUPPORTED, /* the operator, but not this case */
    OM_PLUGIN_FAILED,
} om_plugin_result;

typedef struct om_plugin_op {
    const char *name;
    /* Timed. Its work is done when it returns or, on a GPU, queued on the default stream. */
    om_plugin_result (*run)(om_plugin_call *call);
    /* Both are untimed, and may be null. `release` follows `prepare` even where that failed. */
    om_plugin_result (*prepare)(om_plugin_call *call);
    void (*release)(om_plugin_call *call);
} om_plugin_op;

typedef struct om_plugin {
    int interface;           /* set by OM_PLUGIN */
    const om_plugin_op *ops; /* ends with one that has no name */
    const char *version;     /* shown in the table; may be null */
    om_device_kind device;   /* that its tensors are on */
} om_plugin;

extern OM_API const om_plugin opmark_plugin;
#define OM_PLUGIN(...) \
    const om_plugin opmark_plugin = {.interface = OM_PLUGIN_INTERFACE, __VA_ARGS__}

/* One that the case lacks has no name and the count 0. */
static inline const om_plugin_param *om_plugin_find(const om_plugin_call *call, const char *name) {
    const om_plugin_param *param = call->params;
    while (param->name && strcmp(param->name, name) != 0)
        param++;
    return param;
}

static inline om_plugin_result om_plugin_unsupported(om_plugin_call *call, const char *why) {
    snprintf(call->message, sizeof call->message, "%s", why);
    return OM_PLUGIN_UNSUPPORTED;
}

#ifdef __cplusplus
}
#endif
#endif
