#include "random/dtype_limits.h"

#include <float.h>

const om_limits *om_limits_of(om_dtype dtype) {
    static const om_limits limits[OM_DTYPE_COUNT] = {
        [OM_INT8] = {.largest = INT8_MAX, .digits = 7},
        [OM_UINT8] = {.largest = UINT8_MAX, .digits = 8},
        [OM_INT16] = {.largest = INT16_MAX, .digits = 15},
        [OM_UINT16] = {.largest = UINT16_MAX, .digits = 16},
        [OM_INT32] = {.largest = INT32_MAX, .digits = 31},
        [OM_UINT32] = {.largest = UINT32_MAX, .digits = 32},
        [OM_INT64] = {.largest = 0x1p63, .digits = 63},
        [OM_UINT64] = {.largest = 0x1p64, .digits = 64},
        [OM_FLOAT16] = {.largest = 65504, .least_normal = 0x1p-14, .digits = 11},
        [OM_BFLOAT16] = {.largest = 0x1.fep127, .least_normal = FLT_MIN, .digits = 8},
        [OM_FLOAT32] = {.largest = FLT_MAX, .least_normal = FLT_MIN, .digits = FLT_MANT_DIG},
        [OM_FLOAT64] = {.largest = DBL_MAX, .least_normal = DBL_MIN, .digits = DBL_MANT_DIG},
    };
    return &limits[dtype];
}
