/* The flags that narrow a list of cases, or the rows of a report. */
#ifndef TOOL_FILTER_H
#define TOOL_FILTER_H

#include "sources/case_list.h"

/* Arrays of strings. A case must match one entry of each array that has any. */
typedef struct filter {
    json_t *globs, *tags, *operators;
} filter;

/* `entry` has the case's "tags" and "name", as a list's entries and result rows do. */
bool filter_accepts(const filter *wanted, const char *id, const json_t *entry);

/* Refuses an operator or tag that is misspelt, and a filter that leaves nothing. */
bool filter_apply(const filter *wanted, case_list *list, fault *why);

#endif
