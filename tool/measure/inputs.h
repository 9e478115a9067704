/* The command's own copy of a case's inputs: what every worker is given, and what references read.
 */
#ifndef TOOL_MEASURE_INPUTS_H
#define TOOL_MEASURE_INPUTS_H

#include "model/case.h"

/* A part of one input's buffer. */
typedef struct patch {
    int input;
    int64_t offset, bytes;
} patch;

typedef struct case_inputs {
    bench_case *of;
    uint64_t seed, changes;
    patch *patches; /* what the latest change wrote */
    size_t patch_count;
} case_inputs;

/* Allocates and fills the case's inputs, from its id and the run's seed. False without memory. */
bool case_inputs_create(case_inputs *inputs, bench_case *c, int64_t run_seed);

/* Changes all the values of a small input, and a few parts of a large one. An answer that a backend
 * has kept from an earlier sample is then wrong. */
void case_inputs_change(case_inputs *inputs);

void case_inputs_free(case_inputs *inputs);

#endif
