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

#define OM_PLUGIN_INTERFACE 2

/* A parameter of the case. A number, a list of numbers or a bool is in both arrays, which always
 * have a first entry. An argument of a PyTorch operator that is None has the count 0. */
typedef struct om_plugin_param {
    const char *name;
    const char *text; /* a choice, such as a dtype; else "" */
    int count;
    const int64_t *ints;
    const double *reals;
} om_plugin_param;

typedef enum om_plugin_role {
    OM_PLUGIN_INPUT,   /* must stay intact */
    OM_PLUGIN_OUTPUT,  /* must be written */
    OM_PLUGIN_UPDATED, /* is among the inputs, and must be updated in place */
} om_plugin_role;

/* A tensor, or a list of tensors, by its name. */
typedef struct om_plugin_argument {
    const char *name;
    om_plugin_role role;
    const om_tensor *tensors; /* points into the call's inputs or outputs */
    int count;                /* a list's length; otherwise 1 */
    bool is_list;
} om_plugin_argument;

/* One case. Each tensor has its own dtype and strides, and one that is absent has null `data`. The
 * tensors' values and addresses change from call to call; their shapes and strides do not. */
typedef struct om_plugin_call {
    const om_tensor *inputs, *outputs; /* in the operator's order, with lists spelled out */
    int input_count, output_count;
    const om_plugin_param *params; /* ends with one that has no name */
    int threads;                   /* that it may use */
    void *state;                   /* the plug-in's own; see `state_bytes` */
    char message[512];             /* why a function did not return OM_PLUGIN_OK */

    /* Since interface 2: */
    const om_plugin_argument *arguments; /* ends with one that has no name */
    const struct om_plugin_op *op;
    om_device device;
    uint64_t seed;    /* for an operator that draws random numbers */
    char method[128]; /* `prepare` may name here the method that it chose; results show it */
    char unknown[64]; /* a name that was asked for and that the case lacks; it fails the cell */
    const struct om_plugin_gpu *gpu; /* for opmark's own backends; null on the CPU */
} om_plugin_call;

typedef enum om_plugin_result {
    OM_PLUGIN_OK,
    OM_PLUGIN_UNSUPPORTED, /* it has the operator, but not for this case */
    OM_PLUGIN_FAILED,
} om_plugin_result;

typedef struct om_plugin_op {
    const char *name; /* such as "cumsum", "aten.gelu", or one overload as in "aten.add.Tensor" */
    /* Timed. Its work is done when it returns or, on a GPU, queued on the default stream. */
    om_plugin_result (*run)(om_plugin_call *call);
    /* Both are untimed, and may be null. `release` follows `prepare` even where that failed. */
    om_plugin_result (*prepare)(om_plugin_call *call);
    void (*release)(om_plugin_call *call);
    int tag; /* the plug-in's own, to tell apart operators that share their functions */
} om_plugin_op;

typedef struct om_plugin_start {
    om_device device;
    int threads;      /* asked for; `start` changes it if another count is in force */
    double timeout_s; /* the user's --timeout on one call, or 0 */
    char text[256];   /* for `start` to write: its version, or why it failed */
} om_plugin_start;

typedef struct om_plugin {
    int interface;           /* set by OM_PLUGIN */
    const om_plugin_op *ops; /* ends with one that has no name */
    const char *version;     /* shown in the table; may be null */
    om_device_kind device;   /* that its tensors are on */

    /* Since interface 2: */
    bool any_device;                                   /* it runs on the CPU and on a GPU */
    om_plugin_result (*start)(om_plugin_start *start); /* called once; may be null */
    /* Untimed, after a run of calls. Names the method that the last one chose, or returns null. It
     * may be null itself. */
    const char *(*last_method)(om_plugin_call *call);
    size_t state_bytes; /* a call's `state` starts as so many zeroed bytes; with 0, as null */
} om_plugin;

extern OM_API const om_plugin opmark_plugin;
#define OM_PLUGIN(...) \
    const om_plugin opmark_plugin = {.interface = OM_PLUGIN_INTERFACE, __VA_ARGS__}

/* For a parameter that the case may lack. The result then has no name, the count 0 and zeros. */
static inline const om_plugin_param *om_plugin_find(const om_plugin_call *call, const char *name) {
    const om_plugin_param *param = call->params;
    while (param->name && strcmp(param->name, name) != 0)
        param++;
    return param;
}

/* For a parameter that the case must have. If it does not, the cell fails with that name. */
static inline const om_plugin_param *om_plugin_get(om_plugin_call *call, const char *name) {
    const om_plugin_param *param = om_plugin_find(call, name);
    if (!param->name)
        snprintf(call->unknown, sizeof call->unknown, "%s", name);
    return param;
}

/* A tensor or a list. If the case has no such name, the count is 0 and the cell fails. */
static inline const om_plugin_argument *om_plugin_tensors(om_plugin_call *call, const char *name) {
    const om_plugin_argument *argument = call->arguments;
    while (argument->name && strcmp(argument->name, name) != 0)
        argument++;
    if (!argument->name)
        snprintf(call->unknown, sizeof call->unknown, "%s", name);
    return argument;
}

/* A single tensor, or null if it is absent. The pointer stays valid until `release`. */
static inline const om_tensor *om_plugin_tensor(om_plugin_call *call, const char *name) {
    const om_plugin_argument *argument = om_plugin_tensors(call, name);
    return argument->count > 0 && argument->tensors->data ? argument->tensors : NULL;
}

static inline om_plugin_result om_plugin_unsupported(om_plugin_call *call, const char *why) {
    snprintf(call->message, sizeof call->message, "%s", why);
    return OM_PLUGIN_UNSUPPORTED;
}

#ifdef __cplusplus
}
#endif
#endif
