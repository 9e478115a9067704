/* Tests of how often values occur. Each fails a correct sampler with a chance below `risk`, for any
 * number of draws: they rest on Chernoff's bound, not on a limiting distribution. */
#ifndef TOOL_FREQUENCY_H
#define TOOL_FREQUENCY_H

#include "model/operator.h"
#include "verify/samplers/bins.h"

/* Counts the draws in every run of neighbouring bins, and raises the verdict's error to the largest
 * distance between the drawn and the true distribution function. Then tests the moments. */
void check_frequencies(const sample *drawn, double risk, verdict *result);

enum { RESIDUES = 3 * 5 * 16 };

/* `counts` are those of integers from 0 to `range` - 1, modulo RESIDUES. Bins are too coarse to
 * show that some remainders are preferred. */
void check_residues(const int64_t *counts, uint64_t range, double risk, verdict *result);

#endif
