/* The bridge to every operator that is defined in Python. Its tensors, inputs and verdicts come
 * from a reference process, which no implementation can reach. The other end of the bridge is
 * python/opmark/worker/operators/bridge.py. */
#ifndef TOOL_OPS_PYTHON_BRIDGE_H
#define TOOL_OPS_PYTHON_BRIDGE_H

#include "model/operator.h"

/* Registers the operator of an operator file, for the life of the command. Returns its declaration
 * (model/protocol.h), or null on failure. */
const json_t *custom_operator_load(const char *path, bool verbose, fault *why);

#endif
