/* A checked call of attention, in the terms of README.md. */
#ifndef OM_ATTENTION_PROBLEM_H
#define OM_ATTENTION_PROBLEM_H

#include "core/layout.h"

enum { OUT, LOGSUMEXP, QUERY, KEY, VALUE, MASK, OPERANDS };

/* The strides are in bytes. `head` leads to the next query head of the same group. */
typedef struct attention_operand {
    char *data; /* null if the tensor is absent or empty */
    int64_t head, row, column;
} attention_operand;

typedef struct attention_problem {
    om_dtype dtype, mask_dtype;
    bool causal;
    float scale;
    int64_t group;        /* the query heads that share a key head */
    int64_t rows, keys;   /* of one group. Row r is query r / group of head r % group. */
    int64_t depth, width; /* the length of a key, and of a value */
    attention_operand operands[OPERANDS];
    om_layout groups; /* the loops over the batch and the key heads */
} attention_problem;

#endif
