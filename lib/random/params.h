/* Reads a request's two parameters into the arrays that the kernels take. */
#ifndef OM_RANDOM_PARAMS_H
#define OM_RANDOM_PARAMS_H

#include "random/operand.h"

/* The parameters, broadcast to one shape. */
typedef struct om_param_reader {
    om_operand operands[2];
    om_dtype dtype; /* what they are widened to: float64 or int64 */
} om_param_reader;

void om_param_reader_init(om_param_reader *reader, const om_request *request,
                          const om_random_kernels *kernels, int rank, const int64_t *shape);

/* Fills and pads both arrays of `params` for `count` elements from position `first`. `again` says
 * that an earlier call filled at least as many, so that a constant need not be written again. */
void om_read_params(const om_param_reader *reader, int64_t first, int count, bool again,
                    om_params *params);

#endif
