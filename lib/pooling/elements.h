#ifndef OM_POOLING_ELEMENTS_H
#define OM_POOLING_ELEMENTS_H

#include "pooling/problem.h"

/* Computes `count` outputs of a row, from `column` on, one at a time. It serves any problem. */
void om_pool_elements(const pool_problem *problem, const pool_plane *plane, int64_t row,
                      int64_t column, int64_t count);

#endif
