/* Fills an operand with zeros on the CPU. */
#ifndef OM_SPATIAL_CLEAR_H
#define OM_SPATIAL_CLEAR_H

#include "spatial/problem.h"

/* `shape` is (N, C, H, W), and may be empty. */
void om_spatial_clear(const spatial_view *view, om_dtype dtype, const int64_t shape[4]);

#endif
