/* The methods `dots` and `sweeps`, which read `b` once, where it lies, for an `a` of few rows. */
#ifndef OM_MATMUL_STREAMS_H
#define OM_MATMUL_STREAMS_H

#include "matmul/plan.h"

/* Returns false if memory ran out. */
bool om_matmul_by_streams(const matmul_problem *problem, const matmul_plan *plan);

#endif
