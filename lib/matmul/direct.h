/* The methods `direct` and `few-dots`, which spend the least time before the arithmetic. */
#ifndef OM_MATMUL_DIRECT_H
#define OM_MATMUL_DIRECT_H

#include "matmul/plan.h"

/* Returns false if memory ran out. */
bool om_matmul_directly(const matmul_problem *problem, const matmul_plan *plan);

#endif
