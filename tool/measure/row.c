#include "measure/row.h"

#include <math.h>
#include <stdlib.h>

#include "base/stats.h"
#include "measure/machine.h"

static void put_times(json_t *row, const cell *self) {
    const size_t rounds = self->samples.count, lap_count = self->laps.count;
    double *samples = stats_sorted(self->samples.values, rounds);
    double *laps = stats_sorted(self->laps.values, lap_count);
    const double iqr =
        stats_quantile(samples, rounds, 0.75) - stats_quantile(samples, rounds, 0.25);
    results_put_number(row, "median_ns", stats_quantile(samples, rounds, 0.5));
    results_put_number(row, "mean_ns", self->spent_ns / (double)self->calls);
    results_put_number(row, "iqr_ns", rounds > 1 ? iqr : NAN);
    results_put_number(row, "p50_ns", stats_quantile(laps, lap_count, 0.5));
    results_put_number(row, "p90_ns", stats_quantile(laps, lap_count, 0.9));
    results_put_number(row, "p99_ns", stats_quantile(laps, lap_count, 0.99));
    results_put_number(row, "prepare_ns", self->prepare_ns);
    results_put_number(row, "first_call_ns", self->first_call_ns);
    json_object_set_new(row, "calls", json_integer(self->calls));
    json_object_set_new(row, "calls_per_lap", json_integer(self->longest_lap));
    json_object_set_new(row, "peak_bytes", json_integer(self->peak_bytes));
    json_t *list = json_array();
    for (size_t k = 0; k < rounds; k++)
        json_array_append_new(list, json_real(self->samples.values[k]));
    json_object_set_new(row, "samples_ns", list);
    free(samples);
    free(laps);
}

static void put_flag(json_t *row, const char *key, bool set) {
    if (set)
        json_object_set_new(row, key, json_true());
}

json_t *row_of(const bench_case *c, const cell *self, const cell *limit) {
    const contender *who = self->who;
    json_t *row = json_pack("{ss ss ss so ss si ss}", "type", "result", "case", c->id, "op",
                            c->op->name, "backend", text_to_json(who->spec.label), "device", "cpu",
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
    put_flag(row, "lacks_operator", !contender_has_op(who, c->op->name));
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
    if (*self->method)
        json_object_set_new(row, "method", text_to_json(self->method));
    if (cell_ok(limit)) {
        json_object_set_new(row, "limit", json_string(c->limit == LIMIT_COPY ? "copy" : "fill"));
        json_object_set_new(row, "limit_method", text_to_json(limit->method));
        results_put_number(row, "limit_ns",
                           stats_median(limit->samples.values, limit->samples.count));
    }
    put_times(row, self);
    return row;
}
