/* The aten operators that opmark has too, and the case that each call of them amounts to. */
#ifndef TOOL_COUNTERPARTS_H
#define TOOL_COUNTERPARTS_H

#include "trace/draft.h"

typedef struct counterpart counterpart;

/* Null if the operator has none. */
const counterpart *counterpart_of(const char *event_name);

/* False if no case does what this call did. */
bool counterpart_draft(const counterpart *is, const event *call, draft *to);

#endif
