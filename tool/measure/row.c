#include "measure/row.h"

#include <math.h>
#include <stdlib.h>

#include "base/stats.h"
#include "process/machine.h"

static void put_samples(result_row *row, const series *samples) {
    const size_t count = samples->count;
    double *sorted = stats_sorted(samples->values, count);
    const double iqr = stats_quantile(sorted, count, 0.75) - stats_quantile(sorted, count, 0.25);
    row->median_ns = stats_quantile(sorted, count, 0.5);
    row->iqr_ns = count > 1 ? iqr : NAN;
    row_set_times(&row->samples_ns, samples->values, count);
    free(sorted);
}

void row_use_samples(result_row *row, const series *samples) {
    row->mean_ns = row->p50_ns = row->p90_ns = row->p99_ns = row->calls = row->checks = NAN;
    put_samples(row, samples);
}

static void put_times(result_row *row, const cell *self) {
    const size_t batch_count = self->times.batches.count;
    double *batches = stats_sorted(self->times.batches.values, batch_count);
    put_samples(row, &self->times.samples);
    row->mean_ns = self->times.spent_ns / (double)self->times.calls;
    row->p50_ns = stats_quantile(batches, batch_count, 0.5);
    row->p90_ns = stats_quantile(batches, batch_count, 0.9);
    row->p99_ns = stats_quantile(batches, batch_count, 0.99);
    row->prepare_ns = self->times.prepare_ns;
    row->first_call_ns = self->times.first_call_ns;
    row->page_faults = stats_median(self->times.faults.values, self->times.faults.count);
    row->calls = (double)self->times.calls;
    row->calls_per_lap = (double)self->times.longest_batch;
    if (self->link.copies.count == 1)
        row->peak_bytes = (double)self->peak_bytes;
    free(batches);
}

static void put_case(result_row *row, const bench_case *c) {
    row_set_text(&row->id, c->id);
    row_set_text(&row->op, op_group(c->op));
    row_set_text(&row->dtype, json_text(c->params, "dtype"));
    row_set_text(&row->note, c->note.text);
    row->elements = (double)c->elements;
    row->bytes = (double)c->bytes;
    row->flops = c->flops > 0 ? c->flops : NAN;
    row->tf32 = c->tf32;
    row->degenerate = c->degenerate;
}

result_row row_of_cell(const bench_case *c, const cell *self) {
    const worker_process *who = self->who;
    result_row row = row_empty();
    put_case(&row, c);
    row_set_text(&row.backend, who->spec.label);
    row_set_text(&row.device, settings_device(self->with));
    row.threads = who->how.threads;
    row.status = self->status;
    row.cold = self->with->cold;
    row.threads_in_force =
        self->link.threads ? self->link.threads : json_number(who->greeting, "threads");
    row.oversubscribed = who->how.threads > machine_cores();
    row.lacks_operator = !worker_has_op(who, c->op->name);
    if (cell_ok(self) || self->checked.found.wrong)
        row.error = isnan(self->checked.found.error) ? INFINITY : self->checked.found.error;
    if (!cell_ok(self)) {
        row_set_text(&row.reason, self->reason.text);
        return row;
    }
    row.error_ulps = self->checked.found.ulps > 0 ? self->checked.found.ulps : NAN;
    row.checks = self->checked.count;
    row.allocates = self->link.allocates;
    row.unsettled = self->times.unsettled;
    row.replays = self->times.replays;
    row.samples_dropped = self->times.dropped ? (double)self->times.dropped : NAN;
    row.throttled = self->times.throttled > 0;
    row.ungated = self->times.ungated;
    row_set_text(&row.checked,
                 *self->checked.found.checked ? self->checked.found.checked : c->checked);
    row_set_text(&row.method, self->link.method);
    put_times(&row, self);
    return row;
}
