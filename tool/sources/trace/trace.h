/* Turns a PyTorch profiler trace into cases, weighted by their calls. */
#ifndef TOOL_TRACE_H
#define TOOL_TRACE_H

#include "sources/case_list.h"
#include "sources/source.h"

/* `from` holds its first block. A trace without operators is refused, unless `may_be_idle`. */
bool trace_add(case_list *list, source *from, bool may_be_idle, fault *why);

/* An entry of a list's `traces` in words, starting with its file. For the caller to free. */
char *trace_coverage(const json_t *trace);

#endif
