#ifndef TOOL_MACHINE_H
#define TOOL_MACHINE_H

#include <jansson.h>
#include <sched.h>
#include <stdint.h>

/* Physical cores that this process may use. */
int machine_cores(void);

/* The CPUs on which all workers run: a core a thread, or all CPUs where cores are too few. */
cpu_set_t machine_cpus_for(int threads);

int64_t machine_last_cache_bytes(void);

/* The `machine` of a results file. */
json_t *machine_describe(void);

#endif
