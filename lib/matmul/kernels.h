#ifndef OM_MATMUL_KERNELS_H
#define OM_MATMUL_KERNELS_H

#include "matmul/problem.h"

enum { MATMUL_STRIP = 16 };

typedef struct matmul_kernels {
    /* Computes MATMUL_STRIP columns of one product, or as many as are left. */
    void (*strip)(const matmul_problem *problem, int64_t product, int64_t column);
} matmul_kernels;

#endif
