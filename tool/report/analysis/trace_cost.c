/* The cases of a trace, weighted by their calls: what each backend would take in that model. */
#include "report/analysis/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/analysis/ranking.h"
#include "results/times.h"

/* A smaller gain is no reason to change backends, however certain. */
static const double WORTHWHILE_SHARE = 0.03;

static double number_or_zero(const json_t *object, const char *key) {
    return fmax(json_number(object, key), 0);
}

static const json_t *row_of_backend(const json_t *group, const char *label) {
    for (size_t k = 0; k < json_array_size(group); k++)
        if (strcmp(json_text(json_array_get(group, k), "backend"), label) == 0)
            return json_array_get(group, k);
    return NULL;
}

static double time_in_model(const json_t *row) {
    return row_is_ok(row) ? json_number(row, "time_ns") * json_number(row, "count") : NAN;
}

/* That of the fastest right one among `baselines`, or NaN. */
static double measured_baseline(const json_t *group, const json_t *baselines) {
    double least = NAN;
    size_t index;
    const json_t *row;
    json_array_foreach (group, index, row)
        if (json_has_name(baselines, json_text(row, "backend")))
            least = fmin(least, time_in_model(row));
    return least;
}

static double baseline_time(const json_t *group, const json_t *baselines) {
    const double measured = measured_baseline(group, baselines);
    return isnan(measured) ? number_or_zero(json_array_get(group, 0), "trace_ns") : measured;
}

static json_t *describe_cases(const json_t *groups, const json_t *baselines) {
    double calls = 0, traced = 0, baseline = 0;
    json_int_t unmeasured = 0, approximate = 0;
    size_t index;
    const json_t *group;
    json_array_foreach (groups, index, group) {
        calls += json_number(json_array_get(group, 0), "count");
        traced += number_or_zero(json_array_get(group, 0), "trace_ns");
        baseline += baseline_time(group, baselines);
        approximate +=
            json_has_name(json_object_get(json_array_get(group, 0), "tags"), "approximate");
        unmeasured += isnan(measured_baseline(group, baselines));
    }
    json_t *entry = json_pack("{sI sI sI sI}", "cases", (json_int_t)json_array_size(groups),
                              "calls", (json_int_t)fmin(calls, 0x1p62), "cases_from_trace",
                              unmeasured, "approximate_cases", approximate);
    results_put_number(entry, "trace_ns", traced);
    results_put_number(entry, "baseline_ns", baseline);
    return entry;
}

static void put_saving(json_t *entry, double saved, const json_t *cases) {
    results_put_number(entry, "time_ns", json_number(cases, "baseline_ns") - saved);
    results_put_number(entry, "saved_ns", saved);
    results_put_number(entry, "saved_share", saved / json_number(cases, "baseline_ns"));
}

/* How much longer the row's calls may take, at the end of their 95% interval; NaN without one. A
 * measured baseline shared its rounds, and the trace did not. */
static double doubt_in_model(const json_t *row) {
    const estimate median = row_median(row);
    const double stretch = json_object_get(row, "speedup")
                               ? json_number(row, "speedup") / json_number(row, "speedup_low")
                               : median.high / median.value;
    return time_in_model(row) * (stretch - 1);
}

/* A case that the backend did not get right stays with the baseline, so that all totals are over
 * the same calls. */
static json_t *weigh_backend(const char *label, const json_t *groups, const json_t *baselines,
                             const json_t *cases) {
    double saved = 0, squared_doubts = 0; /* cases are independent, so theirs add in squares */
    bool unranked = false;
    json_int_t ok = 0, failed = 0;
    size_t index;
    const json_t *group;
    json_array_foreach (groups, index, group) {
        const json_t *row = row_of_backend(group, label);
        if (!isnan(time_in_model(row))) {
            saved += baseline_time(group, baselines) - time_in_model(row);
            squared_doubts += pow(doubt_in_model(row), 2);
            ok++;
        }
        failed += row_has_failed(row);
        unranked |= row_has_failed(row) || json_flag(row, "unranked");
    }
    json_t *entry = json_pack("{ss sI sI sb}", "backend", label, "ok", ok, "failed", failed,
                              "unranked", unranked);
    put_saving(entry, saved, cases);
    results_put_number(entry, "saved_low_ns", saved - sqrt(squared_doubts));
    return entry;
}

/* The totals of some cases, with each backend's. */
static json_t *weigh(const json_t *groups, const json_t *baselines) {
    json_t *cases = describe_cases(groups, baselines), *labels = json_object();
    json_t *backends = json_member_or_new(cases, "backends", json_array);
    size_t group_index, row_index;
    const json_t *group, *row;
    json_array_foreach (groups, group_index, group) {
        json_array_foreach (group, row_index, row) {
            const char *label = json_text(row, "backend");
            if (!json_object_get(labels, label))
                json_array_append_new(backends, weigh_backend(label, groups, baselines, cases));
            json_object_set_new(labels, label, json_true());
        }
    }
    json_decref(labels);
    return cases;
}

/* Never a backend that failed on one of the operator's cases, nor one whose gain may be noise. Null
 * for no change. */
static const json_t *choose_backend(const json_t *operation) {
    const json_t *best = NULL, *each;
    size_t index;
    json_array_foreach (json_object_get(operation, "backends"), index, each)
        if (!json_flag(each, "unranked") && json_number(each, "saved_low_ns") > 0 &&
            json_number(each, "saved_share") >=
                (best ? json_number(best, "saved_share") : WORTHWHILE_SHARE))
            best = each;
    return best;
}

/* Adds each operator, costliest first, and what the best backend for each would save in all. */
static void weigh_operators(json_t *model, const json_t *groups, const json_t *baselines) {
    json_t *by_op = json_object(), *operators = json_member_or_new(model, "operators", json_array);
    json_t *group, *its_groups;
    size_t index;
    json_array_foreach (groups, index, group) {
        const char *op = json_text(json_array_get(group, 0), "op");
        json_array_append(json_member_or_new(by_op, op, json_array), group);
    }
    double saved = 0;
    const char *op;
    json_object_foreach (by_op, op, its_groups) {
        json_t *entry = weigh(its_groups, baselines);
        const json_t *best = choose_backend(entry);
        json_object_set_new(entry, "op", json_string(op));
        json_object_set(entry, "use", best ? json_object_get(best, "backend") : json_null());
        put_saving(entry, number_or_zero(best, "saved_ns"), entry);
        saved += number_or_zero(best, "saved_ns");
        size_t place = 0;
        while (json_number(json_array_get(operators, place), "baseline_ns") >=
               json_number(entry, "baseline_ns"))
            place++;
        json_array_insert_new(operators, place, entry);
    }
    put_saving(model, saved, model);
    json_decref(by_op);
}

/* None stands for the times in the trace. */
static json_t *choose_baselines(const json_t *groups, const json_t *given) {
    if (json_array_size(given) > 0)
        return json_deep_copy(given);
    for (size_t k = 0; k < json_array_size(groups); k++)
        if (row_is_ok(row_of_backend(json_array_get(groups, k), "torch")))
            return json_pack("[s]", "torch");
    return json_array();
}

/* Copies, whose speed-ups are over these baselines even if the user named none. */
static json_t *compared_with(const json_t *groups, const json_t *baselines) {
    json_t *copies = json_deep_copy(groups);
    for (size_t k = 0; k < json_array_size(copies); k++)
        ranking_compare(json_array_get(copies, k), baselines);
    return copies;
}

json_t *report_weigh_models(const json_t *groups, const json_t *given_baselines) {
    json_t *by_setting = json_object(), *models = json_array(), *group, *its_groups;
    size_t index;
    json_array_foreach (groups, index, group) {
        const json_t *row = json_array_get(group, 0);
        char *setting = row_setting(row);
        char *key = text_format("%.0f %s", json_number(row, "run"), setting);
        json_array_append(json_member_or_new(by_setting, key, json_array), group);
        free(key);
        free(setting);
    }
    const char *key;
    json_object_foreach (by_setting, key, its_groups) {
        const json_t *row = json_array_get(json_array_get(its_groups, 0), 0);
        json_t *baselines = choose_baselines(its_groups, given_baselines);
        json_t *compared = compared_with(its_groups, baselines);
        json_t *model = weigh(compared, baselines);
        json_object_set(model, "run", json_object_get(row, "run"));
        copy_setting(model, row);
        weigh_operators(model, compared, baselines);
        json_decref(compared);
        json_object_set_new(model, "baselines", baselines);
        json_array_append_new(models, model);
    }
    json_decref(by_setting);
    return models;
}
