/* What every format shows: results in groups, with the figures that compare them. */
#ifndef TOOL_REPORT_H
#define TOOL_REPORT_H

#include "report/analysis/grouping.h"
#include "sources/filter.h"

typedef struct report_options {
    filter wanted;
    const json_t *dtypes;    /* names; empty for all */
    const json_t *baselines; /* labels; the fastest of them in each case is the yardstick */
    int64_t min_bytes, min_elements;
    bool summary_only;
} report_options;

typedef struct report {
    const json_t *runs;
    const result_set *results;
    grouping groups; /* read them with report_group */
    /* Has each key that is true or positive in some row, and the kinds of flops. */
    json_t *marks;
    json_t *faulty; /* the backends that failed, by run and operator */
    /* One object for each operator, setting and backend. */
    json_t *summary;
    /* What the cases of a trace cost in their model: one object for each run and setting. */
    json_t *models;
    const report_options *options;
} report;

bool report_wants(const report_options *options, const json_t *row);

/* End with report_free either way. */
bool report_build(report *built, const result_set *from, const report_options *options, fault *why);
void report_free(report *built);

/* A new array of rows that were timed in the same rounds. They gain the figures of ranking.h, and
 * "unranked" if their backend failed on any case of the operator. */
json_t *report_group(const report *from, size_t index);
/* A new array of the rows of all groups, for a format that cannot be written a group at a time. */
json_t *report_all_rows(const report *from);

/* The name of the summary's entries that span all the operators. */
#define ALL_OPERATORS "all"

/* Running totals. Starts as zeros; summary_finish frees it and returns the entries. */
typedef struct summary_totals {
    json_t *by_op, *overall;
} summary_totals;

void summary_add(summary_totals *totals, const json_t *group);
json_t *summary_finish(summary_totals *totals);

/* `groups` are those of cases from traces. */
json_t *report_weigh_models(const json_t *groups, const json_t *baselines);

static inline const char *row_device(const json_t *row) {
    return *json_text(row, "device") ? json_text(row, "device") : "cpu";
}

/* What must agree for times to be comparable, such as "cuda, 1 thread, cold". The caller frees it.
 */
char *row_setting(const json_t *row);
/* Gives an entry that stands for rows their setting. */
void copy_setting(json_t *entry, const json_t *row);

/* The shell command that measures a row's cell again. The caller frees it. */
char *row_command(const report *from, const json_t *row);

typedef struct report_format {
    const char *name;
    void (*write)(const report *from, FILE *to);
} report_format;

/* Null after the last. */
const report_format *report_format_at(int index);
const report_format *report_format_named(const char *name, fault *why);

void write_table(const report *from, FILE *to);
void write_markdown(const report *from, FILE *to);
void write_csv(const report *from, FILE *to);
void write_json(const report *from, FILE *to);
void write_html(const report *from, FILE *to);
void write_gbench(const report *from, FILE *to);
void write_spectral_csv(const report *from, FILE *to);
void write_op_bench(const report *from, FILE *to);
void write_op_bench_csv(const report *from, FILE *to);
void write_op_bench_json(const report *from, FILE *to);
void write_opperf_json(const report *from, FILE *to);
void write_opperf_markdown(const report *from, FILE *to);
void write_tf_text(const report *from, FILE *to);

/* One field, which a spreadsheet will take as text. */
void csv_put_text(const char *text, FILE *to);
/* A line of headings, and one for each object of `rows`. */
void csv_put_table(const char *const *columns, const json_t *rows, FILE *to);
/* Text that makes no markup, no HTML, and no new cell or line. */
void markdown_put_text(const char *text, FILE *to);

#endif
