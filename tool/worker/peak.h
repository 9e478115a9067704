/* Arithmetic at the machine's peak rate, which the compute limit times. */
#ifndef TOOL_WORKER_PEAK_H
#define TOOL_WORKER_PEAK_H

#include "worker/peak_loops.h"

/* The fastest loop that can do arithmetic on `dtype`, or null if this CPU has none. A loop on a
 * wider type counts too, since a kernel may convert to it. */
const peak_loop *peak_fastest_loop(om_dtype dtype);

/* Does this many flops, shared among the threads. */
void peak_run(const peak_loop *loop, int64_t flops, int threads);

#endif
