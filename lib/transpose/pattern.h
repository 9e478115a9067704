#ifndef OM_TRANSPOSE_PATTERN_H
#define OM_TRANSPOSE_PATTERN_H

#include "transpose/kernels.h"
#include "transpose/matrix.h"

/* Works out how to gather the start of side y, which must be contiguous in the output, from windows
 * on the input. Fails if that takes more than `budget` windows per cache line of output. */
bool om_find_pattern(om_pattern *pattern, const om_matrix *matrix, int vector_bytes, int budget);

#endif
