/* What codes stand for: the definitions that every method must agree with. */
#ifndef OM_QUANT_CODING_H
#define OM_QUANT_CODING_H

#include <opmark/quant.h>

#include "quant/kernels.h"

typedef struct quant_operand {
    const om_tensor *codes;
    om_quantization quantization;
} quant_operand;

static inline float quant_value(int64_t code, int32_t zero, float scale) {
    return (float)(code - zero) * scale;
}

static inline bool quant_has_words(const om_tensor *codes) {
    return codes->dtype == OM_INT32;
}

static inline quant_coding quant_coding_of(quant_operand operand) {
    const uint8_t flip = operand.codes->dtype == OM_INT8 ? 0x80 : 0;
    return (quant_coding){operand.quantization.scale, operand.quantization.zero_point + flip, flip};
}

static inline int64_t quant_lowest_code(om_dtype dtype) {
    return dtype == OM_INT32 ? INT32_MIN : dtype == OM_INT8 ? INT8_MIN : 0;
}

static inline int64_t quant_highest_code(om_dtype dtype) {
    return dtype == OM_INT32 ? INT32_MAX : dtype == OM_INT8 ? INT8_MAX : UINT8_MAX;
}

#endif
