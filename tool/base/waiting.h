/* How long a process was ready to run while other processes had its CPU. */
#ifndef TOOL_WAITING_H
#define TOOL_WAITING_H

#include <sys/types.h>

typedef struct waiting {
    pid_t pid;
    double ran_ns, waited_ns; /* of its first thread; NaN where Linux does not count them */
} waiting;

waiting waiting_of(pid_t pid);
/* The largest share of a span of `span_ns`, lying between the two readings, that was spent waiting.
 * NaN unless both readings are of the same process. */
double waiting_share(waiting before, waiting after, double span_ns);

#endif
