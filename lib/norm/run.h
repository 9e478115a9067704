/* Shares the groups of a call among threads, and runs each. */
#ifndef OM_NORM_RUN_H
#define OM_NORM_RUN_H

#include "norm/problem.h"

/* The problem is not empty. */
om_status om_norm_run(const norm_problem *problem);

#endif
