#include "report/formats/model_gains.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/formats/sheet.h"
#include "sources/case_list.h"

enum { ADVICE_SHOWN = 5, FAILURES_NAMED = 3 };

/* The share saved in the replay, scaled by the share of the model's own time that was replayed. */
static short_text share_of_model(const model_view *view, double saved_ns) {
    const cost_totals *whole = &view->model->whole;
    const double missing_ns = view->model->same_device ? 0 : whole->unmeasured_ns;
    const double replayed = isnan(view->own_ns) ? 1 : (whole->trace_ns - missing_ns) / view->own_ns;
    return words_share(saved_ns / whole->baseline_ns * replayed);
}

static void add_saving(json_t *table, const model_view *view, const char *name, const char *cases,
                       saving saved) {
    const bool any = saved.compared_ns > 0;
    sheet_add_row(table, NAMES(name, cases,
                               words_time(view->model->whole.baseline_ns - saved.ns.value).text,
                               words_time(saved.ns.value).text,
                               any ? words_interval(saving_estimate(saved)).text : "",
                               share_of_model(view, saved.ns.value).text));
}

static bool is_only_baseline(const model_cost *model, const backend_cost *backend) {
    return json_array_size(model->baselines) == 1 &&
           json_has_name(model->baselines, backend->label);
}

static void add_backends(json_t *sheet, const model_view *view) {
    const cost_totals *whole = &view->model->whole;
    json_t *table = sheet_add_table(
        sheet, "lrrrrr", NAMES("backend", "ok", "time", "saves", "95% interval", "of model"));
    for (size_t k = 0; k < whole->backend_count; k++) {
        const backend_cost *each = &whole->backends[k];
        const short_text failed = text_short("%zu failed, ", each->failed);
        add_saving(
            table, view, each->label,
            text_short("%s%zu/%zu", each->failed ? failed.text : "", each->ok, whole->cases).text,
            is_only_baseline(view->model, each) ? (saving){0} : each->verified);
        if (each->failed)
            sheet_alarm(table);
    }
    if (whole->by_advice.compared_ns > 0)
        add_saving(table, view, "(as advised)", "", whole->by_advice);
    if (whole->limited_ns > 0)
        add_saving(table, view, "(at the limit)", "", (saving){{whole->above_limit_ns}});
}

static int largest_saving_first(const void *left, const void *right) {
    const double a = ((const cost_totals *)left)->by_advice.ns.value;
    const double b = ((const cost_totals *)right)->by_advice.ns.value;
    return (a < b) - (a > b);
}

static void add_advice(json_t *sheet, const model_view *view) {
    const totals_list *operators = &view->model->operators;
    const size_t size = operators->count * sizeof(cost_totals);
    cost_totals *sorted = memcpy(zeroed(size, 1), operators->items, size);
    qsort(sorted, operators->count, sizeof *sorted, largest_saving_first);
    json_t *table = sheet_add_table(sheet, "llrrrr",
                                    NAMES("for", "use", "ok", "saves", "95% interval", "of model"));
    for (size_t k = 0; k < operators->count && k < ADVICE_SHOWN && sorted[k].advised; k++) {
        const cost_totals *op = &sorted[k];
        sheet_add_row(table, NAMES(words_operator(op->first.op), op->advised->label,
                                   text_short("%zu/%zu", op->advised->ok, op->cases).text,
                                   words_time(op->by_advice.ns.value).text,
                                   words_interval(saving_estimate(op->by_advice)).text,
                                   share_of_model(view, op->by_advice.ns.value).text));
    }
    free(sorted);
}

/* The operators on which a backend failed, the costliest first. */
static char *failed_operators(const model_cost *model, const char *label) {
    char *names = must(strdup(""));
    size_t count = 0;
    for (size_t k = 0; k < model->operators.count; k++) {
        const cost_totals *op = &model->operators.items[k];
        for (size_t b = 0; b < op->backend_count; b++)
            if (op->backends[b].unranked && strcmp(op->backends[b].label, label) == 0 &&
                count++ < FAILURES_NAMED)
                text_extend(&names, ", ", words_operator(op->first.op));
    }
    if (count > FAILURES_NAMED)
        text_extend(&names, " and ", text_short("%zu more", count - FAILURES_NAMED).text);
    return names;
}

static void add_notes(json_t *sheet, const model_view *view) {
    const model_cost *model = view->model;
    bool lacks_cases = false;
    for (size_t k = 0; k < model->whole.backend_count; k++) {
        const backend_cost *each = &model->whole.backends[k];
        if (is_only_baseline(model, each))
            continue;
        lacks_cases |= each->ok < model->whole.cases;
        char *names = failed_operators(model, each->label);
        if (each->unranked)
            sheet_add_note(sheet, text_format("%s was wrong, crashed or timed out on %s, so it "
                                              "earns no saving on any case of those operators.",
                                              each->label, names));
        free(names);
        if (each->unchecked)
            sheet_add_note(sheet, text_format("%s earns no saving on %s whose values could not be "
                                              "checked.",
                                              each->label,
                                              text_of_count((double)each->unchecked, "case").text));
        if (strcmp(each->label, "opmark") == 0)
            sheet_add_note(sheet,
                           text_format("opmark is timed as a C call; -b torch-opmark includes "
                                       "the cost of calling it from PyTorch."));
    }
    if (lacks_cases)
        sheet_add_note(sheet, text_format("A case that a backend lacks keeps its time on %s.",
                                          view->baseline));
    if (model->whole.limited_ns > 0)
        sheet_add_note(sheet, text_format("Few kernels reach the limit: a plain copy of the bytes, "
                                          "or the flops at the machine's peak."));
}

static void add_overview(json_t *sheets, const model_view *view) {
    const cost_totals *whole = &view->model->whole;
    json_t *sheet = sheet_add(sheets, text_format("What could be won"));
    const bool alone = whole->backend_count == 1 && is_only_baseline(view->model, whole->backends);
    if (alone)
        sheet_add_text(sheet, text_format("Only %s ran. Add other backends with -b to see what "
                                          "they would save.",
                                          view->baseline));
    else if (whole->by_advice.compared_ns == 0)
        sheet_add_text(sheet, text_format("No backend is advised: none is faster on an operator by "
                                          "3%% or more, and beyond the noise of the rounds."));
    add_backends(sheet, view);
    if (whole->by_advice.compared_ns > 0)
        add_advice(sheet, view);
    add_notes(sheet, view);
}

static void add_sentence(char **text, char *sentence) {
    text_extend(text, " ", sentence);
    free(sentence);
}

static char *describe_gain(const model_view *view, const cost_totals *call) {
    const model_cost *model = view->model;
    char *name = words_call(&call->first, words_usual_dtype(model));
    char *text = text_format("%s: %s take%s %s, %s of the time.", name,
                             text_of_count(call->calls, "call").text, call->calls == 1 ? "s" : "",
                             words_time(call->baseline_ns).text,
                             text_of_share(call->baseline_ns / model->whole.baseline_ns).text);
    free(name);
    if (call->above_limit_ns > 0 && call->limit_ns == 0)
        add_sentence(&text, text_format("It moves no data, so all of that is overhead."));
    else if (call->above_limit_ns > 0)
        add_sentence(
            &text,
            text_format("That is %s above the %s limit.", words_time(call->above_limit_ns).text,
                        text_same_name(call->first.limit, "compute") ? "compute" : "memory"));
    if (call->advised)
        add_sentence(&text, text_format("%s saves %s %s.", call->advised->label,
                                        words_time(call->by_advice.ns.value).text,
                                        words_interval(saving_estimate(call->by_advice)).text));
    else if (call->backend_count > 1)
        add_sentence(&text, text_format("No other backend is shown to be right and faster."));
    if (call->approximate_cases)
        add_sentence(&text, text_format("The case only comes close to the model's call."));
    return text;
}

void model_add_gains(json_t *sheets, const model_view *view) {
    static const char *const subjects[CASES_TO_GAIN] = {"call", "two calls", "three calls"};
    const totals_list *calls = &view->model->most_to_gain;
    add_overview(sheets, view);
    if (calls->count == 0)
        return;
    json_t *sheet =
        sheet_add(sheets, text_format("The %s with the most to gain", subjects[calls->count - 1]));
    for (size_t k = 0; k < calls->count; k++) {
        sheet_add_text(sheet, describe_gain(view, &calls->items[k]));
        sheet_add_command(sheet, words_command(view->runs, view->model, &calls->items[k]));
    }
}
