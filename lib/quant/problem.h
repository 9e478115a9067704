/* A quantized operator after validation, as a GPU is given it. It is not empty. */
#ifndef OM_QUANT_PROBLEM_H
#define OM_QUANT_PROBLEM_H

#include <opmark/quant.h>

#include "quant/loop.h"

typedef enum quant_operator { QUANT_QUANTIZE, QUANT_DEQUANTIZE, QUANT_COMPARE } quant_operator;

typedef struct quant_problem {
    quant_operator op;
    om_comparison comparison;
    om_quantization codings[QUANT_OPERANDS];
    float scalar; /* stands in for an absent B */
    om_dtype dtypes[QUANT_OPERANDS];
    quant_loop loop;
} quant_problem;

#endif
