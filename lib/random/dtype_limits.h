/* The range and precision of each dtype that a sampler can write. */
#ifndef OM_RANDOM_DTYPE_LIMITS_H
#define OM_RANDOM_DTYPE_LIMITS_H

#include "random/samplers.h"

const om_limits *om_limits_of(om_dtype dtype);

#endif
