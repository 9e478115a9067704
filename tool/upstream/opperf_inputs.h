#ifndef TOOL_UPSTREAM_OPPERF_INPUTS_H
#define TOOL_UPSTREAM_OPPERF_INPUTS_H

#include <jansson.h>

/* A new object with a case's inputs, under the names and in the order of MXNet's opperf. Those
 * include default values, which only the operator's definition has. For an operator that this
 * opmark does not know, they are the texts in the id. */
json_t *opperf_inputs(const char *id);

#endif
