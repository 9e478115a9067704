/* Divides a trace's time between cases and other operators. A trace records no call tree, so one
 * call counts as inside another if it starts within its time, on the same thread. */
#ifndef TOOL_TIMELINE_H
#define TOOL_TIMELINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { NO_CASE = -1 };

/* One call. */
typedef struct span {
    int64_t start_ns, end_ns;
    int32_t order;                /* in the file */
    int32_t thread, name, replay; /* numbered by the loader; `replay` is its case, or NO_CASE */
    uint32_t id;                  /* what its work on a GPU refers to it by, or 0 */
    bool approximate, quantized;
} span;

/* A kernel, copy or fill on a GPU. */
typedef struct gpu_work {
    uint32_t id; /* of the innermost call that launched it */
    int64_t ns;
} gpu_work;

typedef struct timeline {
    span *spans;
    gpu_work *launches;
    size_t span_count, launch_count, name_count;
} timeline;

typedef struct span_tally {
    int64_t count, ns;
    bool approximate;
} span_tally;

typedef struct shares {
    int64_t total_ns, covered_ns, gpu_ns;
    span_tally *by_case; /* calls that lie within no other call that is a case */
    span_tally *by_name; /* the other top-level calls, less the cases within them */
} shares;

/* Reorders the timeline, and adds to `into`. A call that launched work on a GPU is given the time
 * of that work, not its own. False if the times add up to more than 100 days. */
bool timeline_share(timeline *of, shares *into);

#endif
