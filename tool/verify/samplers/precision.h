/* Finds real draws that were made in a lower precision than their dtype's. Such draws follow their
 * distribution closely, but take too few values. */
#ifndef TOOL_PRECISION_H
#define TOOL_PRECISION_H

#include "verify/samplers/draws.h"

/* How many draws of a pool the tests look at. */
int64_t precision_draws(om_dtype dtype);

/* The chance of a single value that comes from starting with few random bits. */
double precision_atom(om_dtype dtype);

/* Of row `row` and every `period`th after it, whose draws must all be possible. */
void check_precision(const draws *all, int64_t row, int64_t period, const distribution *of,
                     double risk, verdict *result);

#endif
