#include "small_floats.h"

using __nv_bfloat16 = emulator::SmallFloat<7>;
#define __bfloat162float(half) (half).value()
#define __float2bfloat16_rn __nv_bfloat16::from
#define __float2bfloat16_rd(value) __nv_bfloat16::from(value, true)
#define __double2bfloat16 __nv_bfloat16::from
