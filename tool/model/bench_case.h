/* A case: one operator with all its parameters and tensors. */
#ifndef TOOL_MODEL_BENCH_CASE_H
#define TOOL_MODEL_BENCH_CASE_H

#include "model/param.h"
#include "model/tensor.h"

/* The plain operation that bounds an operator's speed. */
typedef enum limit_kind { LIMIT_COPY, LIMIT_FILL, LIMIT_COMPUTE } limit_kind;

typedef struct op_def op_def;

typedef struct bench_case {
    const op_def *op;
    json_t *params;
    char *id;

    /* The rest is set by the operator's `describe`. Backends get the tensors in this order. An
     * updated tensor is in both arrays. */
    case_tensor *inputs, *outputs;
    int input_count, output_count;
    int64_t elements; /* by default, those of the first output */
    int64_t bytes;    /* that one call moves; by default, those of the tensors' touched elements */
    double flops;     /* by the field's convention, where it has one */
    /* The type of the arithmetic, which selects the machine's peak. By default it is that of the
     * largest input that is neither a mask nor indices. */
    om_dtype flops_dtype;
    bool tf32;           /* its products may round their float32 factors to TF32 */
    short_text note;     /* what the id does not show, for the table */
    limit_kind limit;    /* LIMIT_COPY or LIMIT_FILL; the compute limit follows from `flops` */
    int64_t check_bytes; /* memory that `check` needs, if it grows with the case */
    bool degenerate;     /* the answer is a constant, so the time says little */
    /* What the operator's `guess_variants` has found, such as "axis=0". Null until it has run. */
    json_t *variants;
    json_t *call; /* what the description of a Python operator has for the backends; may be null */
    char checked[128]; /* what is checked, if the outputs cannot be compared by value; else "" */
    bool own_values; /* the inputs to time are the user's own, and a fill with seed 0 gives them */
    char *lost;      /* why the case cannot run, if a user's definition fails on it */
} bench_case;

#endif
