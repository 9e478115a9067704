#include "report/formats/trace_tables.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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

/* Returns the table's array of rows. */
static json_t *add_table(json_t *sheet, const char *align, const char *const *headings) {
    json_t *rows = json_array();
    add_row(rows, headings);
    json_array_append_new(json_object_get(sheet, "tables"),
                          json_pack("{ss so}", "align", align, "rows", rows));
    return rows;
}

static short_text time_cell(double time_ns) {
    if (isnan(time_ns) || time_ns == 0)
        return text_short("-");
    return text_short("%s%s", time_ns < 0 ? "-" : "", text_of_time(fabs(time_ns)).text);
}

static short_text count_cell(double count) {
    return isnan(count) ? text_short("-") : text_short("%.0f", count);
}

/* No saving shows as "-", and a tiny one as "0.0%" without a sign. */
static short_text share_cell(double share) {
    return text_of_share(share == 0 ? NAN : fabs(share) < 0.0005 ? 0 : share);
}

/* The share of the traces' operator time that the model's cases took; NaN if that is unknown. */
static double traced_share(const report *from, const model_cost *model) {
    const json_t *run = json_array_get(from->runs, (size_t)model->first.run), *trace;
    double total = 0;
    size_t index;
    json_array_foreach (json_object_get(run, "traces"), index, trace)
        total += json_number(trace, "total_ns");
    return total > 0 ? model->whole.trace_ns / total : NAN;
}

static char *describe_advice(const cost_totals *op, const model_cost *model, const char *baseline) {
    if (!op->advised)
        return json_array_size(model->baselines) ? text_format("keep %s", baseline)
                                                 : text_format("no change");
    return op->advised->ok < op->cases ? text_format("%s, for %zu of %zu cases", op->advised->label,
                                                     op->advised->ok, op->cases)
                                       : text_format("%s", op->advised->label);
}

static void add_operators(json_t *sheet, const model_cost *model, const char *baseline) {
    char *before = text_format("in %s", baseline);
    json_t *rows =
        add_table(sheet, "lrrlrr", NAMES("operator", "calls", before, "use", "time then", "saves"));
    for (size_t k = 0; k < model->operator_count; k++) {
        const cost_totals *op = &model->operators[k];
        char *advice = describe_advice(op, model, baseline);
        add_row(rows, NAMES(op->op, count_cell(op->calls).text, time_cell(op->baseline_ns).text,
                            advice, time_cell(op->baseline_ns - op->saved_ns).text,
                            time_cell(op->saved_ns).text));
        free(advice);
    }
    free(before);
}

static void add_backends(json_t *sheet, const cost_totals *whole, double traced) {
    json_t *rows = add_table(
        sheet, "lrrrrrl",
        NAMES("backend", "cases", "time", "saves", "of these calls", "of the model", "failures"));
    for (size_t k = 0; k < whole->backend_count; k++) {
        const backend_cost *each = &whole->backends[k];
        const double share = each->saved_ns / whole->baseline_ns;
        add_row(rows, NAMES(each->label, text_short("%zu/%zu", each->ok, whole->cases).text,
                            time_cell(each->ok ? whole->baseline_ns - each->saved_ns : NAN).text,
                            time_cell(each->saved_ns).text, share_cell(share).text,
                            share_cell(share * traced).text,
                            each->failed ? text_short("%zu", each->failed).text : ""));
    }
    const double share = whole->saved_ns / whole->baseline_ns;
    add_row(rows, NAMES("(as advised)", "", time_cell(whole->baseline_ns - whole->saved_ns).text,
                        time_cell(whole->saved_ns).text, share_cell(share).text,
                        share_cell(share * traced).text, ""));
}

static void add_notes(json_t *notes, const model_cost *model, const char *baseline, double traced) {
    const cost_totals *whole = &model->whole;
    const bool measured = json_array_size(model->baselines) > 0;
    bool lacks_cases = false, has_opmark = false;
    for (size_t k = 0; k < whole->backend_count; k++) {
        lacks_cases |= whole->backends[k].ok < whole->cases;
        has_opmark |= strcmp(whole->backends[k].label, "opmark") == 0;
    }
    json_append_text(
        notes, text_format("Each case counts as often as the model calls it. Savings are against "
                           "%s%s.",
                           baseline,
                           measured ? ""
                                    : ", whose times include the profiler's overhead and may "
                                      "come from another machine or thread count; run with "
                                      "-b torch to compare like with like"));
    json_append_text(notes,
                     text_format("A backend is advised only where its gain is at least 3%%, and "
                                 "beyond the noise of the rounds."));
    if (!isnan(traced))
        json_append_text(notes,
                         text_format("These calls took %s of the trace's operator time; the share "
                                     "of the model is scaled by that, as an estimate.",
                                     text_of_share(traced).text));
    if (lacks_cases)
        json_append_text(
            notes, text_format("A case that a backend lacks or fails keeps its time in %s. No "
                               "backend is advised for an operator on which it failed.",
                               baseline));
    if (measured && whole->cases_from_trace > 0)
        json_append_text(notes,
                         text_format("%s has no time for %zu of the cases, so the trace's is used.",
                                     baseline, whole->cases_from_trace));
    if (whole->approximate_cases > 0)
        json_append_text(
            notes, text_format("%zu of the cases only come%s close to the traced call; --tag "
                               "approximate selects %s.",
                               whole->approximate_cases, whole->approximate_cases > 1 ? "" : "s",
                               whole->approximate_cases > 1 ? "them" : "it"));
    if (has_opmark)
        json_append_text(notes,
                         text_format("opmark is timed as a C call; -b opmark-py includes the cost "
                                     "of calling it from Python."));
    if (strcmp(row_setting_of(&model->first).device, "cpu") != 0)
        json_append_text(notes,
                         text_format("A trace's times may cover only the launch of GPU work."));
}

static void add_model(json_t *sheets, const report *from, const model_cost *model,
                      const char *run) {
    char *setting = setting_text(row_setting_of(&model->first));
    char *baseline = json_array_size(model->baselines) ? text_join(model->baselines, " or ")
                                                       : text_format("the trace");
    json_t *sheet = add_sheet(sheets, text_format("In the traced model: %s%s", setting, run));
    const double traced = traced_share(from, model);
    add_operators(sheet, model, baseline);
    add_backends(sheet, &model->whole, traced);
    add_notes(json_object_get(sheet, "notes"), model, baseline, traced);
    free(setting);
    free(baseline);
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
        add_row(rows, NAMES(json_text(each, "name"), count_cell(json_number(each, "count")).text,
                            time_cell(json_number(each, "ns")).text,
                            text_of_share(json_number(each, "ns") / total).text));
    }
    json_append_text(json_object_get(sheet, "notes"),
                     text_format("Its top-level operators took %s in all.%s", time_cell(total).text,
                                 json_array_size(uncovered) > UNCOVERED_SHOWN
                                     ? " These are the largest; --format json lists more."
                                     : ""));
}

json_t *report_sheets(const report *from) {
    json_t *sheets = json_array();
    size_t run_index, index;
    const json_t *run, *trace;
    json_array_foreach (from->runs, run_index, run) {
        const short_text suffix = json_array_size(from->runs) > 1
                                      ? text_short(", run %zu", run_index + 1)
                                      : (short_text){""};
        for (size_t k = 0; k < from->traces.count; k++)
            if ((size_t)from->traces.models[k].first.run == run_index)
                add_model(sheets, from, &from->traces.models[k], suffix.text);
        json_array_foreach (json_object_get(run, "traces"), index, trace)
            add_coverage(sheets, trace, suffix.text);
    }
    return sheets;
}
