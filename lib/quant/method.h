/* Chooses the cheapest way to compare that gives the answer of comparing the float32 values. */
#ifndef OM_QUANT_METHOD_H
#define OM_QUANT_METHOD_H

#include <opmark/quant.h>

#include "quant/kernels.h"

typedef struct quant_operand {
    const om_tensor *codes;
    om_quantization quantization;
} quant_operand;

/* Apply `method` to A and B, which may be the caller's operands exchanged. */
typedef struct quant_choice {
    const om_tensor *a, *b;
    quant_method method;
    bool equal; /* else "less" */
} quant_choice;

static inline bool quant_has_words(const om_tensor *codes) {
    return codes->dtype == OM_INT32;
}

static inline quant_coding quant_coding_of(quant_operand operand) {
    const uint8_t flip = operand.codes->dtype == OM_INT8 ? 0x80 : 0;
    return (quant_coding){operand.quantization.scale, operand.quantization.zero_point + flip, flip};
}

/* The definition that every method must agree with. */
static inline float quant_value(int64_t code, int32_t zero, float scale) {
    return (float)(code - zero) * scale;
}

/* Sets `interval` and `invert` to pick the codes for which the comparison with `scalar` holds. */
void om_quant_choose_interval(om_comparison comparison, quant_operand a, float scalar,
                              quant_parameters *parameters);

/* `try_lookup` says that there is enough work to repay building a quant_lookup. */
quant_choice om_quant_choose_method(om_comparison comparison, quant_operand a, quant_operand b,
                                    bool try_lookup, quant_parameters *parameters);

/* A's scale is at most B's. Fails if some code of A has no near code: if values overflow, say. */
bool om_quant_build_lookup(quant_coding a, quant_coding b, bool equal, quant_lookup *lookup);

static inline int64_t quant_lowest_code(om_dtype dtype) {
    return dtype == OM_INT32 ? INT32_MIN : dtype == OM_INT8 ? INT8_MIN : 0;
}

static inline int64_t quant_highest_code(om_dtype dtype) {
    return dtype == OM_INT32 ? INT32_MAX : dtype == OM_INT8 ? INT8_MAX : UINT8_MAX;
}

#endif
