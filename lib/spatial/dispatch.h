/* Picks the kernels for a dtype and an instruction set. */
#ifndef OM_SPATIAL_DISPATCH_H
#define OM_SPATIAL_DISPATCH_H

#include "spatial/kernels/kernels.h"

const spatial_kernels *om_spatial_kernels(om_dtype dtype, om_isa isa);

#endif
