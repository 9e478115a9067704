/* Tests for faults in one part of the output: a loop for the remainder that is wrong, a last column
 * that is never drawn, a second half that mirrors the first. Such draws are too few, or too well
 * distributed, to show in the frequencies of the whole. Each test fails a correct sampler with a
 * chance below `risk`. */
#ifndef TOOL_SAMPLERS_PLACEMENT_H
#define TOOL_SAMPLERS_PLACEMENT_H

#include "verify/samplers/bins.h"
#include "verify/samplers/draws.h"
#include "verify/samplers/pool.h"

enum { CACHED_SURPRISES = 256 };

/* Looks for runs of equal draws. Set the first two fields, and leave the rest zero. */
typedef struct run_finder {
    const pool *drawn;
    double risk;
    struct {
        double value, surprise;
    } cache[CACHED_SURPRISES];
} run_finder;

/* `values` are the pool's draws from number `first` on. The risk covers all calls together. */
void check_runs(run_finder *self, int64_t first, const double *values, int64_t count,
                verdict *result);

/* The first draws, the last draws, and the draws at either end of the lines. */
void check_ends(const pool *drawn, const bins *sorted_into, double risk, verdict *result);

/* Correlation between the first half and the second, read forwards and backwards. */
void check_halves(const pool *drawn, const bins *sorted_into, double risk, verdict *result);

/* Finds a corner of the output that has had the same value in every call. It keeps its evidence in
 * `result`, and sets `undecided` while further calls could settle the matter. */
void check_corners(const draws *all, const distribution *distributions, int period, double risk,
                   verdict *result);

#endif
