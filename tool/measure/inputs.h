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
    bool are_own;   /* they hold the user's own values */
    patch *patches; /* what the latest change wrote */
    size_t patch_count;
    char **variations; /* null, or for each varied input its values in the further copies */
} case_inputs;

/* Allocates and fills the case's inputs, from its id and the run's seed. False without memory. */
bool case_inputs_create(case_inputs *inputs, bench_case *c, int64_t run_seed);

/* Draws other values of the varied inputs for each copy after the first. */
void case_inputs_vary(case_inputs *inputs, int copies);

/* Changes all the values of a small input, and a few parts of a large one, but none of a constant
 * one. An answer that a backend has kept from an earlier sample is then wrong. */
void case_inputs_change(case_inputs *inputs);

/* Undoes the changes in a case that is timed on the user's own values. False if there are none. */
bool case_inputs_restore(case_inputs *inputs);

void case_inputs_free(case_inputs *inputs);

#endif
