#ifndef OM_POOLING_RUN_H
#define OM_POOLING_RUN_H

#include "pooling/problem.h"

/* Whether a row-major copy of x would let a vector method replace `elements`, and repay itself. */
bool om_pooling_wants_copy(const pool_problem *problem);

om_status om_pooling_run(const pool_problem *problem);

#endif
