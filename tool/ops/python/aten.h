/* PyTorch's operators. The command has no schemas of its own: it asks a reference process, which
 * starts when the first such name is looked up. docs/reference/aten.md describes their cases. */
#ifndef TOOL_OPS_PYTHON_ATEN_H
#define TOOL_OPS_PYTHON_ATEN_H

#include "ops/python/reference.h"

/* Lets op_find take names such as "aten.mm". `backends` are the -b arguments: the reference process
 * prefers a PyTorch that one of them names. */
void aten_enable(const json_t *backends, bool verbose);

/* Starts any reference process in the first Python that has PyTorch: those that -b names, and then
 * the usual ones. `needed_by` is a plural for the message, such as "ATen cases". */
bool aten_start_process(python_reference *reference, const char *needed_by, fault *why);

#endif
