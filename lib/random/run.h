/* Runs a checked request on the CPU. */
#ifndef OM_RANDOM_RUN_H
#define OM_RANDOM_RUN_H

#include "random/kernels.h"

/* `elements` is the size of the output, and is not 0. */
om_status om_run_request(const om_request *request, const om_random_kernels *kernels,
                         om_philox philox, int64_t elements);

#endif
