/* Finds the kernels for the instruction set in use. */
#ifndef OM_RANDOM_DISPATCH_H
#define OM_RANDOM_DISPATCH_H

#include "random/kernels.h"

om_status om_random_get_kernels(const om_random_kernels **kernels);

#endif
