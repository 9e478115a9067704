/* A report's summary: counts and geometric means for each operator, setting and backend. */
#ifndef TOOL_REPORT_SUMMARY_H
#define TOOL_REPORT_SUMMARY_H

#include "model/row.h"

/* One figure over an entry's rows. Degenerate cases are left out. Without rows, all three are NaN.
 */
typedef struct summary_figure {
    double mean, least, most; /* the mean is geometric */
    double sum_of_logs;
    size_t count;
} summary_figure;

typedef struct summary_entry {
    result_row first; /* the first of its rows, which gives the backend and the setting */
    bool all_operators;
    size_t cases, by_status[STATUS_COUNT], fastest;
    summary_figure ratio, limit_share, speedup;
} summary_entry;

/* Starts as zeros. Add the groups, call summary_finish, and then read `entries`. */
typedef struct summary {
    summary_entry *entries;
    size_t count;
    /* Until summary_finish: [operator][setting][backend] and [setting][backend] -> an index */
    json_t *by_operator, *overall;
} summary;

/* The group has been ranked. */
void summary_add(summary *self, const row_list *group);
/* Orders the entries by operator, setting and backend, each as first seen. With several operators,
 * entries over all of them come last. */
void summary_finish(summary *self);
void summary_free(summary *self);

static inline const char *summary_operator(const summary_entry *entry) {
    return entry->all_operators ? "all" : entry->first.op;
}

/* A new object, as the JSON and CSV reports have it. */
json_t *summary_entry_to_json(const summary_entry *entry);

#endif
