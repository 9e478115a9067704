#include "report/formats/model_caveats.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/formats/sheet.h"
#include "results/runs.h"

enum { OPERATORS_NAMED = 5 };
static const double LEAST_SHARE_NAMED = 0.0005;
/* A replay that is further than this from the model's own time gets a warning. */
static const double CLOSE_ENOUGH = 0.15;

/* A time in the model, as a share of its operator time if that is known. */
static short_text amount(const model_view *view, double time_ns) {
    return isnan(view->own_ns) ? text_of_time(time_ns) : text_of_share(time_ns / view->own_ns);
}

static const char *of_what(const model_view *view) {
    return isnan(view->own_ns) ? "in the model" : "of the model's operator time";
}

static int longest_first(const void *left, const void *right) {
    const double a = json_number(*(json_t *const *)left, "ns");
    const double b = json_number(*(json_t *const *)right, "ns");
    return (a < b) - (a > b);
}

/* Ends a sentence with the largest of a list of {"name", "count", "ns"}. */
static char *with_largest(char *text, const model_view *view, const json_t *operators) {
    const size_t count = json_array_size(operators);
    json_t **sorted = zeroed(count + 1, sizeof(json_t *));
    for (size_t k = 0; k < count; k++)
        sorted[k] = json_array_get(operators, k);
    qsort(sorted, count, sizeof(json_t *), longest_first);
    size_t named = 0;
    for (; named < count && named < OPERATORS_NAMED; named++) {
        const double time_ns = json_number(sorted[named], "ns");
        if (named > 0 && time_ns < LEAST_SHARE_NAMED * view->own_ns)
            break;
        text_extend(&text, named ? ", " : ": ", words_operator(json_text(sorted[named], "name")));
        if (time_ns > 0)
            text_extend(&text, " ", amount(view, time_ns).text);
    }
    if (named < count)
        text_extend(&text, " and ", "others");
    text_extend(&text, "", ".");
    free(sorted);
    return text;
}

/* Such as "12 cases, with 3.1% of the model's operator time". */
static char *cases_with_time(const model_view *view, const char *start, double cases,
                             double time_ns) {
    const short_text counted = text_of_count(cases, "case");
    return time_ns > 0 ? text_format("%s %s, with %s %s", start, counted.text,
                                     amount(view, time_ns).text, of_what(view))
                       : text_format("%s %s", start, counted.text);
}

static void add_threads(char **text, const model_view *view) {
    size_t index;
    const json_t *trace;
    json_array_foreach (model_traces(view->runs, view->model), index, trace) {
        const double threads = json_number(trace, "threads");
        if (threads > 0 && threads != view->model->whole.first.threads &&
            !json_flag(trace, "gpu")) {
            text_extend(text, " The model ran on ", text_of_count(threads, "thread").text);
            text_extend(text, ", and the replay on ",
                        text_short("%d.", view->model->whole.first.threads).text);
            return;
        }
    }
}

static void add_comparison(json_t *sheet, const model_view *view) {
    const model_cost *model = view->model;
    const double ratio = model_replay_ratio(model);
    if (!model->same_device) {
        const bool on_cpu = strcmp(row_setting_of(&model->whole.first).device, "cpu") == 0;
        sheet_add_text(sheet, text_format("The model's own times are a %s's and the replay's are a "
                                          "%s's, so they are not compared. --device %s replays it "
                                          "where it ran.",
                                          on_cpu ? "GPU" : "CPU", on_cpu ? "CPU" : "GPU",
                                          on_cpu ? "cuda" : "cpu"));
    } else if (json_array_size(model->baselines) == 0) {
        sheet_add_text(sheet,
                       text_format("Savings are against the model's own times, which include "
                                   "the profiler's overhead and may come from another "
                                   "machine. Add -b torch to compare like with like."));
    } else if (!isnan(ratio)) {
        char *text = text_format(
            "The replay on %s takes %s, and the same calls took %s in the model: %s %s.",
            view->baseline, text_of_time(model->whole.replayed_ns).text,
            text_of_time(model->whole.replayed_ns / ratio).text,
            text_of_share(fabs(ratio - 1)).text, ratio > 1 ? "more" : "less");
        if (fabs(ratio - 1) > CLOSE_ENOUGH)
            text_extend(&text, " ", "So take its figures as a rough guide to the model's.");
        add_threads(&text, view);
        sheet_add_text(sheet, text);
    }
}

static void add_left_out(json_t *sheet, const model_view *view) {
    const json_t *left_out = run_left_out(json_array_get(view->runs, view->model->whole.first.run));
    if (!(json_number(left_out, "cases") > 0))
        return;
    char *text =
        with_largest(cases_with_time(view, "Left out to save time:", json_number(left_out, "cases"),
                                     json_number(left_out, "trace_ns")),
                     view, json_object_get(left_out, "operators"));
    text_extend(&text, " ", "`opmark run --all-cases` measures them too.");
    sheet_add_text(sheet, text);
}

/* The cases that the baseline lacks, skipped or failed. */
static void add_unmeasured(json_t *sheet, const model_view *view) {
    const model_cost *model = view->model;
    if (json_array_size(model->baselines) == 0 || model->whole.cases_from_trace == 0)
        return;
    json_t *operators = json_array();
    for (size_t k = 0; k < model->operators.count; k++) {
        const cost_totals *op = &model->operators.items[k];
        if (op->cases_from_trace)
            json_array_append_new(
                operators, json_pack("{ss sf}", "name", op->first.op, "ns", op->unmeasured_ns));
    }
    char *start =
        text_format("Not covered by %s, which lacks, skipped or failed them:", view->baseline);
    char *text = with_largest(cases_with_time(view, start, (double)model->whole.cases_from_trace,
                                              model->whole.unmeasured_ns),
                              view, operators);
    text_extend(&text, " ",
                model->same_device && model->whole.unmeasured_ns > 0
                    ? "The model's own times stand in for them."
                    : "They are in no total.");
    sheet_add_text(sheet, text);
    free(start);
    json_decref(operators);
}

static void add_uncovered(json_t *sheet, const model_view *view, const json_t *trace) {
    const double total_ns = json_number(trace, "total_ns");
    const double missing_ns = total_ns - json_number(trace, "covered_ns");
    model_view own = *view;
    own.own_ns = total_ns;
    if (missing_ns > 0)
        sheet_add_text(
            sheet, with_largest(text_format("Not covered: %s of the %s of operator time "
                                            "in %s",
                                            amount(&own, missing_ns).text,
                                            text_of_time(total_ns).text, json_text(trace, "file")),
                                &own, json_object_get(trace, "uncovered")));
    else if (total_ns > 0)
        sheet_add_text(sheet, text_format("Every call in %s has a case. Together they took %s.",
                                          json_text(trace, "file"), text_of_time(total_ns).text));
    size_t index;
    const json_t *note;
    json_array_foreach (json_object_get(trace, "notes"), index, note)
        if (json_is_string(note))
            sheet_add_text(
                sheet, text_format("%s: %s", json_text(trace, "file"), json_string_value(note)));
}

static void add_guessed(json_t *sheet, const model_view *view) {
    const model_cost *model = view->model;
    if (model->whole.approximate_cases == 0)
        return;
    char *text = cases_with_time(view, "Guessed in part:", (double)model->whole.approximate_cases,
                                 model->whole.approximate_ns);
    const char *kind, *separator = ". What the trace lacked: ";
    const json_t *unused;
    json_object_foreach (model->guesses, kind, unused) {
        text_extend(&text, separator, kind);
        separator = ", ";
    }
    text_extend(&text, ". ", "--tag approximate selects them.");
    sheet_add_text(sheet, text);
}

void model_add_caveats(json_t *sheets, const model_view *view) {
    json_t *sheet = sheet_add(sheets, text_format("How close the replay is to the model"));
    add_comparison(sheet, view);
    add_left_out(sheet, view);
    size_t index;
    const json_t *trace;
    json_array_foreach (model_traces(view->runs, view->model), index, trace)
        add_uncovered(sheet, view, trace);
    add_unmeasured(sheet, view);
    add_guessed(sheet, view);
    if (json_array_size(json_object_get(sheet, "blocks")) == 0)
        json_array_remove(sheets, json_array_size(sheets) - 1);
}
