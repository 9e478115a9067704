/* A native backend is a C plug-in (opmark/plugin.h) that is built with opmark. This header adds
 * some conveniences. Each file backends/NAME.c ends with BUILT_IN_BACKEND(NAME, ...), and each
 * module with MODULE_BACKEND(...); the build finds them by their files. */
#ifndef BACKENDS_BACKEND_H
#define BACKENDS_BACKEND_H

#include <opmark/plugin.h>

enum { BACKEND_STATE_BYTES = 4096 };

/* The arguments are designated fields of om_plugin, in its order:
 * .ops = ops, .any_device = true, .start = start, .last_method = last_method */
#define MODULE_BACKEND(...) OM_PLUGIN(__VA_ARGS__, .state_bytes = BACKEND_STATE_BYTES)
#define BUILT_IN_BACKEND(name, ...)    \
    const om_plugin name##_backend = { \
        .interface = OM_PLUGIN_INTERFACE, __VA_ARGS__, .state_bytes = BACKEND_STATE_BYTES}

/* The call's state, zeroed at first, as a pointer to the backend's own type. */
#define BACKEND_STATE(call, type) \
    ((void)sizeof(char[sizeof(type) <= BACKEND_STATE_BYTES ? 1 : -1]), (type *)(call)->state)

/* Each takes the arguments of printf. The first two give a result to return. */
#define BACKEND_DECLINE(call, ...) \
    (snprintf((call)->message, sizeof(call)->message, __VA_ARGS__), OM_PLUGIN_UNSUPPORTED)
#define BACKEND_FAIL(call, ...) \
    (snprintf((call)->message, sizeof(call)->message, __VA_ARGS__), OM_PLUGIN_FAILED)
#define BACKEND_METHOD(call, ...) snprintf((call)->method, sizeof(call)->method, __VA_ARGS__)

/* With any but the first, a parameter that the case lacks fails the cell. */
static inline bool backend_has(const om_plugin_call *call, const char *name) {
    return om_plugin_find(call, name)->name != NULL;
}

static inline int64_t backend_int(om_plugin_call *call, const char *name) {
    return om_plugin_get(call, name)->ints[0];
}

static inline bool backend_bool(om_plugin_call *call, const char *name) {
    return backend_int(call, name) != 0;
}

static inline double backend_real(om_plugin_call *call, const char *name) {
    return om_plugin_get(call, name)->reals[0];
}

static inline bool backend_is(om_plugin_call *call, const char *name, const char *choice) {
    return strcmp(om_plugin_get(call, name)->text, choice) == 0;
}

/* What a worker offers a backend that runs on a GPU but is not itself compiled for one. A function
 * that returns text returns null on success, and otherwise what went wrong. */
typedef struct om_plugin_gpu {
    const char *(*allocate)(void **memory, size_t bytes);
    void (*release)(void *memory);
    /* These three only queue their work. The first copies, or fills if `from` is null. */
    const char *(*plain_move)(void *to, const void *from, size_t bytes);
    const char *(*reciprocals)(void *to, const void *from, size_t count, int single);
    const char *(*peak)(const char *dtype, int64_t flops, const char **method); /* see gpu.h */
} om_plugin_gpu;

#endif
