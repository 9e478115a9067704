/* Shares a trace's time out between cases and other operators. Calls nest only by their times. */
#ifndef TOOL_TIMELINE_H
#define TOOL_TIMELINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { NO_CASE = -1 };

typedef struct span {
    int64_t start_ns, end_ns;
    int32_t order;                /* in the file */
    int32_t thread, name, replay; /* numbers that stand for them; the last may be NO_CASE */
    uint32_t id;                  /* that its work on a GPU refers to, or 0 */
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

typedef struct tally {
    int64_t count, ns;
    bool approximate;
} tally;

typedef struct shares {
    int64_t total_ns, covered_ns, gpu_ns;
    tally *by_case; /* calls that lie within no other call that is a case */
    tally *by_name; /* the other top-level calls, less the cases within them */
} shares;

/* Reorders the timeline, and adds to `into`. A call that launched work on a GPU has the time of
 * that work, not its own. False if the times add up to more than 100 days. */
bool timeline_share(timeline *of, shares *into);

#endif
