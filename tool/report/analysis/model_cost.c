#include "report/analysis/model_cost.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/analysis/grouping.h"
#include "report/analysis/ranking.h"
#include "results/runs.h"
#include "results/times.h"
#include "sources/case_list.h"

/* A smaller gain is no reason to change backends, however certain it is. */
static const double WORTHWHILE_SHARE = 0.03;
/* Recordings and traces are PyTorch's, so this is what the model runs on today. */
static const char DEFAULT_BASELINE[] = "torch";
static const char GUESS_PREFIX[] = "guessed-";

static backend_cost *backend_in(cost_totals *totals, const char *label) {
    for (size_t k = 0; k < totals->backend_count; k++)
        if (strcmp(totals->backends[k].label, label) == 0)
            return &totals->backends[k];
    backend_cost *added = APPEND(totals->backends, totals->backend_count);
    *added = (backend_cost){must(strdup(label))};
    return added;
}

static void add_row(backend_cost *backend, const result_row *row, estimate baseline) {
    backend->failed += row_failed(row);
    backend->unranked |= row_failed(row) || row->unranked;
    backend->ok += row_ok(row);
    backend->unchecked += row_ok(row) && *row->checked;
    if (!row_ok(row) || !(baseline.value > 0))
        return;
    const saving saved = saving_of(row, baseline);
    saving_add(&backend->measured, saved);
    if (!row->unranked && !*row->checked)
        saving_add(&backend->verified, saved);
}

static bool repeats_a_backend(const row_list *group, const result_row *row) {
    const result_row *earlier = group->rows;
    while (strcmp(earlier->backend, row->backend) != 0)
        earlier++;
    return earlier != row;
}

static const result_row *fastest_baseline(const row_list *group, const json_t *baselines) {
    const result_row *best = NULL;
    FOR_EACH_ROW (row, group)
        if (row_ok(row) && json_has_name(baselines, row->backend) &&
            (!best || row->time_ns < best->time_ns))
            best = row;
    return best;
}

/* A view moves nothing and computes nothing, so it could take no time. NaN if it is unknown. */
static double limit_of(const row_list *group) {
    FOR_EACH_ROW (row, group)
        if (row->limit_ns > 0)
            return row->limit_ns;
    return group->rows->bytes == 0 && !(group->rows->flops > 0) ? 0 : NAN;
}

static void add_group(cost_totals *totals, const row_list *group, const model_cost *model) {
    const result_row *first = group->rows, *measured = fastest_baseline(group, model->baselines);
    const double traced_ns = fmax(first->trace_ns, 0);
    const double stand_in_ns = model->same_device ? traced_ns : 0;
    const estimate baseline =
        measured ? row_time_of_calls(measured) : (estimate){stand_in_ns, stand_in_ns, stand_in_ns};
    const bool approximate = json_has_name(first->tags, "approximate");
    if (totals->cases++ == 0)
        totals->first = row_copy(first);
    totals->approximate_cases += approximate;
    totals->approximate_ns += approximate ? traced_ns : 0;
    totals->cases_from_trace += !measured;
    totals->unmeasured_ns += measured ? 0 : traced_ns;
    totals->replayed_ns += measured && traced_ns > 0 ? baseline.value : 0;
    totals->calls += first->count;
    totals->trace_ns += traced_ns;
    totals->baseline_ns += baseline.value;
    const double limit_ns = limit_of(group) * first->count;
    if (!isnan(limit_ns) && baseline.value > 0) {
        totals->limit_ns += limit_ns;
        totals->limited_ns += baseline.value;
        totals->above_limit_ns += fmax(baseline.value - limit_ns, 0);
    }
    FOR_EACH_ROW (row, group)
        if (!repeats_a_backend(group, row))
            add_row(backend_in(totals, row->backend), row, baseline);
}

/* Never a backend that failed on one of the operator's cases, nor one whose gain may be noise. */
static void advise(cost_totals *totals) {
    double least_ns = WORTHWHILE_SHARE * totals->baseline_ns;
    for (size_t k = 0; k < totals->backend_count; k++) {
        const backend_cost *each = &totals->backends[k];
        if (saving_estimate(each->verified).low > 0 && each->verified.ns.value >= least_ns) {
            totals->advised = each;
            totals->by_advice = each->verified;
            least_ns = each->verified.ns.value;
        }
    }
}

static void totals_free(cost_totals *totals) {
    for (size_t k = 0; k < totals->backend_count; k++)
        free(totals->backends[k].label);
    free(totals->backends);
    row_free(&totals->first);
}

double cost_gain_ns(const cost_totals *totals) {
    return fmax(totals->above_limit_ns, totals->by_advice.ns.value);
}

static double cost_ns(const cost_totals *totals) {
    return totals->baseline_ns;
}

/* Keeps the `most` cases with the largest positive `measure`, in order. */
static void offer_case(totals_list *best, size_t most, double (*measure)(const cost_totals *),
                       const row_list *group, const model_cost *model) {
    cost_totals offered = {0};
    add_group(&offered, group, model);
    advise(&offered);
    size_t place = best->count;
    APPEND(best->items, best->count);
    for (; place > 0 && measure(&best->items[place - 1]) < measure(&offered); place--)
        best->items[place] = best->items[place - 1];
    best->items[place] = offered;
    if (best->count > most || !(measure(&best->items[best->count - 1]) > 0))
        totals_free(&best->items[--best->count]);
}

static json_t *survey_of(model_costs *self, const result_row *row) {
    char *key = grouping_setting_key(row);
    self->surveys = self->surveys ? self->surveys : json_object();
    json_t *survey = json_member_or_new(self->surveys, key, json_object);
    free(key);
    return survey;
}

static void note_first(json_t *survey, const char *key, const char *label) {
    if (!json_object_get(survey, key))
        json_object_set_new(survey, key, json_string(label));
}

void model_costs_survey(model_costs *self, const json_t *runs, const result_row *row) {
    if (!(row->count > 0))
        return;
    json_t *survey = survey_of(self, row);
    if (row->trace_ns > 0)
        json_object_set_new(survey, "has_own_times", json_true());
    if (!row_ok(row))
        return;
    note_first(survey, "any", row->backend);
    if (strcmp(row->backend, DEFAULT_BASELINE) == 0)
        note_first(survey, "by_label", row->backend);
    if (strcmp(run_backend_name(runs_line_of(runs, row), row->backend), DEFAULT_BASELINE) == 0)
        note_first(survey, "by_name", row->backend);
}

/* PyTorch if it ran. Otherwise the model's own times or, if those are of no use, any backend. */
static json_t *default_baselines(const json_t *survey, bool same_device) {
    const bool own_times = same_device && json_flag(survey, "has_own_times");
    for (const char *const *key = NAMES("by_label", "by_name", own_times ? NULL : "any"); *key;
         key++)
        if (json_object_get(survey, *key))
            return json_pack("[O]", json_object_get(survey, *key));
    return json_array();
}

static const json_t *traces_of(const json_t *runs, const result_row *row) {
    return json_object_get(json_array_get(runs, (size_t)row->run), "traces");
}

static bool has_same_device(const json_t *runs, const result_row *row) {
    const bool on_gpu = strcmp(row_setting_of(row).device, "cpu") != 0;
    size_t index;
    const json_t *trace;
    json_array_foreach (traces_of(runs, row), index, trace)
        if (json_flag(trace, "gpu") != on_gpu)
            return false;
    return true;
}

static model_cost *model_of(model_costs *self, const json_t *runs, const result_row *row,
                            const json_t *given) {
    json_t *survey = survey_of(self, row);
    if (!json_object_get(survey, "model")) {
        const bool same_device = has_same_device(runs, row);
        json_object_set_new(survey, "model", json_integer((json_int_t)self->count));
        *APPEND(self->models, self->count) = (model_cost){
            json_array_size(given) ? json_deep_copy(given) : default_baselines(survey, same_device),
            same_device, json_object()};
    }
    return &self->models[json_integer_value(json_object_get(survey, "model"))];
}

static cost_totals *operator_in(totals_list *operators, const char *op) {
    for (size_t k = 0; k < operators->count; k++)
        if (strcmp(operators->items[k].first.op, op) == 0)
            return &operators->items[k];
    cost_totals *added = APPEND(operators->items, operators->count);
    *added = (cost_totals){0};
    return added;
}

static void note_guesses(model_cost *model, const json_t *tags) {
    for (size_t k = 0; k < json_array_size(tags); k++) {
        const char *tag = json_string_value(json_array_get(tags, k));
        if (tag && text_starts_with(tag, GUESS_PREFIX))
            json_object_set_new(model->guesses, tag + strlen(GUESS_PREFIX), json_true());
    }
}

void model_costs_add(model_costs *self, const json_t *runs, row_list *group,
                     const json_t *given_baselines) {
    if (!(group->rows->count > 0))
        return;
    self->groups++;
    model_cost *model = model_of(self, runs, group->rows, given_baselines);
    ranking_compare(group, model->baselines);
    note_guesses(model, group->rows->tags);
    add_group(&model->whole, group, model);
    add_group(operator_in(&model->operators, group->rows->op), group, model);
    offer_case(&model->largest_cases, LARGEST_CASES, cost_ns, group, model);
    offer_case(&model->most_to_gain, CASES_TO_GAIN, cost_gain_ns, group, model);
}

static int most_costly_first(const void *left, const void *right) {
    const cost_totals *a = left, *b = right;
    const int order = (a->baseline_ns < b->baseline_ns) - (a->baseline_ns > b->baseline_ns);
    return order ? order : strcmp(a->first.op, b->first.op);
}

void model_costs_finish(model_costs *self) {
    for (size_t m = 0; m < self->count; m++) {
        model_cost *model = &self->models[m];
        cost_totals *operators = model->operators.items;
        qsort(operators, model->operators.count, sizeof *operators, most_costly_first);
        for (size_t k = 0; k < model->operators.count; k++) {
            advise(&operators[k]);
            saving_add(&model->whole.by_advice, operators[k].by_advice);
        }
    }
}

static void list_free(totals_list *list) {
    for (size_t k = 0; k < list->count; k++)
        totals_free(&list->items[k]);
    free(list->items);
}

void model_costs_free(model_costs *self) {
    for (size_t m = 0; m < self->count; m++) {
        model_cost *model = &self->models[m];
        list_free(&model->operators);
        list_free(&model->largest_cases);
        list_free(&model->most_to_gain);
        totals_free(&model->whole);
        json_decref(model->baselines);
        json_decref(model->guesses);
    }
    free(self->models);
    json_decref(self->surveys);
}

const json_t *model_traces(const json_t *runs, const model_cost *model) {
    return traces_of(runs, &model->whole.first);
}

double model_own_ns(const json_t *runs, const model_cost *model) {
    double total = 0;
    size_t index;
    const json_t *trace;
    json_array_foreach (model_traces(runs, model), index, trace)
        total += json_number(trace, "total_ns");
    return total > 0 ? total : NAN;
}

double model_replay_ratio(const model_cost *model) {
    const cost_totals *whole = &model->whole;
    return model->same_device && whole->replayed_ns > 0
               ? whole->replayed_ns / (whole->trace_ns - whole->unmeasured_ns)
               : NAN;
}
