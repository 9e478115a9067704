/* Checking a request, and running it on the CPU. */
#ifndef OM_RANDOM_REQUEST_H
#define OM_RANDOM_REQUEST_H

#include "random/common.h"

/* The arguments at each position of a shape that they broadcast to. */
typedef struct om_param_reader {
    om_operand operands[2];
    om_dtype dtype; /* float64 or int64 */
} om_param_reader;

void om_param_reader_init(om_param_reader *reader, const om_request *request,
                          const om_random_kernels *kernels, int rank, const int64_t *shape);
/* Fills and pads two arrays. With `again`, they hold at least as much from the last call. */
void om_read_params(const om_param_reader *reader, int64_t first, int count, bool again,
                    om_params *params);

/* Checks the dtypes, shapes and memory of the tensors, and counts the output's elements. */
om_status om_check_request(const om_request *request, int64_t *elements);
/* What each real parameter must lie in, for an output of this dtype. */
void om_allowed_params(om_sampler sampler, om_dtype dtype, om_interval allowed[2]);
/* Then every pair of parameters. */
om_status om_check_params(const om_request *request, const om_random_kernels *kernels);
void om_run_request(const om_request *request, const om_random_kernels *kernels, om_philox philox,
                    int64_t elements);

#endif
