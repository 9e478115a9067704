/* Finds the contiguous runs of a call, and shares them among threads. */
#ifndef OM_ACTIVATION_RUN_H
#define OM_ACTIVATION_RUN_H

#include "activation/kernels.h"

/* The tensors have been checked, and are not empty. */
om_status om_activation_run(activation function, const om_tensor *out, const om_tensor *x);

#endif
