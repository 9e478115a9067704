/* Operators that a user's Python file defines. */
#ifndef TOOL_OPS_PYTHON_BRIDGE_H
#define TOOL_OPS_PYTHON_BRIDGE_H

#include "model/operator.h"

/* Registers the file's operators, for the life of the command. Returns the declaration of the first
 * (model/protocol.h), which holds those of the others, or null on failure. */
const json_t *custom_operator_load(const char *path, bool verbose, fault *why);

#endif
