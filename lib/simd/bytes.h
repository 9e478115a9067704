/* OLD: vec.h has these operations. */
#ifndef OM_SIMD_BYTES_H
#define OM_SIMD_BYTES_H

#include "simd/vec.h"

#endif
