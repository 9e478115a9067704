#include "report/analysis/report.h"

#include <math.h>
#include <stdlib.h>

#include "base/lookup.h"
#include "report/analysis/ranking.h"

static char *failure_key(const result_row *row) {
    return text_format("%d %s\n%s", row->run, row->op, row->backend);
}

/* Labels and failures are noted for all rows, so that a filter cannot hide a failure. */
static void group_rows(report *built, json_t *labels) {
    for (size_t k = 0; k < built->results->row_count; k++) {
        result_row row = results_row(built->results, k);
        json_object_set_new(labels, row.backend, json_true());
        if (row_failed(&row)) {
            char *key = failure_key(&row);
            json_object_set_new(built->failed, key, json_true());
            free(key);
        }
        if (selection_accepts(&built->options->selection, &row)) {
            grouping_add(&built->groups, k, &row);
            model_costs_survey(&built->costs, built->runs, &row);
        }
        row_free(&row);
    }
    grouping_finish(&built->groups);
}

static bool check_baselines(json_t *labels, const json_t *baselines, fault *why) {
    for (size_t k = 0; json_object_size(labels) > 0 && k < json_array_size(baselines); k++) {
        lookup search = lookup_start(json_string_value(json_array_get(baselines, k)));
        void *at = json_object_iter(labels);
        while (at && !lookup_matches(&search, json_object_iter_key(at)))
            at = json_object_iter_next(labels, at);
        if (!at)
            return lookup_refuse(&search, "baseline", why);
    }
    return true;
}

row_list report_group(const report *from, size_t index) {
    row_list group = grouping_rows(&from->groups, index, from->results);
    FOR_EACH_ROW (row, &group) {
        char *key = failure_key(row);
        row->unranked = row_ok(row) && json_flag(from->failed, key);
        free(key);
    }
    ranking_compare(&group, from->options->baselines);
    return group;
}

static void note_fields(report *built, const result_row *row) {
    for (row_field field = FIELD_NONE + 1; field < FIELD_END; field++)
        built->some_row_has[field] |= row_has(row, field);
    if (text_same_name(row->limit, "compute"))
        built->most_of_peak = fmax(built->most_of_peak, row->limit_share);
}

static void add_up(report *built) {
    for (size_t k = 0; k < built->groups.count; k++) {
        row_list group = report_group(built, k);
        FOR_EACH_ROW (row, &group)
            note_fields(built, row);
        summary_add(&built->summary, &group);
        model_costs_add(&built->costs, built->runs, &group, built->options->baselines);
        row_list_free(&group);
    }
    summary_finish(&built->summary);
    model_costs_finish(&built->costs);
}

bool report_build(report *built, const result_set *from, const report_options *options,
                  fault *why) {
    *built = (report){from->runs, from, options, .failed = json_object()};
    json_t *labels = json_object();
    group_rows(built, labels);
    const bool known = check_baselines(labels, options->baselines, why);
    json_decref(labels);
    if (!known)
        return false;
    if (from->row_count > 0 && built->groups.count == 0)
        return REFUSE(why, "none of the results passes the filters");
    add_up(built);
    return true;
}

void report_free(report *built) {
    grouping_free(&built->groups);
    json_decref(built->failed);
    summary_free(&built->summary);
    model_costs_free(&built->costs);
}
