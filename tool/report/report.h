/* What every format shows: results in groups, with the figures that compare them. */
#ifndef TOOL_REPORT_H
#define TOOL_REPORT_H

#include "results/results.h"
#include "suite/filter.h"

typedef struct report_options {
    filter wanted;
    const json_t *dtypes;    /* names; empty for all */
    const json_t *baselines; /* labels; the fastest of them in each case is the yardstick */
    int64_t min_bytes, min_elements;
    bool summary_only;
} report_options;

typedef struct report {
    const json_t *runs;
    /* Arrays of rows that were timed in the same rounds. A row that is ok gains ratio, ratio_low,
     * ratio_high, fastest, gb_per_s, limit_share and, with baselines, speedup. */
    json_t *groups;
    /* One object for each operator, thread count and backend. */
    json_t *summary;
    const report_options *options;
} report;

/* End with report_free either way. */
bool report_build(report *built, const result_set *from, const report_options *options, fault *why);
void report_free(report *built);

/* The name of the summary's entries that span all the operators. */
#define ALL_OPERATORS "all"

json_t *report_summarise(const json_t *groups);

typedef struct report_format {
    const char *name;
    void (*write)(const report *from, FILE *to);
} report_format;

const report_format *report_format_named(const char *name, fault *why);

void write_table(const report *from, FILE *to);
void write_markdown(const report *from, FILE *to);
void write_csv(const report *from, FILE *to);
void write_json(const report *from, FILE *to);
void write_spectral_csv(const report *from, FILE *to);

/* One field, which a spreadsheet will take as text. */
void csv_put_text(const char *text, FILE *to);

#endif
