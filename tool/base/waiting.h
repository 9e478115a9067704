/* How long a process has stood ready while others had its CPU. */
#ifndef TOOL_WAITING_H
#define TOOL_WAITING_H

#include <sys/types.h>

typedef struct waiting {
    pid_t pid;
    double ran_ns, waited_ns; /* of its first thread; NaN where Linux does not count them */
} waiting;

waiting waiting_of(pid_t pid);
/* The share of `span_ns`, somewhere between two readings, that waiting can account for. NaN unless
 * both are of one process. */
double waiting_share(waiting before, waiting after, double span_ns);

#endif
