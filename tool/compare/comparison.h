/* Verdicts on a change. docs/guide/compare.md describes the object that holds them. */
#ifndef TOOL_COMPARISON_H
#define TOOL_COMPARISON_H

#include "base/stats.h"
#include "results/results.h"

typedef enum outcome { SLOWER, FASTER, SAME, INCONCLUSIVE, OUTCOME_COUNT } outcome;

const char *outcome_name(outcome which);

/* From the interval of new time over old. `threshold` is a share, such as 0.03. */
outcome outcome_of(estimate ratio, double threshold);

json_t *comparison_new(const char *base, const char *new, double threshold, const char *evidence);
/* Adds a case, with the verdict to follow. `row` names it. */
json_t *comparison_add_case(json_t *comparison, const json_t *row);
void comparison_put_verdict(json_t *entry, outcome found, estimate ratio, double base_ns,
                            double new_ns);
/* For a case that one side did not get right, or could not run. `base` may be null, unless `new` is
 * ok. */
void comparison_put_failure(json_t *entry, const json_t *base, const json_t *new);
/* The same two for typed rows. */
json_t *comparison_add(json_t *comparison, const char *id, int threads);
void comparison_put_statuses(json_t *entry, const result_row *base, const result_row *new);
/* For a case that has no figures. */
void comparison_put_excuse(json_t *entry, const char *verdict, const char *reason);
PRINTF_LIKE(2) void comparison_note(json_t *comparison, const char *format, ...);

/* Cases whose verdict, or failure, has this name. */
int comparison_count(const json_t *comparison, const char *name);

typedef void comparison_writer(const json_t *comparison, FILE *to);
comparison_writer *comparison_format_named(const char *name, fault *why);

/* Null if the files have no cell in common, and the new one is finished. */
json_t *compare_stored(const char *old_path, const result_set *old, const char *new_path,
                       const result_set *new, double threshold, fault *why);

#endif
