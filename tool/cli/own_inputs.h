/* Keeps a command from writing over a file that it reads. */
#ifndef TOOL_CLI_OWN_INPUTS_H
#define TOOL_CLI_OWN_INPUTS_H

#include "cli/options.h"

/* Refuses an output that is also an input under any name: a suite, a trace, an operator file, a
 * results file, a plug-in, or a backend's library or interpreter. */
bool check_outputs_spare_inputs(const options *given, fault *why);

#endif
