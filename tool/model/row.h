/* A result row: what one backend did on one case. It is one line of a results file.
 *
 * ROW_FIELDS is the only list of the fields. The struct, the writer, the reader and the reader's
 * checks all come from it. To add a field, add it there and to docs/reference/results.md. */
#ifndef TOOL_MODEL_ROW_H
#define TOOL_MODEL_ROW_H

#include <stddef.h>

#include "base/text.h"

typedef enum cell_status {
    STATUS_OK,
    STATUS_WRONG,
    STATUS_CRASHED,
    STATUS_TIMEOUT,
    STATUS_UNSUPPORTED,
    STATUS_SKIPPED,
    STATUS_COUNT
} cell_status;

const char *status_name(cell_status status);

/* A cell that is unsupported or skipped is not a failure of its backend. */
static inline bool status_is_failure(cell_status status) {
    return status == STATUS_WRONG || status == STATUS_CRASHED || status == STATUS_TIMEOUT;
}

typedef struct time_list {
    double *values; /* owned by the row */
    size_t count;
} time_list;

/* The types of fields, and the value by which each says that a row does not have the field. */
typedef const char *row_TEXT;   /* "". Never null; change it only with row_set_text. */
typedef double row_REAL;        /* NaN. An infinity is written as null. */
typedef double row_WHOLE;       /* NaN. It is written as an integer. */
typedef int row_INT;            /* any value below the field's `least` */
typedef bool row_FLAG;          /* false */
typedef cell_status row_STATUS; /* STATUS_COUNT */
typedef time_list row_TIMES;    /* no values */
typedef json_t *row_NAMES;      /* null; otherwise the row holds a reference to an array */

/* X(type, member, options of a row_field_def), in the order in which a line has them. */
#define ROW_FIELDS(X)                                                                      \
    /* The cell */                                                                         \
    X(TEXT, id, .key = "case", .required = true)                                           \
    X(TEXT, op, .required = true)                                                          \
    X(TEXT, backend, .required = true) /* its label */                                     \
    X(TEXT, device)                    /* read it with row_setting_of */                   \
    X(INT, threads, .required = true, .least = 1)                                          \
    X(STATUS, status, .required = true)                                                    \
    X(TEXT, reason)                                                                        \
    X(FLAG, cold)                                                                          \
    X(FLAG, oversubscribed)                                                                \
    X(FLAG, lacks_operator)                                                                \
    /* The case */                                                                         \
    X(TEXT, dtype)                                                                         \
    X(WHOLE, elements, .not_negative = true)                                               \
    X(WHOLE, bytes, .not_negative = true)                                                  \
    X(REAL, flops)                                                                         \
    X(TEXT, note)                                                                          \
    X(FLAG, degenerate)                                                                    \
    /* What the backend reported, and what the checks found */                             \
    X(WHOLE, threads_in_force)                                                             \
    X(TEXT, method)                                                                        \
    X(REAL, error)                                                                         \
    X(REAL, error_ulps)                                                                    \
    X(WHOLE, checks)                                                                       \
    X(TEXT, checked) /* what was checked, if not the values */                             \
    X(FLAG, allocates)                                                                     \
    X(FLAG, unsettled)                                                                     \
    X(FLAG, replays)                                                                       \
    X(FLAG, tf32)                                                                          \
    X(WHOLE, samples_dropped, .not_negative = true)                                        \
    X(FLAG, throttled)                                                                     \
    X(FLAG, ungated)                                                                       \
    /* The machine's limit for the case */                                                 \
    X(TEXT, limit)                                                                         \
    X(TEXT, limit_method)                                                                  \
    X(REAL, limit_ns)                                                                      \
    X(REAL, memory_ns)                                                                     \
    X(REAL, compute_ns)                                                                    \
    X(TEXT, flops_dtype)                                                                   \
    X(FLAG, below_limit)                                                                   \
    /* Times, per call */                                                                  \
    X(REAL, median_ns)                                                                     \
    X(REAL, iqr_ns, .with = FIELD_median_ns)                                               \
    X(TIMES, samples_ns)                                                                   \
    X(REAL, mean_ns)                                                                       \
    X(REAL, p50_ns)                                                                        \
    X(REAL, p90_ns)                                                                        \
    X(REAL, p99_ns)                                                                        \
    X(REAL, prepare_ns)                                                                    \
    X(REAL, first_call_ns)                                                                 \
    X(REAL, page_faults, .with = FIELD_prepare_ns)                                         \
    X(WHOLE, calls)                                                                        \
    X(WHOLE, calls_per_lap)                                                                \
    X(WHOLE, peak_bytes)                                                                   \
    X(REAL, waited)                                                                        \
    /* From the suite, trace or operator file that listed the case */                      \
    X(NAMES, tags)                                                                         \
    X(TEXT, name)                                                                          \
    X(TEXT, operator_file)                                                                 \
    X(WHOLE, count, .not_negative = true)                                                  \
    X(WHOLE, trace_ns)                                                                     \
    /* Added by the reader: the index of the row's run, and of the part within that run */ \
    X(INT, run, .derived = true)                                                           \
    X(INT, part, .derived = true, .least = 1)                                              \
    /* Added by a report; see report/analysis/ranking.h */                                 \
    X(FLAG, unranked, .derived = true)                                                     \
    X(FLAG, stalls, .derived = true)                                                       \
    X(REAL, time_ns, .derived = true)                                                      \
    X(FLAG, fastest, .derived = true, .with = FIELD_time_ns)                               \
    X(REAL, ratio, .derived = true, .with = FIELD_time_ns)                                 \
    X(REAL, ratio_low, .derived = true, .with = FIELD_time_ns)                             \
    X(REAL, ratio_high, .derived = true, .with = FIELD_time_ns)                            \
    X(REAL, gb_per_s, .derived = true, .with = FIELD_time_ns)                              \
    X(REAL, gflop_per_s, .derived = true)                                                  \
    X(REAL, limit_share, .derived = true, .with = FIELD_time_ns)                           \
    X(REAL, speedup, .derived = true)                                                      \
    X(REAL, speedup_low, .derived = true, .with = FIELD_speedup)                           \
    X(REAL, speedup_high, .derived = true, .with = FIELD_speedup)

/* Start with row_empty, and end with row_free. */
typedef struct result_row {
#define ROW_MEMBER(type, member, ...) row_##type member;
    ROW_FIELDS(ROW_MEMBER)
#undef ROW_MEMBER
    /* The members of a stored line that the fields do not hold, so that a report can pass them on.
     * Null if there are none. */
    json_t *other;
} result_row;

/* FIELD_median_ns and so on, for code that lists fields, such as the columns of a CSV file. */
typedef enum row_field {
    FIELD_NONE,
#define ROW_ENUMERATOR(type, member, ...) FIELD_##member,
    ROW_FIELDS(ROW_ENUMERATOR)
#undef ROW_ENUMERATOR
        FIELD_END
} row_field;

/* A list of fields that ends with FIELD_NONE. */
#define FIELDS(...) ((const row_field[]){__VA_ARGS__, FIELD_NONE})

typedef enum row_type {
    ROW_TEXT,
    ROW_REAL,
    ROW_WHOLE,
    ROW_INT,
    ROW_FLAG,
    ROW_STATUS,
    ROW_TIMES,
    ROW_NAMES
} row_type;

typedef struct row_field_def {
    row_type type;
    const char *member;
    size_t offset, size; /* in a result_row */
    const char *key;     /* in JSON, if that differs from the member's name */
    bool required;       /* a line without it is damaged */
    bool not_negative;   /* a line with a negative number is damaged */
    int least;           /* the smallest value of an INT */
    bool derived;        /* it is computed anew, and never read from a file */
    row_field with;      /* in a row that has that field, this one is null or false, not left out */
} row_field_def;

extern const row_field_def row_field_defs[FIELD_END];

result_row row_empty(void);
/* Leaves an empty row. A row of zeros may be freed too. */
void row_free(result_row *row);
result_row row_copy(const result_row *row);

/* `field` is a text member of a row, such as &row.method. It gets a copy, mended to be UTF-8. */
void row_set_text(const char **field, const char *text);
void row_set_times(time_list *field, const double *values, size_t count);
void row_clear(result_row *row, row_field field);

static inline bool row_ok(const result_row *row) {
    return row->status == STATUS_OK;
}

static inline bool row_failed(const result_row *row) {
    return status_is_failure(row->status);
}

bool row_has(const result_row *row, row_field field);
const char *row_key(row_field field);
/* A new reference to the field's value, or null if the row's line leaves the field out. */
json_t *row_value(const result_row *row, row_field field);

/* A new object: the row's line. */
json_t *row_to_json(const result_row *row);
/* Refuses a line that is damaged. End with row_free either way. */
bool row_from_json(result_row *row, const json_t *line, fault *why);
/* Takes the members of `object` that the row does not have yet, such as a listed case's tags. */
void row_add_missing(result_row *row, const json_t *object);

/* What two rows must share for their times to be comparable. */
typedef struct run_setting {
    const char *device; /* borrowed from the row */
    int threads;
    bool cold;
} run_setting;

run_setting row_setting_of(const result_row *row);
bool setting_equal(run_setting a, run_setting b);
/* Such as "cuda, 1 thread, cold". The caller frees it. */
char *setting_text(run_setting setting);
/* Adds "threads", "device" and "cold" to a JSON object. */
void setting_put(json_t *object, run_setting setting);

/* Owns its rows. Starts as zeros; add a row with `*APPEND(list.rows, list.count) = row`. */
typedef struct row_list {
    result_row *rows;
    size_t count;
} row_list;

void row_list_free(row_list *list);

#define FOR_EACH_ROW(row, list) \
    for (result_row *row = (list)->rows; row && row < (list)->rows + (list)->count; row++)

#endif
