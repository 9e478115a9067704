#include "report/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "base/stats.h"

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

static double *samples_of(const json_t *row, size_t *count) {
    const json_t *list = json_object_get(row, "samples_ns");
    *count = json_array_size(list);
    double *samples = zeroed(*count, sizeof *samples);
    for (size_t k = 0; k < *count; k++)
        samples[k] = json_number_value(json_array_get(list, k));
    return samples;
}

static estimate ratio_of(const json_t *row, const json_t *to) {
    size_t count, other_count;
    double *samples = samples_of(row, &count), *others = samples_of(to, &other_count);
    /* A case that was resumed halfway has rows from different rounds. */
    const bool same_part = json_integer_value(json_object_get(row, "part")) ==
                           json_integer_value(json_object_get(to, "part"));
    const estimate ratio =
        same_part && count > 0 && count == other_count
            ? stats_paired_ratio(samples, others, count)
            : (estimate){json_number(row, "median_ns") / json_number(to, "median_ns"), NAN, NAN};
    free(samples);
    free(others);
    return ratio;
}

/* By paired ratios, like the figures shown, among the rows whose label is in `labels` if given. */
static const json_t *fastest_of(const json_t *group, const json_t *labels) {
    const json_t *fastest = NULL, *row;
    size_t index;
    json_array_foreach (group, index, row)
        if (row_is_ok(row) && (!labels || json_has_name(labels, json_text(row, "backend"))) &&
            (!fastest || ratio_of(row, fastest).value < 1))
            fastest = row;
    return fastest;
}

static void compare_group(json_t *group, const json_t *baselines) {
    const json_t *fastest = fastest_of(group, NULL);
    const json_t *baseline = json_array_size(baselines) ? fastest_of(group, baselines) : NULL;
    size_t index;
    json_t *row;
    json_array_foreach (group, index, row) {
        if (!row_is_ok(row))
            continue;
        const estimate ratio = ratio_of(row, fastest);
        const double median = json_number(row, "median_ns");
        json_object_set_new(row, "fastest", json_boolean(row == fastest));
        results_put_number(row, "ratio", ratio.value);
        results_put_number(row, "ratio_low", ratio.low);
        results_put_number(row, "ratio_high", ratio.high);
        results_put_number(row, "gb_per_s", json_number(row, "bytes") / median);
        if (json_object_get(row, "flops"))
            results_put_number(row, "gflop_per_s", json_number(row, "flops") / median);
        results_put_number(row, "limit_share", json_number(row, "limit_ns") / median);
        if (baseline)
            results_put_number(row, "speedup", ratio_of(baseline, row).value);
    }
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

/* Adds the label of every row to `labels`, wanted or not. */
static void group_rows(report *built, json_t *labels) {
    for (size_t k = 0; k < json_array_size(built->results->rows); k++) {
        json_t *row = results_row(built->results, k);
        json_object_set_new(labels, json_text(row, "backend"), json_true());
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
    compare_group(group, from->options->baselines);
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

static void note_marks(json_t *marks, const json_t *group) {
    size_t index;
    const char *key;
    json_t *row, *value;
    json_array_foreach (group, index, row)
        json_object_foreach (row, key, value)
            if (json_is_true(value) || json_number_value(value) > 0)
                json_object_set_new(marks, key, json_true());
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
    *built = (report){from->runs, from, .marks = json_object(), .options = options};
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
    json_decref(built->summary);
    json_decref(built->models);
}
