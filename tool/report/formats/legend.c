#include "report/formats/legend.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/formats/text.h"

/* A share of the peak above this is not noise. */
static const double BEYOND_PEAK = 1.1;

static char *describe_gpu(const json_t *gpu) {
    char *text = must(strdup(json_text(gpu, "name")));
    if (json_number(gpu, "memory_bytes") > 0)
        text_extend(&text, ", ", text_of_bytes(json_number(gpu, "memory_bytes")).text);
    if (json_number(gpu, "l2_bytes") > 0)
        text_extend(&text, ", L2 ", text_of_bytes(json_number(gpu, "l2_bytes")).text);
    for (const char *const *key = NAMES("driver", "runtime"); *key; key++)
        if (*json_text(gpu, *key))
            text_extend(&text, text_short(", %s ", *key).text, json_text(gpu, *key));
    return text;
}

static void describe_run(json_t *lines, const json_t *run, const char *prefix) {
    const json_t *machine = json_object_get(run, "machine"), *item;
    const double cores = json_number(machine, "cores");
    if (!isnan(cores))
        json_append_text(lines,
                         text_format("%s%s, %s, %.10s", prefix, json_text(machine, "cpu"),
                                     text_of_count(cores, "core").text, json_text(run, "started")));
    if (json_is_object(json_object_get(run, "gpu")))
        json_append_text(lines, describe_gpu(json_object_get(run, "gpu")));
    char *versions = must(strdup(""));
    size_t index;
    json_array_foreach (json_object_get(run, "backends"), index, item) {
        text_extend(&versions, ", ", json_text(item, "label"));
        if (*json_text(item, "version"))
            text_extend(&versions, " ", json_text(item, "version"));
    }
    json_append_text(lines, versions);
    const char *label;
    json_object_foreach (json_object_get(run, "missing"), label, item)
        json_append_text(lines, text_format("%s: %s", label,
                                            json_is_string(item) ? json_string_value(item) : ""));
}

static void add_sentence(json_t *lines, const char *text) {
    json_array_append_new(lines, json_string(text));
}

json_t *report_preamble(const report *from) {
    json_t *lines = json_array();
    const size_t runs = json_array_size(from->runs);
    for (size_t k = 0; k < runs; k++)
        describe_run(lines, json_array_get(from->runs, k),
                     runs > 1 ? text_short("Run %zu: ", k + 1).text : "");
    if (runs > 1)
        add_sentence(lines, "Ratios compare backends within one run only.");
    return lines;
}

json_t *report_legend(const report *from) {
    json_t *lines = json_array();
    const bool shows_rows = !from->options->summary_only;
    if (shows_rows)
        add_sentence(lines, "Time is per call, from paired rounds, ± half their interquartile "
                            "range; [ ] is a 95% interval.");
    add_sentence(lines, from->some_row_has[FIELD_compute_ns]
                            ? "The limit is the fastest plain copy or fill of as many bytes or, if "
                              "that takes longer, the case's flops at the machine's peak "
                              "(compute). The summary gives geometric means."
                            : "The limit is the fastest plain copy or fill of as many bytes. The "
                              "summary gives geometric means.");
    if (from->most_of_peak > BEYOND_PEAK)
        add_sentence(lines, "Above 100% of a compute limit, a backend does fewer operations than "
                            "the case counts.");
    if (shows_rows && from->some_row_has[FIELD_gflop_per_s])
        add_sentence(
            lines,
            "GF is GFLOP/s (likewise TF and PF), by the operator's own count of operations.");
    for (const row_mark *mark = row_marks; mark->flag; mark++)
        if (shows_rows && mark->meaning && from->some_row_has[mark->flag])
            json_append_text(lines, text_format("\"%s\": %s.", mark->words, mark->meaning));
    if (shows_rows && from->some_row_has[FIELD_below_limit] &&
        from->some_row_has[FIELD_operator_file])
        add_sentence(lines, "If an operator of your own touches only a part of its tensors, define "
                            "bytes_moved in its file.");
    if (json_array_size(from->options->baselines) > 0) {
        char *labels = text_join(from->options->baselines, ", ");
        json_append_text(lines,
                         text_format("Speed-up is over the fastest correct one of: %s.", labels));
        free(labels);
    }
    return lines;
}
