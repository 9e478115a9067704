#include "measure/row.h"

#include <math.h>
#include <stdlib.h>

#include "base/stats.h"
#include "process/machine.h"

/* Of the limit's time. Only reading can take half as long as copying, but hardly less. */
static const double LEAST_PLAUSIBLE_SHARE = 0.35;

static void put_samples(json_t *row, const series *samples) {
    const size_t count = samples->count;
    double *sorted = stats_sorted(samples->values, count);
    const double iqr = stats_quantile(sorted, count, 0.75) - stats_quantile(sorted, count, 0.25);
    results_put_number(row, "median_ns", stats_quantile(sorted, count, 0.5));
    results_put_number(row, "iqr_ns", count > 1 ? iqr : NAN);
    json_t *list = json_array();
    for (size_t k = 0; k < count; k++)
        json_array_append_new(list, json_real(samples->values[k]));
    json_object_set_new(row, "samples_ns", list);
    free(sorted);
}

void row_replace_samples(json_t *row, const series *samples) {
    for (const char *const *key = NAMES("mean_ns", "p50_ns", "p90_ns", "p99_ns", "calls", "checks");
         *key; key++)
        json_object_del(row, *key);
    put_samples(row, samples);
}

static void put_times(json_t *row, const cell *self) {
    const size_t lap_count = self->laps.count;
    double *laps = stats_sorted(self->laps.values, lap_count);
    put_samples(row, &self->samples);
    results_put_number(row, "mean_ns", self->spent_ns / (double)self->calls);
    results_put_number(row, "p50_ns", stats_quantile(laps, lap_count, 0.5));
    results_put_number(row, "p90_ns", stats_quantile(laps, lap_count, 0.9));
    results_put_number(row, "p99_ns", stats_quantile(laps, lap_count, 0.99));
    results_put_number(row, "prepare_ns", self->prepare_ns);
    results_put_number(row, "first_call_ns", self->first_call_ns);
    results_put_number(row, "page_faults", stats_median(self->faults.values, self->faults.count));
    json_object_set_new(row, "calls", json_integer(self->calls));
    json_object_set_new(row, "calls_per_lap", json_integer(self->longest_lap));
    if (!self->with->on_gpu && self->copies == 1)
        json_object_set_new(row, "peak_bytes", json_integer(self->peak_bytes));
    free(laps);
}

static void put_flag(json_t *row, const char *key, bool set) {
    if (set)
        json_object_set_new(row, key, json_true());
}

json_t *row_of(const bench_case *c, const cell *self, const cell *limit) {
    const worker_process *who = self->who;
    json_t *row =
        json_pack("{ss ss ss so ss si ss}", "type", "result", "case", c->id, "op", c->op->name,
                  "backend", text_to_json(who->spec.label), "device", settings_device(self->with),
                  "threads", who->how.threads, "status", status_name(self->status));
    if (!cell_ok(self))
        json_object_set_new(row, "reason", text_to_json(self->reason.text));
    json_object_set_new(row, "elements", json_integer(c->elements));
    json_object_set_new(row, "bytes", json_integer(c->bytes));
    if (c->flops > 0)
        results_put_number(row, "flops", c->flops);
    if (*c->note.text)
        json_object_set_new(row, "note", json_string(c->note.text));
    json_object_set(row, "threads_in_force", json_object_get(who->greeting, "threads"));
    put_flag(row, "oversubscribed", who->how.threads > machine_cores());
    put_flag(row, "lacks_operator", !worker_has_op(who, c->op->name));
    put_flag(row, "cold", self->with->cold);
    put_flag(row, "degenerate", c->degenerate);
    if (cell_ok(self) || self->checks.wrong)
        results_put_number(row, "error", self->checks.error);
    if (!cell_ok(self))
        return row;

    if (self->checks.ulps > 0)
        results_put_number(row, "error_ulps", self->checks.ulps);
    json_object_set_new(row, "checks", json_integer(self->check_count));
    put_flag(row, "allocates", self->allocates);
    put_flag(row, "unsettled", self->unsettled);
    put_flag(row, "replays", self->replays);
    put_flag(row, "ungated", self->ungated);
    if (*self->method)
        json_object_set_new(row, "method", text_to_json(self->method));
    if (cell_ok(limit)) {
        json_object_set_new(row, "limit", json_string(c->limit == LIMIT_COPY ? "copy" : "fill"));
        json_object_set_new(row, "limit_method", text_to_json(limit->method));
        results_put_number(row, "limit_ns",
                           stats_median(limit->samples.values, limit->samples.count));
    }
    put_times(row, self);
    put_flag(row, "below_limit",
             json_number(row, "median_ns") < LEAST_PLAUSIBLE_SHARE * json_number(row, "limit_ns"));
    return row;
}
