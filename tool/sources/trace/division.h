/* Divides a trace's time between cases and what no case replays. */
#ifndef TOOL_SOURCES_TRACE_DIVISION_H
#define TOOL_SOURCES_TRACE_DIVISION_H

#include "sources/trace/signature.h"
#include "sources/trace/timeline.h"

/* The time of calls that are not covered for a reason that users should hear. */
typedef struct unseen_time {
    int64_t compiled_ns; /* in code that torch.compile generated */
    int64_t dataless_ns; /* in calls on meta tensors */
} unseen_time;

/* Whether an event of this name marks the work of torch.compile. */
bool is_of_compiler(const char *name);

/* Sets each signature's `replayed`, and adds all other time to `missed`. */
unseen_time divide_time(const timeline *times, signature_table *calls, coverage *missed);

#endif
