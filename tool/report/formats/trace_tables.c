/* Traced models in words and tables, which each format for people lays out in its own way. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/formats/text.h"

enum { UNCOVERED_SHOWN = 5 };

static json_t *add_sheet(json_t *sheets, char *title) {
    json_t *sheet = json_pack("{so s[] s[]}", "title", text_to_json(title), "tables", "notes");
    json_array_append_new(sheets, sheet);
    free(title);
    return sheet;
}

static void add_row(json_t *rows, const char *const *cells) {
    json_t *row = json_array();
    for (; *cells; cells++)
        json_array_append_new(row, text_to_json(*cells));
    json_array_append_new(rows, row);
}

/* Returns its rows. */
static json_t *add_table(json_t *sheet, const char *align, const char *const *headings) {
    json_t *rows = json_array();
    add_row(rows, headings);
    json_array_append_new(json_object_get(sheet, "tables"),
                          json_pack("{ss so}", "align", align, "rows", rows));
    return rows;
}

static short_text time_at(const json_t *entry, const char *key) {
    const double time = json_number(entry, key);
    if (isnan(time) || time == 0)
        return text_short("-");
    return text_short("%s%s", time < 0 ? "-" : "", text_of_time(fabs(time)).text);
}

static short_text count_at(const json_t *entry, const char *key) {
    return isnan(json_number(entry, key)) ? text_short("-")
                                          : text_short("%.0f", json_number(entry, key));
}

static short_text saved_share(const json_t *entry, double scale) {
    const double share = json_number(entry, "saved_share") * scale;
    return text_of_share(share == 0 ? NAN : fabs(share) < 0.0005 ? 0 : share);
}

static const json_t *run_of(const report *from, const json_t *model) {
    return json_array_get(from->runs, json_integer_value(json_object_get(model, "run")));
}

/* The part of the traces' operator time that these cases took; NaN if that is unknown. */
static double traced_share(const report *from, const json_t *model) {
    double total = 0;
    size_t index;
    const json_t *trace;
    json_array_foreach (json_object_get(run_of(from, model), "traces"), index, trace)
        total += json_number(trace, "total_ns");
    return total > 0 ? json_number(model, "trace_ns") / total : NAN;
}

static char *name_baseline(const json_t *model) {
    const json_t *labels = json_object_get(model, "baselines");
    char *text = must(strdup(json_array_size(labels) ? "" : "the trace"));
    for (size_t k = 0; k < json_array_size(labels); k++)
        extend(&text, " or ", json_string_value(json_array_get(labels, k)));
    return text;
}

static char *advise(const json_t *operation, const json_t *model, const char *baseline) {
    const char *use = json_string_value(json_object_get(operation, "use"));
    size_t index;
    const json_t *each;
    json_array_foreach (json_object_get(operation, "backends"), index, each) {
        const double ok = json_number(each, "ok"), cases = json_number(operation, "cases");
        if (use && strcmp(json_text(each, "backend"), use) == 0)
            return ok < cases ? text_format("%s, for %.0f of %.0f cases", use, ok, cases)
                              : text_format("%s", use);
    }
    return json_array_size(json_object_get(model, "baselines")) ? text_format("keep %s", baseline)
                                                                : text_format("no change");
}

static void add_operators(json_t *sheet, const json_t *model, const char *baseline) {
    char *before = text_format("in %s", baseline);
    json_t *rows =
        add_table(sheet, "lrrlrr", NAMES("operator", "calls", before, "use", "time then", "saves"));
    size_t index;
    const json_t *each;
    json_array_foreach (json_object_get(model, "operators"), index, each) {
        char *advice = advise(each, model, baseline);
        add_row(rows, NAMES(json_text(each, "op"), count_at(each, "calls").text,
                            time_at(each, "baseline_ns").text, advice,
                            time_at(each, "time_ns").text, time_at(each, "saved_ns").text));
        free(advice);
    }
    free(before);
}

/* Returns whether a backend lacks cases. */
static bool add_backends(json_t *sheet, const json_t *model, double traced) {
    json_t *rows = add_table(
        sheet, "lrrrrrl",
        NAMES("backend", "cases", "time", "saves", "of these calls", "of the model", "failures"));
    const double cases = json_number(model, "cases");
    bool lacking = false;
    size_t index;
    const json_t *each;
    json_array_foreach (json_object_get(model, "backends"), index, each) {
        const double ok = json_number(each, "ok");
        lacking |= ok < cases;
        add_row(rows,
                NAMES(json_text(each, "backend"), text_short("%.0f/%.0f", ok, cases).text,
                      ok > 0 ? time_at(each, "time_ns").text : "-", time_at(each, "saved_ns").text,
                      saved_share(each, 1).text, saved_share(each, traced).text,
                      json_number(each, "failed") > 0 ? count_at(each, "failed").text : ""));
    }
    add_row(rows, NAMES("(as advised)", "", time_at(model, "time_ns").text,
                        time_at(model, "saved_ns").text, saved_share(model, 1).text,
                        saved_share(model, traced).text, ""));
    return lacking;
}

static bool has_backend(const json_t *model, const char *label) {
    const json_t *backends = json_object_get(model, "backends");
    for (size_t k = 0; k < json_array_size(backends); k++)
        if (strcmp(json_text(json_array_get(backends, k), "backend"), label) == 0)
            return true;
    return false;
}

static char *run_suffix(const report *from, double run) {
    return json_array_size(from->runs) > 1 ? text_format(", run %.0f", run + 1) : must(strdup(""));
}

static void add_model(json_t *sheets, const report *from, const json_t *model) {
    char *setting = row_setting(model), *baseline = name_baseline(model);
    char *run = run_suffix(from, json_number(model, "run"));
    json_t *sheet = add_sheet(sheets, text_format("In the traced model: %s%s", setting, run));
    json_t *notes = json_object_get(sheet, "notes");
    const double traced = traced_share(from, model);
    const bool measured = json_array_size(json_object_get(model, "baselines")) > 0;
    add_operators(sheet, model, baseline);
    const bool lacking = add_backends(sheet, model, traced);
    add_line(notes,
             text_format("Each case counts as often as the model calls it. Savings are against "
                         "%s%s.",
                         baseline,
                         measured ? ""
                                  : ", whose times include the profiler's overhead and may "
                                    "come from another machine or thread count; run with "
                                    "-b torch to compare like with like"));
    add_line(notes, text_format("A backend is advised only where its gain is at least 3%%, and "
                                "beyond the noise of the rounds."));
    if (!isnan(traced))
        add_line(notes, text_format("These calls took %s of the trace's operator time; the share "
                                    "of the model is scaled by that, as an estimate.",
                                    text_of_share(traced).text));
    if (lacking)
        add_line(notes, text_format("A case that a backend lacks or fails keeps its time in %s. "
                                    "None is advised for an operator on which it failed.",
                                    baseline));
    if (measured && json_number(model, "cases_from_trace") > 0)
        add_line(notes, text_format("%s has no time for %s of the cases, so the trace's is used.",
                                    baseline, count_at(model, "cases_from_trace").text));
    if (json_number(model, "approximate_cases") > 0)
        add_line(notes, text_format("%s of the cases only come close to the traced call; --tag "
                                    "approximate selects them.",
                                    count_at(model, "approximate_cases").text));
    if (has_backend(model, "opmark"))
        add_line(notes, text_format("opmark is timed as a C call; -b opmark-py includes the cost "
                                    "of calling it from Python."));
    if (strcmp(row_device(model), "cpu") != 0)
        add_line(notes, text_format("A trace's times may cover only the launch of GPU work."));
    free(setting);
    free(baseline);
    free(run);
}

static void add_coverage(json_t *sheets, const json_t *trace, const char *run) {
    const double total = json_number(trace, "total_ns");
    const json_t *uncovered = json_object_get(trace, "uncovered");
    json_t *sheet = add_sheet(
        sheets, text_format("opmark does not cover %s of %s%s",
                            text_of_share(1 - json_number(trace, "covered_ns") / total).text,
                            json_text(trace, "file"), run));
    json_t *rows = json_array_size(uncovered)
                       ? add_table(sheet, "lrrr", NAMES("not covered", "calls", "time", "share"))
                       : NULL;
    for (size_t k = 0; k < json_array_size(uncovered) && k < UNCOVERED_SHOWN; k++) {
        const json_t *each = json_array_get(uncovered, k);
        add_row(rows, NAMES(json_text(each, "name"), count_at(each, "count").text,
                            time_at(each, "ns").text,
                            text_of_share(json_number(each, "ns") / total).text));
    }
    add_line(json_object_get(sheet, "notes"),
             text_format("Its top-level operators took %s in all.%s",
                         time_at(trace, "total_ns").text,
                         json_array_size(uncovered) > UNCOVERED_SHOWN
                             ? " These are the largest; --format json lists more."
                             : ""));
}

json_t *report_sheets(const report *from) {
    json_t *sheets = json_array();
    size_t run_index, index;
    const json_t *run, *each;
    json_array_foreach (from->runs, run_index, run) {
        json_array_foreach (from->models, index, each)
            if (run_of(from, each) == run)
                add_model(sheets, from, each);
        char *suffix = run_suffix(from, (double)run_index);
        json_array_foreach (json_object_get(run, "traces"), index, each)
            add_coverage(sheets, each, suffix);
        free(suffix);
    }
    return sheets;
}
