/* The method `tiles`: packed panels of `b`, times strips of `a`. */
#ifndef OM_MATMUL_TILES_H
#define OM_MATMUL_TILES_H

#include "matmul/plan.h"

/* Returns false if memory ran out. */
bool om_matmul_by_tiles(const matmul_problem *problem, const matmul_plan *plan);

#endif
