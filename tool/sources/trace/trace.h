/* Turns a PyTorch profiler trace into cases, weighted by their calls. */
#ifndef TOOL_TRACE_H
#define TOOL_TRACE_H

#include "sources/coverage.h"
#include "sources/source.h"

/* `from` holds its first block. A trace without operators is refused, unless `may_be_idle`. */
bool trace_add(case_list *list, source *from, bool may_be_idle, fault *why);

#endif
