/* A call whose arguments have been checked. */
#ifndef OM_NORM_PROBLEM_H
#define OM_NORM_PROBLEM_H

#include "norm/kernels.h"

typedef struct norm_problem {
    norm_operator op;
    const om_tensor *out, *x;
    const om_tensor *mean, *rstd, *weight, *bias; /* each may be null */
    int first_axis, end_axis;                     /* the axes that make up a row */
    float eps;
} norm_problem;

#endif
