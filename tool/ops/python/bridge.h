/* An operator that a user's Python file defines. Its inputs and reference are worked out in a
 * process of their own, the referee, which no implementation can reach. */
#ifndef TOOL_PYTHON_BRIDGE
#define TOOL_PYTHON_BRIDGE

#include "model/operator.h"

/* Registers the operator, for the life of the command. Returns what the file declares: its "name",
 * its "cases" as ids, and the names of its "implementations". Null on failure. */
const json_t *custom_operator_load(const char *path, bool verbose, fault *why);

#endif
