#include "report/formats/model_sheets.h"

#include <math.h>
#include <stdlib.h>

#include "report/formats/model_accelerate.h"
#include "report/formats/model_caveats.h"
#include "report/formats/model_gains.h"
#include "report/formats/sheet.h"

enum { OPERATORS_SHOWN = 8, CASES_SHOWN = 8 };

static void add_time_row(json_t *table, const char *name, const cost_totals *part,
                         const cost_totals *whole) {
    sheet_add_row(table, NAMES(name, text_short("%.0f", part->calls).text,
                               words_time(part->baseline_ns).text,
                               words_share(part->baseline_ns / whole->baseline_ns).text,
                               words_share(part->limit_ns / part->limited_ns).text,
                               words_time(part->above_limit_ns).text));
}

/* What is left of a sum, without the dust of rounding. */
static double without(double sum, double part, double original) {
    return sum - part > 1e-9 * original ? sum - part : 0;
}

static void subtract(cost_totals *rest, const cost_totals *part, const cost_totals *whole) {
    rest->calls -= part->calls;
    rest->baseline_ns = without(rest->baseline_ns, part->baseline_ns, whole->baseline_ns);
    rest->limit_ns = without(rest->limit_ns, part->limit_ns, whole->limit_ns);
    rest->limited_ns = without(rest->limited_ns, part->limited_ns, whole->limited_ns);
    rest->above_limit_ns =
        without(rest->above_limit_ns, part->above_limit_ns, whole->above_limit_ns);
}

/* The costliest operators or cases, and then all the others in one row. */
static void add_time_table(json_t *sheet, const model_cost *model, bool by_case) {
    const cost_totals *whole = &model->whole;
    const totals_list *list = by_case ? &model->largest_cases : &model->operators;
    const size_t most = by_case ? CASES_SHOWN : OPERATORS_SHOWN;
    json_t *table = sheet_add_table(sheet, "lrrrrr",
                                    NAMES(by_case ? "by shape" : "by operator", "calls", "time",
                                          "share", "of limit", "above limit"));
    cost_totals rest = *whole;
    size_t others = by_case ? whole->cases : list->count;
    for (size_t k = 0; k < list->count && k < most; k++, others--) {
        const cost_totals *part = &list->items[k];
        char *call = words_call(&part->first, words_usual_dtype(model));
        add_time_row(table, by_case ? call : words_operator(part->first.op), part, whole);
        subtract(&rest, part, whole);
        free(call);
    }
    if (others > 0)
        add_time_row(table, text_short("(%s)", text_of_count((double)others, "other").text).text,
                     &rest, whole);
}

static char *title_of(const model_view *view) {
    const result_row *first = &view->model->whole.first;
    const json_t *traces = model_traces(view->runs, view->model);
    char *title = text_format("Where the time goes"),
         *setting = setting_text(row_setting_of(first));
    text_extend(&title, " in ",
                json_array_size(traces) == 1 ? json_text(json_array_get(traces, 0), "file")
                                             : "the model");
    text_extend(&title, ": ", setting);
    if (json_array_size(view->runs) > 1)
        text_extend(&title, ", ", text_short("run %d", first->run + 1).text);
    free(setting);
    return title;
}

static void add_times(json_t *sheets, const model_view *view) {
    const cost_totals *whole = &view->model->whole;
    json_t *sheet = sheet_add(sheets, title_of(view));
    if (!(whole->baseline_ns > 0)) {
        sheet_add_text(sheet, text_format("None of the model's cases has a time."));
        return;
    }
    char *text = text_format("On %s, %s of %s take%s %s.", view->baseline,
                             text_of_count(whole->calls, "call").text,
                             text_of_count((double)whole->cases, "case").text,
                             whole->calls == 1 ? "s" : "", words_time(whole->baseline_ns).text);
    if (whole->limited_ns > 0) {
        char *more = text_format("Of that, %s (%s) is above the machine's limit.",
                                 text_of_time(whole->above_limit_ns).text,
                                 text_of_share(whole->above_limit_ns / whole->baseline_ns).text);
        text_extend(&text, " ", more);
        free(more);
    }
    sheet_add_text(sheet, text);
    sheet_add_chart(sheet, text_short("%zu operators", view->index).text);
    sheet_add_chart(sheet, text_short("%zu largest_cases", view->index).text);
    add_time_table(sheet, view->model, false);
    add_time_table(sheet, view->model, true);
}

json_t *model_sheets(const report *from, sheet_order order) {
    json_t *sheets = json_array();
    for (size_t k = 0; k < from->costs.count; k++) {
        const model_cost *model = &from->costs.models[k];
        const model_view view = {from->runs, model, k,
                                 json_array_size(model->baselines)
                                     ? text_join(model->baselines, " or ")
                                     : text_format("the model's own clock"),
                                 model_own_ns(from->runs, model)};
        add_times(sheets, &view);
        if (order == GAINS_LAST)
            model_add_caveats(sheets, &view);
        if (model->whole.baseline_ns > 0)
            model_add_gains(sheets, &view);
        if (order == GAINS_FIRST)
            model_add_caveats(sheets, &view);
        if (model->whole.baseline_ns > 0)
            model_add_accelerate(sheets, &view);
        free(view.baseline);
    }
    return sheets;
}
