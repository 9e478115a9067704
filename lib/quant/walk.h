/* The CPU's last step: cuts a loop into blocks, and gives a kernel contiguous rows of each. */
#ifndef OM_QUANT_WALK_H
#define OM_QUANT_WALK_H

#include "quant/kernels.h"

/* `compares` says that the kernel writes 0 or 1. */
om_status om_quant_walk(const quant_loop *loop, om_isa isa, quant_kernel *kernel,
                        const quant_parameters *parameters, bool compares);

/* For tensors that small.h has accepted. `b` may be null. */
void om_quant_walk_small(om_isa isa, quant_kernel *kernel, const quant_parameters *parameters,
                         const om_tensor *out, const om_tensor *a, const om_tensor *b,
                         int64_t elements);

#endif
