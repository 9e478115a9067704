/* Checks the values of a request's parameters. */
#ifndef OM_RANDOM_VALIDATE_H
#define OM_RANDOM_VALIDATE_H

#include "random/kernels.h"

/* The interval in which each real parameter must lie, for an output of this dtype. */
void om_allowed_params(om_sampler sampler, om_dtype dtype, om_interval allowed[2]);

/* Checks every pair of parameters. The tensors are on the CPU, and their layouts are valid. */
om_status om_check_params(const om_request *request, const om_random_kernels *kernels);

#endif
