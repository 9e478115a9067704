/* A case: one operator with all its parameters and tensors. */
#ifndef TOOL_MODEL_BENCH_CASE_H
#define TOOL_MODEL_BENCH_CASE_H

#include <opmark/core.h>

#include "model/param.h"

enum { CASE_MAX_TENSORS = 4 };

/* The plain operation that bounds an operator's speed. */
typedef enum limit_kind { LIMIT_COPY, LIMIT_FILL } limit_kind;

typedef struct case_tensor {
    om_tensor view; /* for an input, `data` is the command's own copy while the case runs */
    int64_t span;   /* elements in its buffer, those between strides included */
    int64_t group;  /* elements that can only be filled together, such as a row of probabilities */
} case_tensor;

typedef struct op_def op_def;

/* One operator with all its parameters. */
typedef struct bench_case {
    const op_def *op;
    json_t *params;
    char *id;

    /* Set by the operator's `describe`. Outputs are dense and row-major. */
    case_tensor inputs[CASE_MAX_TENSORS], outputs[CASE_MAX_TENSORS];
    int input_count, output_count;
    int64_t elements; /* by default, those of the first output */
    int64_t bytes;    /* by default, those of all the tensors' elements */
    double flops;     /* by the field's convention, where it has one */
    short_text note;  /* what the id does not show, for the table */
    limit_kind limit;
    int64_t check_bytes; /* memory that `check` needs, if it grows with the case */
    bool degenerate;     /* the answer is a constant, so the time says little */
    /* The changes of parameters that make each variant, such as "data=signed". A variant runs once,
     * untimed, and a backend must get it right too. Null if there are none. */
    json_t *variants;
    char *lost; /* why the case cannot run, if a user's definition fails on it */
} bench_case;

#endif
