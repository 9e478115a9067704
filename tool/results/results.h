/* The results file: JSON Lines, a run line and then one line a cell. */
#ifndef TOOL_RESULTS_H
#define TOOL_RESULTS_H

#include <stdio.h>

#include "model/row.h"
#include "results/output.h"

enum { RESULTS_FORMAT = 1, RESULTS_MAX_SHARDS = 1000000 };

static inline bool row_has_status(const json_t *row, cell_status status) {
    return text_same_name(json_text(row, "status"), status_name(status));
}

static inline bool row_is_ok(const json_t *row) {
    return row_has_status(row, STATUS_OK);
}

/* Wrong, crashed or timed out. A cell that is unsupported or skipped is no fault of a backend. */
static inline bool row_has_failed(const json_t *row) {
    return row_has_status(row, STATUS_WRONG) || row_has_status(row, STATUS_CRASHED) ||
           row_has_status(row, STATUS_TIMEOUT);
}

/* Names a case at a thread count, from a row or a turn. For the caller to free. */
char *results_turn_key(const json_t *row);

/* The "plan" of a run line. Thread counts are left out, as a suite's depend on the cores. */
short_text results_plan_name(uint64_t cases_hash, int64_t seed, const json_t *settings,
                             const json_t *labels);

/* Significant digits of the numbers in results and in reports for programs. */
#define RESULTS_JSON_FLAGS JSON_REAL_PRECISION(7)

/* JSON has no NaN or infinity: they become null. */
void results_put_number(json_t *row, const char *key, double value);

typedef struct results_writer {
    output_file file; /* the user's; not open if they asked for none */
    FILE *copy;       /* a temporary one, for the report at the end of the run */
    int cells[STATUS_COUNT];
} results_writer;

/* `path` may be null. The second also empties the file. End with results_close either way. */
bool results_open(results_writer *writer, const char *path, output_policy policy, fault *why);
bool results_create(results_writer *writer, const char *path, bool overwrite, fault *why);
/* Each writes all that it is given, or nothing. */
bool results_append_run(results_writer *writer, const json_t *run_line, fault *why);
bool results_append_rows(results_writer *writer, const row_list *rows, fault *why);
bool results_append(results_writer *writer, const json_t *lines, fault *why);
/* The same for lines that the user's file has already. */
bool results_recall(results_writer *writer, const json_t *lines, fault *why);
bool results_close(results_writer *writer, fault *why);

typedef struct result_set {
    /* The run lines. The shards and resumed parts of one plan make one run: the line that was read
     * first, with the others in its "later_parts". */
    json_t *runs;
    /* The result lines, each with "run", an index into `runs`, and after the first, its "part". */
    json_t *rows;
    /* Null, or a temporary file. `rows` has only the offsets of the rows that fit there. */
    FILE *shelf;
} result_set;

void results_free(result_set *stored);

/* A new reference. */
json_t *results_row(const result_set *from, size_t index);

/* Adds a file's lines to `into`, but for damaged ones, which it names on stderr. Run lines gain
 * "finished", "finished_cases" and "damaged_lines". */
bool results_read(result_set *into, FILE *file, const char *path, fault *why);
/* Whether a result line has all that readers rely on. */
bool results_check_row(const json_t *line, fault *why);

static inline size_t run_part_count(const json_t *run) {
    return 1 + json_array_size(json_object_get(run, "later_parts"));
}

static inline const json_t *run_part(const json_t *run, size_t index) {
    return index ? json_array_get(json_object_get(run, "later_parts"), index - 1) : run;
}

/* The run line that a result followed in its file. */
const json_t *results_line_of(const json_t *runs, const json_t *row);

/* Makes a run line part of its run, or a new one, and returns that run's index. `previous` is the
 * run of the lines before it in its file, or null. */
size_t results_add_run(json_t *runs, json_t *line, const json_t *previous);

/* Sentences on unfinished runs, missing shards and differing machines, as an array of strings. */
json_t *results_warnings(const json_t *runs);

typedef enum completeness { RUN_UNFINISHED, RUN_MAYBE_FINISHED, RUN_FINISHED } completeness;

/* The least of its parts'. It cannot be more than RUN_MAYBE_FINISHED if shards are missing. */
completeness results_completeness(const json_t *run);

/* Whether two run lines name the same CPU model, core count and GPU. */
bool results_same_machine(const json_t *run_a, const json_t *run_b);

#endif
