/* An argument of an ATen operator, however it was passed. It borrows what it points to. */
#ifndef PYTHON_TORCH_VALUE_H
#define PYTHON_TORCH_VALUE_H

#include "symbols.h"

typedef enum value_kind { OTHER, NONE, TENSOR, INTEGER, REAL, FLAG, INTEGERS, TEXT } value_kind;

typedef struct aten_value {
    value_kind kind;
    int step;       /* between the INTEGERS, in words */
    int64_t length; /* of the INTEGERS or the TEXT */
    union {
        const torch_tensor *tensor;
        int64_t integer; /* or a FLAG */
        double real;
        const int64_t *integers;
        const char *text;
    };
} aten_value;

#endif
