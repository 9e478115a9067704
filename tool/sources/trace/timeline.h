/* A trace's calls as a tree. A trace records none, so one call counts as inside another if it
 * starts within its time, on the same thread. */
#ifndef TOOL_TIMELINE_H
#define TOOL_TIMELINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { NO_SPAN = -1 };

/* One call. The loader sets the fields up to `id`, and timeline_build the rest. */
typedef struct span {
    int64_t start_ns, end_ns;
    int32_t order;             /* in the file */
    int32_t thread, signature; /* numbered by the loader */
    uint32_t id;               /* what its work on a GPU refers to it by, or 0 */

    int32_t parent, past; /* the spans within this one follow it, up to `past` */
    int64_t self_ns, ns;  /* without and with the spans within it */
} span;

/* A call of CUDA's runtime or driver that may have put work on a GPU. */
typedef struct launch_call {
    int64_t start_ns;
    int32_t thread;
    uint32_t correlation, id;
} launch_call;

/* A kernel, copy or fill on a GPU. */
typedef struct gpu_work {
    int64_t ns;
    uint32_t correlation, id; /* of its launch, and of the innermost call around that */
    int32_t name;             /* numbered by the loader */
    bool linked;              /* its time has been given to a span */
} gpu_work;

typedef struct timeline {
    span *spans;
    launch_call *launches;
    gpu_work *work;
    size_t span_count, launch_count, work_count;
    int64_t host_ns;    /* the time of the outermost calls on the CPU */
    int64_t earlier_ns; /* of work that was launched before the trace began, which counts as 0 */
    bool on_gpu;        /* the spans have the times of their work on the GPU, not their own */
} timeline;

/* Sorts the spans, and gives them their times: those of the work that they launched, if any work
 * can be linked to a span. False if the times add up to more than MAX_MODEL_NS. */
bool timeline_build(timeline *of);
void timeline_free(timeline *of);

#endif
