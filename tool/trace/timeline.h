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
    bool approximate, quantized;
} span;

typedef struct tally {
    int64_t count, ns;
    bool approximate;
} tally;

typedef struct shares {
    int64_t total_ns, covered_ns;
    tally *by_case; /* calls that lie within no other call that is a case */
    tally *by_name; /* the other top-level calls, less the cases within them */
} shares;

/* Sorts the spans, and adds to `into`. `names` is how many there are. False if the times add up to
 * more than 100 days. */
bool timeline_share(span *spans, size_t count, size_t names, shares *into);

#endif
