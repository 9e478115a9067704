/* The aten operators that opmark has too, and the case that each call of them amounts to. */
#ifndef TOOL_TRACE_ATEN_MAP
#define TOOL_TRACE_ATEN_MAP

#include "sources/trace/id_builder.h"

typedef struct counterpart counterpart;

/* Null if the operator has none. */
const counterpart *counterpart_of(const char *event_name);

/* False if no case does what this call did. */
bool counterpart_draft(const counterpart *is, const event *call, id_builder *to);

#endif
