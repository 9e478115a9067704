/* Plans the grid generators on the CPU, and shares them among threads. */
#ifndef OM_SPATIAL_GRID_H
#define OM_SPATIAL_GRID_H

#include "spatial/problem.h"

/* The problem is not empty. It fails only if a forced method does not apply. */
om_status om_spatial_grid(const grid_problem *problem, om_isa isa);

#endif
