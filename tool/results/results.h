/* The results file. It is JSON Lines: a run line, and then one result line per cell. */
#ifndef TOOL_RESULTS_H
#define TOOL_RESULTS_H

#include <stdio.h>

#include "model/row.h"
#include "results/output.h"
#include "results/packed_row.h"

enum { RESULTS_FORMAT = 1, RESULTS_MAX_SHARDS = 1000000 };

/* The significant digits of numbers in results, and in the reports that programs read. */
#define RESULTS_JSON_FLAGS JSON_REAL_PRECISION(7)

/* JSON has no NaN or infinity, so they become null. */
void results_put_number(json_t *object, const char *key, double value);

/* Identifies a case at one thread count. The caller frees it. */
char *results_case_key(const char *id, int threads);

/* The same for a turn of a schedule. */
static inline char *results_turn_key(const json_t *turn) {
    return results_case_key(json_text(turn, "case"), (int)json_number(turn, "threads"));
}

/* The "plan" of a run line: a hash that the shards of one job share. It leaves out the thread
 * counts, because a suite's counts depend on the number of cores. */
short_text results_plan_name(uint64_t cases_hash, int64_t seed, const json_t *settings,
                             const json_t *labels);

/* Writing */

typedef struct results_writer {
    output_file file; /* the user's file; not open if they asked for none */
    /* A temporary file with the same lines. The report at the end of the run reads it, and the
     * user's file is restored from it if that is lost. */
    FILE *copy;
    int cells[STATUS_COUNT];
} results_writer;

/* `path` may be null. results_create also empties the file. End with results_close either way. */
bool results_open(results_writer *writer, const char *path, output_policy policy, fault *why);
bool results_create(results_writer *writer, const char *path, bool overwrite, fault *why);
/* Each writes all that it is given, or nothing. */
bool results_append_run(results_writer *writer, const json_t *run_line, fault *why);
bool results_append_rows(results_writer *writer, const row_list *rows, fault *why);
/* For a resumed run: adds a run line or rows that the user's file already has to the copy alone. */
bool results_recall(results_writer *writer, const json_t *run_line, const row_list *rows,
                    fault *why);
bool results_close(results_writer *writer, fault *why);

/* Reading */

/* The lines of one or more files. Starts as zeros. */
typedef struct result_set {
    json_t *runs; /* the run lines, joined into runs as results/runs.h describes */
    packed_row **rows;
    size_t row_count;
} result_set;

/* Adds a file's lines to `into`. Damaged lines are left out, and named on stderr. Run lines gain
 * "finished", "finished_cases" and "damaged_lines", and rows gain `run` and `part`. */
bool results_read(result_set *into, FILE *file, const char *path, fault *why);
void results_free(result_set *stored);

/* End with row_free. */
static inline result_row results_row(const result_set *from, size_t index) {
    return row_unpack(from->rows[index]);
}

#endif
