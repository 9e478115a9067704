/* To be deleted, once every native backend has moved to the interface of backend.h. */
#ifndef BACKEND_H
#define BACKEND_H

#include <jansson.h>
#include <opmark/core.h>
#include <stdio.h>

#include "gpu/gpu.h"

enum { BACKEND_MAX_TENSORS = 4 };

typedef struct backend_op backend_op;

/* One case, loaded in a worker. The tensors' values and addresses change between calls. */
typedef struct backend_call {
    const backend_op *op;
    const json_t *params; /* all of them, defaults included */
    om_tensor inputs[BACKEND_MAX_TENSORS], outputs[BACKEND_MAX_TENSORS];
    int input_count, output_count;
    int threads;
    om_device device;
    const gpu_tools *gpu; /* null on the CPU */
    uint64_t seed;
    bool unsupported; /* what a false return means, rather than a failure; set during `prepare` */
    void *state;
    char message[512]; /* why a function returned false; after `prepare`, the method it chose */
} backend_call;

struct backend_op {
    const char *name;
    /* Untimed, and may be null. False means that the backend does not support the case. */
    bool (*prepare)(backend_call *call);
    bool (*run)(backend_call *call);
    /* May be null. Follows `prepare` even where that failed. */
    void (*release)(backend_call *call);
    int variant; /* tells apart operators that share their functions */
};

typedef struct backend_start {
    om_device device;
    int threads;    /* asked for; the backend changes it if another count is in force */
    char text[256]; /* the backend's version, or why it cannot start */
} backend_start;

typedef enum backend_devices { CPU_ONLY, GPU_ONLY, CPU_OR_GPU } backend_devices;

typedef struct backend {
    bool (*start)(backend_start *start);
    const backend_op *ops; /* ends with an empty entry */
    backend_devices devices;
} backend;

#define BACKEND_REFUSE(call, ...) \
    (snprintf((call)->message, sizeof(call)->message, __VA_ARGS__), false)

#endif
