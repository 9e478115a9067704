#include "report/formats/model_json.h"

#include <math.h>
#include <stdlib.h>

#include "report/formats/model_words.h"
#include "results/runs.h"

static void put_saving(json_t *object, saving saved, double baseline_ns) {
    const estimate ns = saving_estimate(saved);
    results_put_number(object, "time_ns", baseline_ns - ns.value);
    results_put_number(object, "saved_ns", ns.value);
    results_put_number(object, "saved_low_ns", ns.low);
    results_put_number(object, "saved_high_ns", ns.high);
    results_put_number(object, "saved_share", ns.value / baseline_ns);
}

static json_t *backend_to_json(const backend_cost *backend, double baseline_ns) {
    json_t *entry =
        json_pack("{ss sI sI sI sb}", "backend", backend->label, "ok", (json_int_t)backend->ok,
                  "failed", (json_int_t)backend->failed, "unchecked",
                  (json_int_t)backend->unchecked, "unranked", backend->unranked);
    put_saving(entry, backend->measured, baseline_ns);
    put_saving(json_member_or_new(entry, "verified", json_object), backend->verified, baseline_ns);
    return entry;
}

static json_t *totals_to_json(const cost_totals *totals) {
    json_t *object = json_pack("{sI sI sI sI}", "cases", (json_int_t)totals->cases, "calls",
                               (json_int_t)fmin(totals->calls, 0x1p62), "cases_from_trace",
                               (json_int_t)totals->cases_from_trace, "approximate_cases",
                               (json_int_t)totals->approximate_cases);
    const bool limited = totals->limited_ns > 0;
    results_put_number(object, "trace_ns", totals->trace_ns);
    results_put_number(object, "baseline_ns", totals->baseline_ns);
    results_put_number(object, "limit_ns", limited ? totals->limit_ns : NAN);
    results_put_number(object, "above_limit_ns", limited ? totals->above_limit_ns : NAN);
    put_saving(object, totals->by_advice, totals->baseline_ns);
    json_t *backends = json_member_or_new(object, "backends", json_array);
    for (size_t k = 0; k < totals->backend_count; k++)
        json_array_append_new(backends, backend_to_json(&totals->backends[k], totals->baseline_ns));
    return object;
}

static json_t *part_to_json(const cost_totals *part) {
    json_t *object = json_pack("{ss ss?}", "op", part->first.op, "use",
                               part->advised ? part->advised->label : NULL);
    json_object_update_new(object, totals_to_json(part));
    return object;
}

static json_t *cases_to_json(const json_t *runs, const model_cost *model, const totals_list *list) {
    json_t *array = json_array();
    for (size_t k = 0; k < list->count; k++) {
        const cost_totals *one = &list->items[k];
        char *call = words_call(&one->first, words_usual_dtype(model));
        char *command = words_command(runs, model, one);
        json_t *object = json_pack("{ss so so}", "case", one->first.id, "call", text_to_json(call),
                                   "command", text_to_json(command));
        results_put_number(object, "gain_ns", cost_gain_ns(one));
        json_object_update_new(object, part_to_json(one));
        json_array_append_new(array, object);
        free(call);
        free(command);
    }
    return array;
}

static json_t *model_to_json(const json_t *runs, const model_cost *model) {
    const result_row *first = &model->whole.first;
    json_t *object = totals_to_json(&model->whole), *operators = json_array();
    for (size_t k = 0; k < model->operators.count; k++)
        json_array_append_new(operators, part_to_json(&model->operators.items[k]));
    setting_put(object, row_setting_of(first));
    results_put_number(object, "model_ns", model_own_ns(runs, model));
    results_put_number(object, "replay_ratio", model_replay_ratio(model));
    json_object_update_new(
        object,
        json_pack("{si sO sO? so so so}", "run", first->run, "baselines", model->baselines,
                  "left_out", run_left_out(json_array_get(runs, (size_t)first->run)), "operators",
                  operators, "largest_cases", cases_to_json(runs, model, &model->largest_cases),
                  "most_to_gain", cases_to_json(runs, model, &model->most_to_gain)));
    return object;
}

json_t *models_to_json(const report *from) {
    json_t *list = json_array();
    for (size_t k = 0; k < from->costs.count; k++)
        json_array_append_new(list, model_to_json(from->runs, &from->costs.models[k]));
    return list;
}
