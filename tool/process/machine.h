/* The machine's cores and caches, as hwloc reports them. */
#ifndef TOOL_PROCESS_MACHINE_H
#define TOOL_PROCESS_MACHINE_H

#include <jansson.h>
#include <stdint.h>
#include <sys/types.h>

/* The number of physical cores that this process may use, capped by its cgroup's CPU quota. */
int machine_cores(void);

/* The most threads to use if the user names no count. OMP_NUM_THREADS caps this too. */
int machine_default_threads(void);

/* The first of the cores that the workers should run on. */
int machine_first_core(int threads);

/* Restricts a process that has one thread so far, or with a `pid` of 0 this one, to one core per
 * thread. Does nothing if there are too few cores. */
void machine_pin(pid_t pid, int first_core, int threads);

/* The size of the L2 cache, or 1 MiB if it is not known. */
int64_t machine_core_cache_bytes(void);
int64_t machine_last_cache_bytes(void);

/* The `machine` of a results file. */
json_t *machine_describe(void);

#endif
