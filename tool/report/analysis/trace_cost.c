#include "report/analysis/trace_cost.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/analysis/grouping.h"
#include "report/analysis/ranking.h"
#include "results/times.h"
#include "sources/case_list.h"

/* A smaller gain is no reason to change backends, however certain it is. */
static const double WORTHWHILE_SHARE = 0.03;
/* The traces are PyTorch's, so this is what the model runs on today. */
static const char DEFAULT_BASELINE[] = "torch";

static double time_in_model(const result_row *row) {
    return row->time_ns * row->count;
}

/* How much longer the row's calls may take, at the upper end of their 95% interval; NaN if there is
 * no interval. A measured baseline shared the row's rounds, so the paired interval applies. */
static double error_in_model(const result_row *row) {
    const estimate median = row_median(row);
    const double factor =
        isnan(row->speedup) ? median.high / median.value : row->speedup / row->speedup_low;
    return time_in_model(row) * (factor - 1);
}

static backend_cost *backend_in(cost_totals *totals, const char *label) {
    for (size_t k = 0; k < totals->backend_count; k++)
        if (strcmp(totals->backends[k].label, label) == 0)
            return &totals->backends[k];
    backend_cost *added = APPEND(totals->backends, totals->backend_count);
    *added = (backend_cost){must(strdup(label))};
    return added;
}

static void add_row(backend_cost *backend, const result_row *row, double baseline_ns) {
    backend->failed += row_failed(row);
    backend->unranked |= row_failed(row) || row->unranked;
    if (isnan(time_in_model(row)))
        return;
    backend->ok++;
    backend->saved_ns += baseline_ns - time_in_model(row);
    backend->squared_errors += pow(error_in_model(row), 2);
}

static bool repeats_a_backend(const row_list *group, const result_row *row) {
    const result_row *earlier = group->rows;
    while (strcmp(earlier->backend, row->backend) != 0)
        earlier++;
    return earlier != row;
}

static void add_group(cost_totals *totals, const row_list *group, const json_t *baselines) {
    const result_row *first = group->rows;
    double measured_ns = NAN;
    FOR_EACH_ROW (row, group)
        if (json_has_name(baselines, row->backend))
            measured_ns = fmin(measured_ns, time_in_model(row));
    const double traced_ns = fmax(first->trace_ns, 0);
    const double baseline_ns = isnan(measured_ns) ? traced_ns : measured_ns;
    totals->cases++;
    totals->approximate_cases += json_has_name(first->tags, "approximate");
    totals->cases_from_trace += isnan(measured_ns);
    totals->calls += first->count;
    totals->trace_ns += traced_ns;
    totals->baseline_ns += baseline_ns;
    FOR_EACH_ROW (row, group)
        if (!repeats_a_backend(group, row))
            add_row(backend_in(totals, row->backend), row, baseline_ns);
}

void trace_costs_survey(trace_costs *self, const result_row *row) {
    if (!(row->count > 0) || !row_ok(row) || strcmp(row->backend, DEFAULT_BASELINE) != 0)
        return;
    char *key = grouping_setting_key(row);
    self->with_torch = self->with_torch ? self->with_torch : json_object();
    json_object_set_new(self->with_torch, key, json_true());
    free(key);
}

static model_cost *model_of(trace_costs *self, const result_row *row, const json_t *given) {
    char *key = grouping_setting_key(row);
    self->index = self->index ? self->index : json_object();
    if (!json_object_get(self->index, key)) {
        json_t *baselines = json_array_size(given)             ? json_deep_copy(given)
                            : json_flag(self->with_torch, key) ? json_pack("[s]", DEFAULT_BASELINE)
                                                               : json_array();
        json_object_set_new(self->index, key, json_integer((json_int_t)self->count));
        *APPEND(self->models, self->count) = (model_cost){row_copy(row), baselines};
    }
    model_cost *model = &self->models[json_integer_value(json_object_get(self->index, key))];
    free(key);
    return model;
}

static cost_totals *operator_in(model_cost *model, const char *op) {
    for (size_t k = 0; k < model->operator_count; k++)
        if (strcmp(model->operators[k].op, op) == 0)
            return &model->operators[k];
    cost_totals *added = APPEND(model->operators, model->operator_count);
    *added = (cost_totals){must(strdup(op))};
    return added;
}

void trace_costs_add(trace_costs *self, row_list *group, const json_t *given_baselines) {
    if (!(group->rows->count > 0))
        return;
    model_cost *model = model_of(self, group->rows, given_baselines);
    ranking_compare(group, model->baselines);
    add_group(&model->whole, group, model->baselines);
    add_group(operator_in(model, group->rows->op), group, model->baselines);
}

static double least_saving_ns(const backend_cost *backend) {
    return backend->saved_ns - sqrt(backend->squared_errors);
}

/* Never a backend that failed on one of the operator's cases, nor one whose gain may be noise. */
static void advise(cost_totals *op) {
    for (size_t k = 0; k < op->backend_count; k++) {
        const backend_cost *each = &op->backends[k];
        if (!each->unranked && least_saving_ns(each) > 0 &&
            each->saved_ns >= (op->advised ? op->saved_ns : WORTHWHILE_SHARE * op->baseline_ns)) {
            op->advised = each;
            op->saved_ns = each->saved_ns;
        }
    }
}

static int most_costly_first(const void *left, const void *right) {
    const cost_totals *a = left, *b = right;
    const int order = (a->baseline_ns < b->baseline_ns) - (a->baseline_ns > b->baseline_ns);
    return order ? order : strcmp(a->op, b->op);
}

void trace_costs_finish(trace_costs *self) {
    for (size_t m = 0; m < self->count; m++) {
        model_cost *model = &self->models[m];
        qsort(model->operators, model->operator_count, sizeof(cost_totals), most_costly_first);
        for (size_t k = 0; k < model->operator_count; k++) {
            advise(&model->operators[k]);
            model->whole.saved_ns += model->operators[k].saved_ns;
        }
    }
}

static void totals_free(cost_totals *totals) {
    for (size_t k = 0; k < totals->backend_count; k++)
        free(totals->backends[k].label);
    free(totals->backends);
    free(totals->op);
}

void trace_costs_free(trace_costs *self) {
    for (size_t m = 0; m < self->count; m++) {
        model_cost *model = &self->models[m];
        for (size_t k = 0; k < model->operator_count; k++)
            totals_free(&model->operators[k]);
        free(model->operators);
        totals_free(&model->whole);
        json_decref(model->baselines);
        row_free(&model->first);
    }
    free(self->models);
    json_decref(self->index);
    json_decref(self->with_torch);
}

static void put_saving(json_t *object, double saved_ns, double baseline_ns) {
    results_put_number(object, "time_ns", baseline_ns - saved_ns);
    results_put_number(object, "saved_ns", saved_ns);
    results_put_number(object, "saved_share", saved_ns / baseline_ns);
}

static json_t *totals_to_json(const cost_totals *totals) {
    json_t *object = json_pack("{sI sI sI sI}", "cases", (json_int_t)totals->cases, "calls",
                               (json_int_t)fmin(totals->calls, 0x1p62), "cases_from_trace",
                               (json_int_t)totals->cases_from_trace, "approximate_cases",
                               (json_int_t)totals->approximate_cases);
    results_put_number(object, "trace_ns", totals->trace_ns);
    results_put_number(object, "baseline_ns", totals->baseline_ns);
    put_saving(object, totals->saved_ns, totals->baseline_ns);
    json_t *backends = json_member_or_new(object, "backends", json_array);
    for (size_t k = 0; k < totals->backend_count; k++) {
        const backend_cost *each = &totals->backends[k];
        json_t *entry =
            json_pack("{ss sI sI sb}", "backend", each->label, "ok", (json_int_t)each->ok, "failed",
                      (json_int_t)each->failed, "unranked", each->unranked);
        put_saving(entry, each->saved_ns, totals->baseline_ns);
        results_put_number(entry, "saved_low_ns", least_saving_ns(each));
        json_array_append_new(backends, entry);
    }
    if (totals->op)
        json_object_update_new(object, json_pack("{ss ss?}", "op", totals->op, "use",
                                                 totals->advised ? totals->advised->label : NULL));
    return object;
}

json_t *trace_costs_to_json(const trace_costs *self) {
    json_t *list = json_array();
    for (size_t m = 0; m < self->count; m++) {
        const model_cost *model = &self->models[m];
        json_t *object = totals_to_json(&model->whole), *operators = json_array();
        for (size_t k = 0; k < model->operator_count; k++)
            json_array_append_new(operators, totals_to_json(&model->operators[k]));
        setting_put(object, row_setting_of(&model->first));
        json_object_update_new(object, json_pack("{si so sO}", "run", model->first.run, "operators",
                                                 operators, "baselines", model->baselines));
        json_array_append_new(list, object);
    }
    return list;
}
