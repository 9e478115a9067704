/* From an argument on the command line to its cases. */
#ifndef TOOL_SUITE_H
#define TOOL_SUITE_H

#include "base/embedded.h"
#include "sources/case_list.h"

/* Adds what a command-line argument names: a built-in suite, a suite file, a trace, a folder of
 * traces or one case. */
bool suite_add_argument(case_list *list, const char *argument, fault *why);

/* The built-in suite of every operator's examples and edge cases. They are for checks, not timing.
 */
#define EVERY_OPERATOR_SUITE "every-operator"

/* Whether a built-in suite has ATen cases, so that even listing it starts PyTorch. */
bool suite_needs_pytorch(const embedded_file *suite);

/* For the caller to free. */
char *suite_description(const embedded_file *suite);

#endif
