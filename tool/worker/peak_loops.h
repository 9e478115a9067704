/* Loops that do nothing but multiply and add in registers, one per instruction and dtype.
 *
 * An iteration applies the instruction once to each of several independent accumulators. A core
 * reaches its peak when there are at least (latency in cycles) x (instructions started per cycle)
 * of them, which is at most 12 on today's x86 cores and 16 on Arm's.
 *
 * The loops are in assembly so that they depend neither on the compiler's flags nor on the
 * instruction sets that libopmark was built for. All operands are zero, which is valid in every
 * dtype and can never overflow or become subnormal. */
#ifndef TOOL_WORKER_PEAK_LOOPS_H
#define TOOL_WORKER_PEAK_LOOPS_H

#include <opmark/core.h>

typedef struct peak_loop {
    const char *name;
    om_dtype dtype;
    int flops;                       /* per iteration; a multiply-add counts as two */
    void (*run)(int64_t iterations); /* at least one */
} peak_loop;

enum { MAX_PEAK_LOOPS = 32 };

/* Stores the loops that this CPU can run, widest first, and returns their number. */
int peak_loops_available(peak_loop loops[MAX_PEAK_LOOPS]);

#endif
