/* How run lines belong together, and what a reader should be warned of.
 *
 * The shards and resumed parts of one plan form one run. A run is the run line that was read first,
 * with the other lines in its "later_parts". */
#ifndef TOOL_RESULTS_RUNS_H
#define TOOL_RESULTS_RUNS_H

#include "model/row.h"

static inline size_t run_part_count(const json_t *run) {
    return 1 + json_array_size(json_object_get(run, "later_parts"));
}

static inline const json_t *run_part(const json_t *run, size_t index) {
    return index ? json_array_get(json_object_get(run, "later_parts"), index - 1) : run;
}

/* What the planner of a model's replay left out, or null. It is the same in every part. */
static inline const json_t *run_left_out(const json_t *run) {
    return json_object_get(run, "left_out");
}

/* Adds a run line to its run, or as a new run, and returns the index of that run. `previous` is the
 * run of the preceding lines in the same file, or null. */
size_t runs_add(json_t *runs, json_t *line, const json_t *previous);

/* The run line that a row followed in its file. */
const json_t *runs_line_of(const json_t *runs, const result_row *row);
/* The backend's `name` in a run line, or else the label itself. */
const char *run_backend_name(const json_t *line, const char *label);

typedef enum completeness { RUN_UNFINISHED, RUN_MAYBE_FINISHED, RUN_FINISHED } completeness;

/* That of the run's least complete part. It says nothing about shards that are missing. */
completeness run_completeness(const json_t *run);
bool run_lacks_shards(const json_t *run);
/* Whether lines are damaged, and the run was not resumed to measure their cases again. */
bool run_lost_lines(const json_t *run);

/* A damaged run line leaves the machine unknown. */
static inline bool run_names_machine(const json_t *line) {
    return json_is_object(json_object_get(line, "machine"));
}

/* Whether two run lines name the same CPU model, core count and GPU. */
bool runs_same_machine(const json_t *line_a, const json_t *line_b);
/* The name of a user's operator whose file differs between two run lines, or null. A line that
 * records no checksum agrees with any. */
const char *runs_changed_operator(const json_t *line_a, const json_t *line_b);
/* Such as "AMD EPYC with 2 cores". The caller frees it. */
char *run_describe_machine(const json_t *line);

/* A new array of sentences about unfinished runs, missing shards, edited files and different
 * machines. */
json_t *runs_warnings(const json_t *runs);

#endif
