#include "report/analysis/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "report/analysis/ranking.h"

const report_format *report_format_at(int index) {
    static const report_format formats[] = {{"table", write_table},
                                            {"csv", write_csv},
                                            {"json", write_json},
                                            {"md", write_markdown},
                                            {"html", write_html},
                                            {"gbench", write_gbench},
                                            {"spectral-csv", write_spectral_csv},
                                            {"op-bench", write_op_bench},
                                            {"op-bench-csv", write_op_bench_csv},
                                            {"op-bench-json", write_op_bench_json},
                                            {"opperf-json", write_opperf_json},
                                            {"opperf-md", write_opperf_markdown},
                                            {"tf-text", write_tf_text}};
    return index < COUNT_OF(formats) ? &formats[index] : NULL;
}

const report_format *report_format_named(const char *name, fault *why) {
    lookup search = lookup_start(text_same_name(name, "markdown") ? "md"
                                 : text_same_name(name, "htm")    ? "html"
                                                                  : name);
    for (int k = 0; report_format_at(k); k++)
        if (lookup_matches(&search, report_format_at(k)->name))
            return report_format_at(k);
    lookup_explain(&search, "format", why);
    return NULL;
}

char *row_setting(const json_t *row) {
    const bool on_cpu = strcmp(row_device(row), "cpu") == 0;
    const double threads = json_number(row, "threads");
    return text_format("%s%s%.0f thread%s%s", on_cpu ? "" : row_device(row), on_cpu ? "" : ", ",
                       threads, threads == 1 ? "" : "s", json_flag(row, "cold") ? ", cold" : "");
}

void copy_setting(json_t *entry, const json_t *row) {
    json_object_set(entry, "threads", json_object_get(row, "threads"));
    json_object_set_new(entry, "device", json_string(row_device(row)));
    json_object_set_new(entry, "cold", json_boolean(json_flag(row, "cold")));
}

static bool has_wanted_dtype(const char *id, const json_t *dtypes) {
    const char *at = strstr(id, "/dtype=");
    at = at ? at + strlen("/dtype=") : "";
    return json_array_size(dtypes) == 0 ||
           json_has_name(dtypes, text_short("%.*s", (int)strcspn(at, "/"), at).text);
}

bool report_wants(const report_options *options, const json_t *row) {
    const char *id = json_text(row, "case");
    return filter_accepts(&options->wanted, id, row) && has_wanted_dtype(id, options->dtypes) &&
           !(json_number(row, "bytes") < (double)options->min_bytes) &&
           !(json_number(row, "elements") < (double)options->min_elements);
}

static char *entrant_key(const json_t *row) {
    return text_format("%.0f %s\n%s", json_number(row, "run"), json_text(row, "op"),
                       json_text(row, "backend"));
}

/* Notes the label and any failure of every row, wanted or not. */
static void group_rows(report *built, json_t *labels) {
    for (size_t k = 0; k < json_array_size(built->results->rows); k++) {
        json_t *row = results_row(built->results, k);
        json_object_set_new(labels, json_text(row, "backend"), json_true());
        if (row_has_failed(row)) {
            char *key = entrant_key(row);
            json_object_set_new(built->faulty, key, json_true());
            free(key);
        }
        if (report_wants(built->options, row)) {
            char *setting = row_setting(row);
            char *variant = text_format("%.0f %s", json_number(row, "run"), setting);
            grouping_add(&built->groups, k, json_text(row, "case"), variant);
            free(variant);
            free(setting);
        }
        json_decref(row);
    }
    grouping_finish(&built->groups);
}

static bool check_baselines(json_t *labels, const json_t *baselines, fault *why) {
    for (size_t k = 0; json_object_size(labels) > 0 && k < json_array_size(baselines); k++) {
        lookup search = lookup_start(json_string_value(json_array_get(baselines, k)));
        void *at = json_object_iter(labels);
        while (at && !lookup_matches(&search, json_object_iter_key(at)))
            at = json_object_iter_next(labels, at);
        if (!at)
            return lookup_refuse(&search, "baseline", why);
    }
    return true;
}

json_t *report_group(const report *from, size_t index) {
    json_t *group = grouping_rows(&from->groups, index, from->results);
    for (size_t k = 0; k < json_array_size(group); k++) {
        json_t *row = json_array_get(group, k);
        char *key = entrant_key(row);
        if (row_is_ok(row) && json_flag(from->faulty, key))
            json_object_set_new(row, "unranked", json_true());
        free(key);
    }
    ranking_compare(group, from->options->baselines);
    return group;
}

json_t *report_all_rows(const report *from) {
    json_t *rows = json_array();
    for (size_t k = 0; k < from->groups.count; k++) {
        json_t *group = report_group(from, k);
        json_array_extend(rows, group);
        json_decref(group);
    }
    return rows;
}

static bool is_fourier(const json_t *row) {
    return !json_object_get(row, "operator_file") && text_ends_with(json_text(row, "op"), "fftn");
}

static void note_marks(json_t *marks, const json_t *group) {
    size_t index;
    const char *key;
    json_t *row, *value;
    json_array_foreach (group, index, row) {
        json_object_foreach (row, key, value)
            if (json_is_true(value) || json_number_value(value) > 0)
                json_object_set_new(marks, key, json_true());
        if (json_number(row, "gflop_per_s") > 0)
            json_object_set_new(marks, is_fourier(row) ? "fourier_flops" : "declared_flops",
                                json_true());
    }
}

static void sum_up(report *built) {
    summary_totals totals = {0};
    json_t *traced = json_array();
    for (size_t k = 0; k < built->groups.count; k++) {
        json_t *group = report_group(built, k);
        summary_add(&totals, group);
        note_marks(built->marks, group);
        if (json_number(json_array_get(group, 0), "count") > 0)
            json_array_append(traced, group);
        json_decref(group);
    }
    built->summary = summary_finish(&totals);
    built->models = report_weigh_models(traced, built->options->baselines);
    json_decref(traced);
}

bool report_build(report *built, const result_set *from, const report_options *options,
                  fault *why) {
    *built = (report){from->runs, from, .marks = json_object(), .faulty = json_object(),
                      .options = options};
    json_t *labels = json_object();
    group_rows(built, labels);
    const bool known = check_baselines(labels, options->baselines, why);
    json_decref(labels);
    if (!known)
        return false;
    if (json_array_size(from->rows) > 0 && built->groups.count == 0)
        return REFUSE(why, "none of the %zu results passes the filters",
                      json_array_size(from->rows));
    sum_up(built);
    return true;
}

void report_free(report *built) {
    grouping_free(&built->groups);
    json_decref(built->marks);
    json_decref(built->faulty);
    json_decref(built->summary);
    json_decref(built->models);
}
