#include "report/formats/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double NOTABLE_PLAN_NS = 20e6;

const char *const row_headings[ROW_COLUMNS] = {"time", "spread", "vs fastest", "GB/s", "of limit"};

short_text text_of_share(double share) {
    return isnan(share) ? text_short("-") : text_short("%.*f%%", fabs(share) < 0.0995, 100 * share);
}

static short_text text_of_ratio(double ratio) {
    return isnan(ratio) ? text_short("-") : text_short("%s×", text_of_figure(ratio).text);
}

static short_text text_of_rank(const json_t *row) {
    const double ratio = json_number(row, "ratio"), low = json_number(row, "ratio_low");
    if (json_flag(row, "fastest") || isnan(ratio))
        return text_short("%s", isnan(ratio) ? "" : "fastest");
    if (isnan(low))
        return text_short("%s [?]", text_of_ratio(ratio).text);
    return text_short("%s [%s, %s]", text_of_ratio(ratio).text, text_of_figure(low).text,
                      text_of_figure(json_number(row, "ratio_high")).text);
}

void row_figures(const json_t *row, short_text *columns) {
    memset(columns, 0, ROW_COLUMNS * sizeof *columns);
    if (!row_is_ok(row) && *json_text(row, "status"))
        return;
    const double time = json_number(row, "time_ns"), rate = json_number(row, "bytes") / time;
    const double spread = json_number(row, "iqr_ns") / json_number(row, "median_ns") / 2;
    columns[0] = text_of_time(time);
    columns[3] = isnan(rate) ? text_short("-") : text_of_figure(rate);
    if (!row_is_ok(row)) /* the limit */
        return;
    if (json_number(row, "gflop_per_s") > 0)
        columns[3] = text_short("%s GF", text_of_figure(json_number(row, "gflop_per_s")).text);
    columns[1] =
        isnan(spread) ? text_short("unknown") : text_short("±%s", text_of_share(spread).text);
    columns[2] = text_of_rank(row);
    columns[4] = text_of_share(json_number(row, "limit_share"));
}

void extend(char **text, const char *separator, const char *more) {
    char *longer = text_format("%s%s%s", *text, **text ? separator : "", more);
    free(*text);
    *text = longer;
}

static short_text text_of_threads(double threads) {
    return text_short("%.0f thread%s", threads, threads == 1 ? "" : "s");
}

/* The flags that qualify a row's figures. Those with a meaning have a line in the legend. */
static const struct mark {
    const char *flag, *words, *meaning;
} marks[] = {
    {"allocates", "allocates"},
    {"unsettled", "not settled"},
    {"below_limit", "below the limit", "the time is implausibly short of the physical limit"},
    {"replays", "replays", "it was quicker on repeated inputs, so each timed call had new ones"},
    {"ungated", "ungated", "the GPU time includes launch latency"},
    {"stalls", "stalls", "some rounds took far longer than the median, and the time includes them"},
    {"unranked", "not ranked", "it failed on another case of this operator, and so wins none"},
};

char *row_outcome(const json_t *row) {
    char *text = must(strdup(json_text(row, "status")));
    if (!row_is_ok(row)) {
        if (*json_text(row, "reason"))
            extend(&text, ": ", json_text(row, "reason"));
        return text;
    }
    const double in_force = json_number(row, "threads_in_force");
    if (json_number(row, "error") > 0)
        extend(&text, ", ", text_short("error %.0e", json_number(row, "error")).text);
    if (!isnan(in_force) && in_force != json_number(row, "threads"))
        extend(&text, ", on ", text_of_threads(in_force).text);
    if (json_number(row, "flops") > 0 && json_number(row, "prepare_ns") > NOTABLE_PLAN_NS)
        extend(&text, ", plan ", text_of_time(json_number(row, "prepare_ns")).text);
    for (const struct mark *mark = marks; mark < marks + COUNT_OF(marks); mark++)
        if (json_flag(row, mark->flag))
            extend(&text, ", ", mark->words);
    return text;
}

json_t *group_limit(const json_t *group) {
    size_t index;
    const json_t *row;
    json_array_foreach (group, index, row)
        if (json_number(row, "limit_ns") > 0)
            return json_pack(
                "{so sf sO?}", "backend",
                json_sprintf("(%s)", *json_text(row, "limit") ? json_text(row, "limit") : "limit"),
                "time_ns", json_number(row, "limit_ns"), "bytes", json_object_get(row, "bytes"));
    return NULL;
}

char *group_setting(const report *from, const json_t *group) {
    const json_t *row = json_array_get(group, 0);
    const double bytes = json_number(row, "bytes");
    char *text = must(strdup(isnan(bytes) ? "" : text_of_bytes(bytes).text));
    if (*json_text(row, "note"))
        extend(&text, ", ", json_text(row, "note"));
    char *setting = row_setting(row);
    extend(&text, ", ", setting);
    free(setting);
    if (json_flag(row, "oversubscribed"))
        extend(&text, " ", "(more than the cores)");
    if (json_flag(row, "degenerate"))
        extend(&text, ", ", "degenerate");
    const double calls = json_number(row, "count"), traced = json_number(row, "trace_ns");
    if (!isnan(calls))
        extend(&text, ", ", text_short("%.0f call%s", calls, calls == 1 ? "" : "s").text);
    if (!isnan(traced))
        extend(&text, ", ", text_short("%s in the trace", text_of_time(traced).text).text);
    if (json_array_size(from->runs) > 1)
        extend(&text, ", ", text_short("run %.0f", json_number(row, "run") + 1).text);
    return text;
}

static bool has_baseline(const report *from) {
    return json_array_size(from->options->baselines) > 0;
}

const char *const *summary_headings(const report *from) {
    static const char *const headings[2][SUMMARY_COLUMNS] = {
        {"ok", "fastest in", "vs fastest", "worst", "of limit", "worst"},
        {"ok", "fastest in", "speed-up", "worst", "of limit", "worst"}};
    return headings[has_baseline(from)];
}

void summary_figures(const report *from, const json_t *entry, short_text *columns) {
    const bool baseline = has_baseline(from);
    columns[0] = text_short("%.0f/%.0f", json_number(entry, "ok"), json_number(entry, "cases"));
    columns[1] = text_short("%.0f", json_number(entry, "fastest"));
    columns[2] = text_of_ratio(json_number(entry, baseline ? "speedup" : "ratio"));
    columns[3] = text_of_ratio(json_number(entry, baseline ? "worst_speedup" : "worst_ratio"));
    columns[4] = text_of_share(json_number(entry, "limit_share"));
    columns[5] = text_of_share(json_number(entry, "worst_limit_share"));
}

char *summary_failures(const json_t *entry) {
    char *text = must(strdup(""));
    const char *status;
    const json_t *count;
    json_object_foreach (json_object_get(entry, "not_ok"), status, count) {
        extend(&text, ", ", text_short("%.0f", json_number_value(count)).text);
        extend(&text, " ", status);
    }
    return text;
}

void add_line(json_t *lines, char *text) {
    json_array_append_new(lines, text_to_json(text));
    free(text);
}

static char *describe_gpu(const json_t *gpu) {
    char *text = must(strdup(json_text(gpu, "name")));
    if (json_number(gpu, "memory_bytes") > 0)
        extend(&text, ", ", text_of_bytes(json_number(gpu, "memory_bytes")).text);
    if (json_number(gpu, "l2_bytes") > 0)
        extend(&text, ", L2 ", text_of_bytes(json_number(gpu, "l2_bytes")).text);
    for (const char *const *key = NAMES("driver", "runtime"); *key; key++)
        if (*json_text(gpu, *key))
            extend(&text, text_short(", %s ", *key).text, json_text(gpu, *key));
    return text;
}

static void describe_run(json_t *lines, const json_t *run, const char *prefix) {
    const json_t *machine = json_object_get(run, "machine"), *item;
    const double cores = json_number(machine, "cores");
    if (!isnan(cores))
        add_line(lines, text_format("%s%s, %.0f core%s, %.10s", prefix, json_text(machine, "cpu"),
                                    cores, cores == 1 ? "" : "s", json_text(run, "started")));
    if (json_is_object(json_object_get(run, "gpu")))
        add_line(lines, describe_gpu(json_object_get(run, "gpu")));
    char *versions = must(strdup(""));
    size_t index;
    json_array_foreach (json_object_get(run, "backends"), index, item) {
        extend(&versions, ", ", json_text(item, "label"));
        if (*json_text(item, "version"))
            extend(&versions, " ", json_text(item, "version"));
    }
    add_line(lines, versions);
    const char *label;
    json_object_foreach (json_object_get(run, "missing"), label, item)
        add_line(lines,
                 text_format("%s: %s", label, json_is_string(item) ? json_string_value(item) : ""));
}

json_t *report_preamble(const report *from) {
    json_t *lines = json_array();
    const size_t runs = json_array_size(from->runs);
    for (size_t k = 0; k < runs; k++)
        describe_run(lines, json_array_get(from->runs, k),
                     runs > 1 ? text_short("Run %zu: ", k + 1).text : "");
    if (runs > 1)
        json_array_append_new(lines, json_string("Ratios compare backends within one run only."));
    return lines;
}

static bool any_row_has(const report *from, const char *key) {
    return json_flag(from->marks, key);
}

json_t *report_legend(const report *from) {
    json_t *lines = json_array();
    if (!from->options->summary_only)
        json_array_append_new(lines,
                              json_string("Time is per call, from paired rounds, ± half their "
                                          "interquartile range; [ ] is a 95% interval."));
    json_array_append_new(lines,
                          json_string("The limit is the fastest plain copy or fill of as many "
                                      "bytes. The summary gives geometric means."));
    if (!from->options->summary_only && any_row_has(from, "fourier_flops"))
        json_array_append_new(lines,
                              json_string("GF is GFLOP/s, at 5 N log2 N operations for a complex "
                                          "transform and half that for a real one."));
    if (!from->options->summary_only && any_row_has(from, "declared_flops"))
        json_array_append_new(lines, json_string("GF is GFLOP/s, by the count of operations that "
                                                 "the operator's file gives."));
    for (const struct mark *mark = marks; mark < marks + COUNT_OF(marks); mark++)
        if (mark->meaning && !from->options->summary_only && any_row_has(from, mark->flag))
            add_line(lines, text_format("\"%s\": %s.", mark->words, mark->meaning));
    if (has_baseline(from)) {
        char *labels = must(strdup(""));
        for (size_t k = 0; k < json_array_size(from->options->baselines); k++)
            extend(&labels, ", ", json_string_value(json_array_get(from->options->baselines, k)));
        add_line(lines, text_format("Speed-up is over the fastest right one of: %s.", labels));
        free(labels);
    }
    return lines;
}
