/* Shares a problem's work among threads. */
#ifndef OM_MATMUL_RUN_H
#define OM_MATMUL_RUN_H

#include "matmul/problem.h"

om_status om_matmul_run(matmul_problem *problem, om_isa isa);

#endif
