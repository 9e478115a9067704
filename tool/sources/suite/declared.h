/* The cases that operators declare, as the text of a suite. */
#ifndef TOOL_SOURCES_SUITE_DECLARED_H
#define TOOL_SOURCES_SUITE_DECLARED_H

#include "base/fault.h"

/* `kind` is "examples", "edge_cases" or "benchmarks"; for any other this returns null. The text is
 * empty if no operator declares such cases. The caller frees it. */
char *declared_suite(const char *kind, fault *why);

#endif
