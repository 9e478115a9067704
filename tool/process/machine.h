#ifndef TOOL_MACHINE_H
#define TOOL_MACHINE_H

#include <jansson.h>
#include <stdint.h>

/* Physical cores that this process may use, and that its control group's quota can keep busy. */
int machine_cores(void);

/* The most threads to use where the user has named no count: OMP_NUM_THREADS bounds these too. */
int machine_default_threads(void);

/* Where the workers' cores should begin. */
int machine_first_core(int threads);

/* Keeps this process on a core a thread. Where cores are too few, it keeps all its CPUs. */
void machine_pin(int first_core, int threads);

int64_t machine_last_cache_bytes(void);

/* The `machine` of a results file. */
json_t *machine_describe(void);

#endif
