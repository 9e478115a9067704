/* Estimates of the cycles that each method takes for one product. They choose the method, and so
 * changing them changes the last bits of results. The numbers were fitted to timings of a few
 * thousand drawn shapes with AVX2, and count vectors, so that they carry over to other widths. */
#ifndef OM_MATMUL_COSTS_H
#define OM_MATMUL_COSTS_H

#include "matmul/plan.h"

typedef struct matmul_choice {
    matmul_method method;
    bool transposes;
    int64_t rest; /* how many of the last columns `tiles` should leave to `dots` */
} matmul_choice;

/* The method and the orientation of the least cost, or those of the forced method if that can do
 * the problem. `plan` gives only the kernels. */
matmul_choice om_matmul_choose(const matmul_problem *problem, const matmul_plan *plan);

/* The name of a method, and that of the same method with a split sum. */
extern const char *const om_matmul_names[][2];

#endif
