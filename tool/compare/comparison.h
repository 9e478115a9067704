/* A comparison: the verdicts on a change. It is a JSON object, which docs/guide/compare.md
 * describes.
 */
#ifndef TOOL_COMPARISON_H
#define TOOL_COMPARISON_H

#include "base/stats.h"
#include "results/results.h"

typedef enum outcome { SLOWER, FASTER, SAME, INCONCLUSIVE, OUTCOME_COUNT } outcome;

const char *outcome_name(outcome which);

/* `ratio` is new time / base time. `threshold` is a share, such as 0.03. */
outcome outcome_of(estimate ratio, double threshold);

json_t *comparison_new(const char *base, const char *new, double threshold, const char *evidence);

/* A version that is not known is "". */
void comparison_put_versions(json_t *comparison, const char *base, const char *new);

/* Adds an entry for a case. One of the three functions below then gives it its verdict. */
json_t *comparison_add(json_t *comparison, const char *id, int threads);
/* The same, with the case's operator, name and count. */
json_t *comparison_add_row(json_t *comparison, const result_row *row);
void comparison_put_verdict(json_t *entry, outcome found, estimate ratio, double base_ns,
                            double new_ns);
/* For a case on which a side is not ok. `base` may be null, unless `new` is ok. */
void comparison_put_statuses(json_t *entry, const result_row *base, const result_row *new);
/* For any other case that has no times. */
void comparison_put_excuse(json_t *entry, const char *verdict, const char *reason);

/* Whether JSON from a file has the form that the writers rely on. */
bool comparison_is_whole(const json_t *comparison);

/* The ratio of a case, of an operator or of the whole. */
estimate comparison_ratio(const json_t *entry);

/* A sentence for the reader. */
PRINTF_LIKE(2) void comparison_note(json_t *comparison, const char *format, ...);
/* A reason why the comparison cannot pass, even if no case is slower. */
PRINTF_LIKE(2) void comparison_add_gap(json_t *comparison, const char *format, ...);

/* The number of cases whose verdict or status has this name. */
int comparison_count(const json_t *comparison, const char *name);
/* Whether some case has this member, such as "ratio". */
bool comparison_some_case_has(const json_t *comparison, const char *key);

/* Whether a case, an operator or the whole is slower. */
bool comparison_has_slowdown(const json_t *comparison);

/* Why the change could not be judged, or null if it could. */
const char *comparison_gap(const json_t *comparison, bool strict);

#endif
