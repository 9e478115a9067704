/* A checked call with at least one element, in the form that the GPU takes. */
#ifndef OM_QUANT_PROBLEM_H
#define OM_QUANT_PROBLEM_H

#include <opmark/quant.h>

#include "core/cuda.h"
#include "quant/loop.h"

typedef enum quant_operator { QUANT_QUANTIZE, QUANT_DEQUANTIZE, QUANT_COMPARE } quant_operator;

typedef struct quant_problem {
    quant_operator op;
    om_comparison comparison;
    om_quantization codings[QUANT_OPERANDS];
    float scalar; /* the right side of a comparison without a B */
    om_dtype dtypes[QUANT_OPERANDS];
    quant_loop loop;
} quant_problem;

typedef om_status om_cuda_quant(om_place place, const quant_problem *problem);

#endif
