/* The results file: JSON Lines, a run line and then one line a cell. */
#ifndef TOOL_RESULTS_H
#define TOOL_RESULTS_H

#include <stdio.h>

#include "base/text.h"

enum { RESULTS_FORMAT = 1 };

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
    json_t *runs; /* the run lines */
    json_t *rows; /* the result lines, each with "run", an index into `runs` */
} result_set;

/* Adds a file's lines to `into`. */
bool results_read(result_set *into, FILE *file, const char *path, fault *why);

/* Whether two run lines name the same CPU model, core count and GPU. */
bool results_same_machine(const json_t *run_a, const json_t *run_b);

#endif
