/* How a call of an ATen operator, in a trace or a recording, becomes a built-in case. Operators
 * declare their own mappings, and only for calls that their cases replay exactly. The exception is
 * quantized tensors: no ATen case holds them, and a trace lacks their scales. */
#ifndef TOOL_SOURCES_TRACE_ATEN_MAPPING_H
#define TOOL_SOURCES_TRACE_ATEN_MAPPING_H

#include "model/operator.h"
#include "sources/trace/id_builder.h"

/* For `out`: the call writes into its first argument. */
enum { IN_PLACE = 0 };

/* An operator's list of these ends with an empty entry. Several operators may name one event; the
 * first whose `write` accepts a call gets it. */
struct aten_mapping {
    const char *event; /* without "aten::" */
    /* Adds the case's parameters to the id, or returns false if no case does what this call did.
     * `in` are the call's arguments in the order of ATen's schema. Those that it lacks are empty,
     * up to number MIN_EVENT_ARGUMENTS. */
    bool (*write)(const argument *in, id_builder *to);
    int out; /* the position of out=; without that argument, the call allocates its result */

    /* For the docs. Each may be null. */
    const char *comes_from;  /* the PyTorch functions that make this call */
    const char *not_covered; /* the calls that `write` refuses, which stay ATen cases */
};

/* Whether some operator has a mapping for the event. */
bool aten_is_mapped(const char *event_name);

/* Writes the id of the built-in case that does what the call did. False if there is none. */
bool aten_built_in_id(const event *call, id_builder *to);
/* The same for the call that an ATen case makes. */
bool aten_built_in_id_of_case(const bench_case *c, id_builder *to);

#endif
