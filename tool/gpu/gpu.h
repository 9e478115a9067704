/* What a worker needs of a GPU: memory and a stopwatch. opmark-gpu.so exports it as `opmark_gpu`,
 * and the Python worker's gpu.py mirrors this table. All work goes on the default stream. */
#ifndef TOOL_GPU_H
#define TOOL_GPU_H

#include <stddef.h>

/* The environment in which the command starts a worker that is to use a GPU. */
#define GPU_INDEX_VARIABLE "OPMARK_WORKER_GPU"
#define GPU_MODULE_VARIABLE "OPMARK_WORKER_GPU_MODULE"

/* A function that returns text returns null on success, and otherwise what went wrong. */
typedef struct gpu_tools {
    /* Gives the `gpu` of a results file, as JSON. */
    const char *(*open)(int index, const char **description);
    const char *(*allocate)(void **memory, size_t bytes);
    void (*release)(void *memory);
    /* To or from the host, after all other work on the device. */
    const char *(*transfer)(void *to, const void *from, size_t bytes);
    /* Waits for the device. A failure here is for good: the process cannot use it again. */
    const char *(*wait)(void);

    /* With `gated`, the device starts on the lap only once all of it is queued. */
    const char *(*begin_lap)(int cold, int gated);
    /* `*nanoseconds` is negative if the lap waited for the device, and so ran into the gate. */
    const char *(*end_lap)(double *nanoseconds);

    /* These are only queued. The first fills where `from` is null. */
    const char *(*plain_move)(void *to, const void *from, size_t bytes);
    const char *(*reciprocals)(void *to, const void *from, size_t count, int single);
} gpu_tools;

#endif
