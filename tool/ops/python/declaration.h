/* Turns what a reference process declares into an operator. */
#ifndef TOOL_OPS_PYTHON_DECLARATION_H
#define TOOL_OPS_PYTHON_DECLARATION_H

#include "ops/python/reference.h"

/* The operator and its declaration (model/protocol.h) stay for the life of the command. */
op_def *operator_declared(python_reference *reference, json_t *declaration);

#endif
