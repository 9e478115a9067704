/* How much of a model's time its cases cover. Recordings and traces both add their calls to a list
 * of cases through this, so nothing downstream tells them apart. */
#ifndef TOOL_SOURCES_COVERAGE_H
#define TOOL_SOURCES_COVERAGE_H

#include "sources/case_list.h"

/* A model's time may be 100 days at most, so every sum stays exact in a double. */
#define MAX_MODEL_NS (100LL * 24 * 3600 * 1000000000)

typedef struct coverage {
    json_t *entry;  /* for the list's `traces`; a source may add to it */
    json_t *missed; /* name -> {"name", "count", "ns"} */
    int64_t covered_ns, missed_ns;
    int64_t refused_cases, refusal_ns;
    char *refusal; /* the operator of the largest of those, and why it was refused */
} coverage;

/* `kind` is "recording" or "trace". End with coverage_free. */
coverage coverage_start(const char *path, const char *kind);
void coverage_free(coverage *self);

/* Adds calls that no case replays. */
void coverage_miss(coverage *self, const char *name, call_total calls);
/* Counts a case that cannot run here, for one note about all of them. */
void coverage_refuse(coverage *self, const char *id, const char *reason, int64_t ns);
/* Says on stderr, and keeps for the report, what the source could not see or had to guess. */
PRINTF_LIKE(2) void coverage_note(coverage *self, const char *format, ...);
/* Adds the entry to the list. Its total is that of all the calls, or `least_ns` if that is more. */
void coverage_finish(coverage *self, int64_t least_ns, case_list *list);

/* An entry of a list's `traces` in words, starting with its file. For the caller to free. */
char *trace_coverage(const json_t *trace);

#endif
