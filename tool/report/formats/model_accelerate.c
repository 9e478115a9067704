#include "report/formats/model_accelerate.h"

#include <stdlib.h>
#include <string.h>

#include "report/formats/sheet.h"
#include "results/runs.h"

static const double LEAST_SHARE = 0.01; /* of the model's time, to be worth a line */

static const backend_cost *backend_named(const cost_totals *totals, const json_t *run,
                                         const char *name) {
    for (size_t k = 0; k < totals->backend_count; k++)
        if (strcmp(run_backend_name(run, totals->backends[k].label), name) == 0)
            return &totals->backends[k];
    return NULL;
}

/* A saving without an interval counts, but not one whose interval reaches zero. */
static bool saves(const model_cost *model, const backend_cost *backend) {
    return backend && backend->verified.ns.value > LEAST_SHARE * model->whole.baseline_ns &&
           !(saving_estimate(backend->verified).low <= 0);
}

static bool saves_on_an_operator(const model_cost *model, const json_t *run, const char *name) {
    for (size_t k = 0; k < model->operators.count; k++)
        if (saves(model, backend_named(&model->operators.items[k], run, name)))
            return true;
    return false;
}

static bool has_pytorch_as_baseline(const model_cost *model, const json_t *run) {
    const char *label = json_string_value(json_array_get(model->baselines, 0));
    return json_array_size(model->baselines) == 1 &&
           strcmp(run_backend_name(run, label), "torch") == 0;
}

/* The file that the run was saved to, as a string in Python; null if its command names none. */
static char *quoted_results_file(const json_t *run) {
    const json_t *command = json_object_get(run, "command");
    for (size_t k = json_array_size(command); k-- > 0;) {
        const char *word = json_string_value(json_array_get(command, k));
        if (!word || !text_ends_with(word, ".jsonl"))
            continue;
        word += text_starts_with(word, "--output=") ? strlen("--output=")
                : text_starts_with(word, "-o")      ? strlen("-o")
                                                    : 0;
        json_t *path = json_string(word);
        char *quoted = json_dumps(path, JSON_ENCODE_ANY);
        json_decref(path);
        return quoted;
    }
    return NULL;
}

static void add_line(json_t *sheet, const char *argument) {
    sheet_add_command(sheet,
                      text_format("import opmark.torch; opmark.torch.accelerate(%s)", argument));
}

static void add_partial_gain(json_t *sheet, const json_t *run, const backend_cost *backend) {
    char *file = quoted_results_file(run);
    sheet_add_text(sheet,
                   text_format("%s gains on only some of the operators. %sThis line uses it for "
                               "just the calls on which it was right and faster:",
                               backend->label, file ? "" : "Run again with -o results.jsonl. "));
    add_line(sheet, file ? file : "\"results.jsonl\"");
    free(file);
}

void model_add_accelerate(json_t *sheets, const model_view *view) {
    const model_cost *model = view->model;
    const json_t *run = runs_line_of(view->runs, &model->whole.first);
    if (strcmp(row_setting_of(&model->whole.first).device, "cpu") != 0 ||
        !has_pytorch_as_baseline(model, run))
        return;
    const bool in_pytorch = backend_named(&model->whole, run, "torch-opmark") != NULL;
    const char *name = in_pytorch ? "torch-opmark" : "opmark";
    const backend_cost *backend = backend_named(&model->whole, run, name);
    json_t *sheet = sheet_add(sheets, text_format("Use libopmark in the model"));
    if (!backend) {
        sheet_add_text(sheet, text_format("Add -b torch-opmark to see what PyTorch would save "
                                          "under opmark.torch.accelerate()."));
    } else if (saves(model, backend) && !backend->failed) {
        sheet_add_text(
            sheet,
            text_format("%s saves %s, which is %s of the calls' time%s. Put this line in "
                        "your script, before the model runs:",
                        backend->label, words_time(backend->verified.ns.value).text,
                        words_share(backend->verified.ns.value / model->whole.baseline_ns).text,
                        in_pytorch ? "" : "; -b torch-opmark measures that inside PyTorch"));
        add_line(sheet, "");
    } else if (saves_on_an_operator(model, run, name)) {
        add_partial_gain(sheet, run, backend);
    } else {
        sheet_add_text(sheet, text_format("%s is not shown to save time on this model, so there is "
                                          "no reason to call opmark.torch.accelerate().",
                                          backend->label));
    }
}
