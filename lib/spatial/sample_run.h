/* Runs bilinear sampling on the CPU, and shares it among threads. */
#ifndef OM_SPATIAL_SAMPLE_RUN_H
#define OM_SPATIAL_SAMPLE_RUN_H

#include "spatial/problem.h"

/* The problem has samples. These fail only if a forced method does not apply. */
om_status om_spatial_sample(const sample_problem *problem, om_isa isa);
om_status om_spatial_sample_backward(const sample_problem *problem, om_isa isa);

#endif
