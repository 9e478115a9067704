/* The ATen operators that libopmark can serve. */
#ifndef PYTHON_TORCH_TABLE_H
#define PYTHON_TORCH_TABLE_H

#include "call.h"

enum {
    HAS_OUT = 1 << 0,       /* NAME.out is served too */
    HAS_IN_PLACE = 1 << 1,  /* and so is NAME_ */
    ONLY_IN_PLACE = 1 << 2, /* just NAME_ is */
    /* PyTorch builds the operator from others, and so it has no derivative of its own. It is met
     * above autograd, and taken only if no gradient is wanted. */
    COMPOSITE = 1 << 3,
};

typedef struct aten_operator {
    const char *name;
    aten_kernel *kernel;
    unsigned traits;
    const char *arguments; /* the schema's, which PyTorch's must equal */
} aten_operator;

/* Ends with an entry that has no name. */
extern const aten_operator aten_operators[];

#endif
