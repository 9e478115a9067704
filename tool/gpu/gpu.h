/* What a worker needs of a GPU: memory and a stopwatch. opmark-gpu.so exports it as `opmark_gpu`,
 * and the Python worker's gpu.py mirrors this table. */
#ifndef TOOL_GPU_H
#define TOOL_GPU_H

#include <stddef.h>
#include <stdint.h>

/* The rows and the columns of the result of the product that measures a peak. */
enum { GPU_PEAK_SIDE = 4096 };

/* A function that returns text returns null on success, and otherwise what went wrong. */
typedef struct gpu_tools {
    /* Gives the `gpu` of a results file, as JSON. */
    const char *(*open)(int index, const char **description);
    const char *(*allocate)(void **memory, size_t bytes);
    void (*release)(void *memory);
    /* A copy in any direction, after all other work on the device. */
    const char *(*transfer)(void *to, const void *from, size_t bytes);
    /* Waits for the device. A failure here is permanent: the process cannot use it again. */
    const char *(*wait)(void);

    /* With `blocked`, a blocking kernel holds the device back until the whole batch is queued. */
    const char *(*begin_batch)(int cold, int blocked);
    /* `*nanoseconds` is negative if a call waited for the device, and so for the blocking kernel.
     */
    const char *(*end_batch)(double *nanoseconds);
    /* Whether the clock is now well below its full rate. It takes about 0.1 ms. */
    const char *(*check_clock)(int *throttled);
    /* By all processes, the caches of their allocators included. */
    const char *(*memory_in_use)(size_t *bytes);

    /* These are only queued. The first copies, or fills if `from` is null. */
    const char *(*plain_move)(void *to, const void *from, size_t bytes);
    const char *(*reciprocals)(void *to, const void *from, size_t count, int single);
    /* Queues arithmetic at the peak rate of `dtype`, which is a dtype's name or "tf32". `flops` is
     * 2 * GPU_PEAK_SIDE^2 * depth, and `depth` elements take at most 8 * GPU_PEAK_SIDE bytes. */
    const char *(*peak)(const char *dtype, int64_t flops, const char **method);
} gpu_tools;

#endif
