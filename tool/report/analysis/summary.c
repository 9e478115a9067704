#include "report/analysis/summary.h"

#include <math.h>
#include <stdlib.h>

#include "results/results.h"

static void add_value(summary_figure *figure, double value) {
    if (!(value > 0 && isfinite(value)))
        return;
    figure->sum_of_logs += log(value);
    figure->mean = exp(figure->sum_of_logs / (double)++figure->count);
    figure->least = fmin(figure->least, value);
    figure->most = fmax(figure->most, value);
}

static summary_entry *entry_for(summary *self, json_t *by_setting, const result_row *row) {
    char *setting = setting_text(row_setting_of(row));
    json_t *backends = json_member_or_new(by_setting, setting, json_object);
    free(setting);
    if (!json_object_get(backends, row->backend)) {
        const summary_figure none = {NAN, NAN, NAN};
        json_object_set_new(backends, row->backend, json_integer((json_int_t)self->count));
        *APPEND(self->entries, self->count) =
            (summary_entry){row_copy(row), by_setting == self->overall, .ratio = none,
                            .limit_share = none, .speedup = none};
    }
    return &self->entries[json_integer_value(json_object_get(backends, row->backend))];
}

static void add_row(summary_entry *entry, const result_row *row) {
    entry->cases++;
    entry->by_status[row->status]++;
    entry->fastest += row->fastest;
    if (!row_ok(row) || row->degenerate)
        return;
    add_value(&entry->ratio, row->ratio);
    add_value(&entry->limit_share, row->limit_share);
    add_value(&entry->speedup, row->speedup);
}

void summary_add(summary *self, const row_list *group) {
    if (!self->by_operator)
        *self = (summary){.by_operator = json_object(), .overall = json_object()};
    FOR_EACH_ROW (row, group) {
        json_t *by_setting = json_member_or_new(self->by_operator, row->op, json_object);
        add_row(entry_for(self, by_setting, row), row);
        add_row(entry_for(self, self->overall, row), row);
    }
}

static bool has_failure(const summary_entry *entry) {
    for (cell_status status = 0; status < STATUS_COUNT; status++)
        if (status_is_failure(status) && entry->by_status[status])
            return true;
    return false;
}

static void move_entries(summary *to, summary *from, json_t *by_setting, bool with_lacking) {
    const char *setting, *backend;
    json_t *backends, *index;
    json_object_foreach (by_setting, setting, backends) {
        json_object_foreach (backends, backend, index) {
            summary_entry *entry = &from->entries[json_integer_value(index)];
            if (entry->first.lacks_operator && !with_lacking)
                continue;
            /* A failure in one run also cancels the backend's wins in the other runs. */
            if (has_failure(entry) && !entry->all_operators)
                entry->fastest = 0;
            *APPEND(to->entries, to->count) = *entry;
            entry->first = row_empty();
        }
    }
}

void summary_finish(summary *self) {
    summary ordered = {0};
    const bool several = json_object_size(self->by_operator) > 1;
    const char *op;
    json_t *by_setting;
    /* A backend that lacks an operator is listed only in the entries over all operators. */
    json_object_foreach (self->by_operator, op, by_setting)
        move_entries(&ordered, self, by_setting, !several);
    if (several)
        move_entries(&ordered, self, self->overall, true);
    summary_free(self);
    *self = ordered;
}

void summary_free(summary *self) {
    for (size_t k = 0; k < self->count; k++)
        row_free(&self->entries[k].first);
    free(self->entries);
    json_decref(self->by_operator);
    json_decref(self->overall);
}

json_t *summary_entry_to_json(const summary_entry *entry) {
    json_t *not_ok = json_object();
    for (cell_status status = STATUS_OK + 1; status < STATUS_COUNT; status++)
        if (entry->by_status[status])
            json_object_set_new(not_ok, status_name(status),
                                json_integer((json_int_t)entry->by_status[status]));
    json_t *object = json_pack("{ss ss sI sI so sI}", "op", summary_operator(entry), "backend",
                               entry->first.backend, "cases", (json_int_t)entry->cases, "ok",
                               (json_int_t)entry->by_status[STATUS_OK], "not_ok", not_ok, "fastest",
                               (json_int_t)entry->fastest);
    setting_put(object, row_setting_of(&entry->first));
    results_put_number(object, "ratio", entry->ratio.mean);
    results_put_number(object, "worst_ratio", entry->ratio.most);
    results_put_number(object, "limit_share", entry->limit_share.mean);
    results_put_number(object, "worst_limit_share", entry->limit_share.least);
    results_put_number(object, "speedup", entry->speedup.mean);
    results_put_number(object, "worst_speedup", entry->speedup.least);
    return object;
}
