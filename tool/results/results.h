/* The results file: JSON Lines, a run line and then one line a cell. */
#ifndef TOOL_RESULTS_H
#define TOOL_RESULTS_H

#include <stdio.h>

#include "base/text.h"

enum { RESULTS_FORMAT = 1, RESULTS_MAX_SHARDS = 1000000 };

typedef enum cell_status {
    STATUS_OK,
    STATUS_WRONG,
    STATUS_CRASHED,
    STATUS_TIMEOUT,
    STATUS_UNSUPPORTED,
    STATUS_SKIPPED,
    STATUS_COUNT
} cell_status;

static inline const char *status_name(cell_status status) {
    static const char *const names[STATUS_COUNT] = {"ok",      "wrong",       "crashed",
                                                    "timeout", "unsupported", "skipped"};
    return names[status];
}

static inline bool row_has_status(const json_t *row, cell_status status) {
    return text_same_name(json_text(row, "status"), status_name(status));
}

static inline bool row_is_ok(const json_t *row) {
    return row_has_status(row, STATUS_OK);
}

/* Significant digits of the numbers in results and in reports for programs. */
#define RESULTS_JSON_FLAGS JSON_REAL_PRECISION(7)

/* JSON has no NaN or infinity: they become null. */
void results_put_number(json_t *row, const char *key, double value);

/* Opens a file for output. It must not exist yet, unless `overwrite` or it is a device or pipe. */
FILE *results_open_output(const char *path, bool overwrite, fault *why);

typedef struct results_writer {
    const char *path;
    FILE *file; /* the user's; null if they asked for none */
    FILE *copy; /* a temporary one, for the report at the end of the run */
    int failed_cells;
} results_writer;

/* `path` may be null. */
bool results_create(results_writer *writer, const char *path, bool overwrite, fault *why);
/* Writes and flushes each element of `lines`. */
bool results_append(results_writer *writer, const json_t *lines, fault *why);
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

/* Adds a file's lines to `into`. */
bool results_read(result_set *into, FILE *file, const char *path, fault *why);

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

/* Sentences on missing shards and on differing machines, as an array of strings. */
json_t *results_warnings(const json_t *runs);

/* Whether two run lines name the same CPU model, core count and GPU. */
bool results_same_machine(const json_t *run_a, const json_t *run_b);

#endif
