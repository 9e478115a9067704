/* What a recording adds to the suite format: entries with a count, and the model's totals. */
#ifndef TOOL_SOURCES_SUITE_COUNTED_H
#define TOOL_SOURCES_SUITE_COUNTED_H

#include "sources/coverage.h"
#include "sources/suite/document.h"

/* At the top of a recording. `total_ns` is what makes a suite one. */
#define RECORDING_KEYS "total_ns", "uncovered", "device", "notes", "unfinished"

typedef struct counted_sink {
    case_list *list;
    const json_t *tags;
    json_t *threads;
    coverage *model; /* null unless the suite is a recording */
} counted_sink;

/* Adds an entry such as {case: ID, count: 12, ns: 340000}. In a recording, an ATen case that cannot
 * run here is not covered, and one that is exactly a built-in case becomes that. */
bool counted_add(const counted_sink *to, const document *doc, const yaml_node_t *entry);

/* Reads the RECORDING_KEYS, and adds the recording to the list's `traces`. */
bool counted_finish(coverage *model, const document *doc, const yaml_node_t *root, case_list *list);

#endif
