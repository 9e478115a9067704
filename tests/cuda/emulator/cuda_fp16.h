#include "small_floats.h"

using __half = emulator::SmallFloat<10>;
#define __half2float(half) (half).value()
#define __float2half_rn __half::from
#define __float2half_rd(value) __half::from(value, true)
#define __double2half __half::from
