/* One line a cell, or with --summary one a summary entry. Columns are only ever added, at the end.
 */
#include <string.h>

#include "base/printable.h"
#include "report/analysis/report.h"

/* An apostrophe keeps a spreadsheet from taking the text for a formula. Tabs and newlines are part
 * of CSV; other control characters become spaces. */
void csv_put_text(const char *text, FILE *to) {
    const char *first = text;
    while (*first == ' ' || (*first != '\t' && control_length(first)))
        first += *first == ' ' ? 1 : control_length(first);
    const bool formula = *first && strchr("=+-@\t", *first);
    const bool quoted = strpbrk(text, ",;\"\t\n");
    fprintf(to, "%s%s", quoted ? "\"" : "", formula ? "'" : "");
    for (size_t control; *text; text += control ? control : 1) {
        control = strchr("\t\n", *text) ? 0 : control_length(text);
        fprintf(to, *text == '"' ? "%c\"" : "%c", control ? ' ' : *text);
    }
    fputs(quoted ? "\"" : "", to);
}

static void put_line(const char *const *columns, const json_t *row, FILE *to) {
    for (const char *const *column = columns; *column; column++) {
        const json_t *value = json_object_get(row, *column);
        if (!row || json_is_string(value))
            csv_put_text(row ? json_string_value(value) : *column, to);
        else if (json_is_number(value) || json_is_boolean(value))
            json_dumpf(value, to, JSON_ENCODE_ANY | RESULTS_JSON_FLAGS);
        fputc(column[1] ? ',' : '\n', to);
    }
}

static void put_lines(const char *const *columns, const json_t *rows, FILE *to) {
    for (size_t k = 0; k < json_array_size(rows); k++)
        put_line(columns, json_array_get(rows, k), to);
}

void csv_put_table(const char *const *columns, const json_t *rows, FILE *to) {
    put_line(columns, NULL, to);
    put_lines(columns, rows, to);
}

void write_csv(const report *from, FILE *to) {
    const char *const *summary_columns =
        NAMES("op", "threads", "backend", "cases", "ok", "fastest", "ratio", "worst_ratio",
              "limit_share", "worst_limit_share", "speedup", "worst_speedup", "device", "cold");
    const char *const *columns =
        NAMES("case", "op", "backend", "device", "threads", "status", "median_ns", "mean_ns",
              "iqr_ns", "p50_ns", "p90_ns", "p99_ns", "first_call_ns", "ratio", "ratio_low",
              "ratio_high", "speedup", "elements", "bytes", "gb_per_s", "limit_ns", "limit_share",
              "peak_bytes", "error", "error_ulps", "threads_in_force", "allocates", "unsettled",
              "oversubscribed", "degenerate", "name", "run", "reason", "prepare_ns", "gflop_per_s",
              "note", "count", "trace_ns", "cold", "below_limit", "replays", "ungated",
              "page_faults", "time_ns", "stalls", "unranked");
    if (from->options->summary_only) {
        csv_put_table(summary_columns, from->summary, to);
        return;
    }
    put_line(columns, NULL, to);
    for (size_t k = 0; k < from->groups.count; k++) {
        json_t *group = report_group(from, k);
        put_lines(columns, group, to);
        json_decref(group);
    }
}
