#ifndef OM_POOLING_RUN_H
#define OM_POOLING_RUN_H

#include "pooling/problem.h"

om_status om_pooling_run(const pool_problem *problem);

#endif
