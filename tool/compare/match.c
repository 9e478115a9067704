#include "compare/match.h"

#include <math.h>
#include <stdlib.h>

#include "measure/row.h"
#include "results/results.h"

/* An undecided case gets at least this many more passes than its interval needs to have ends. */
enum { SPARE_PASSES = 4 };

static estimate so_far(const match *self, const series *of) {
    return stats_running_median(of->values, of->count, self->risk);
}

static double median_of(const series *of) {
    return stats_median(of->values, of->count);
}

/* Whether the long passes show a loss or gain that typical calls do not, and that would change the
 * verdict. */
static bool totals_disagree(const match *self) {
    if (self->hidden.count == 0)
        return false;
    const estimate typical = so_far(self, &self->ratios[SIDE_NEW]);
    const double hidden = median_of(&self->hidden), whole = typical.value * hidden;
    const outcome found = outcome_of(typical, self->threshold);
    const outcome with_it = outcome_of((estimate){whole, whole, whole}, self->threshold);
    if (found == INCONCLUSIVE)
        return with_it != SAME && fabs(log(hidden)) > log1p(self->threshold);
    return with_it != found && fabs(log(hidden)) > log1p(self->threshold) / 2;
}

static bool take_rows(match *self, const result_row *rows, int count) {
    for (int side = 0; side < count; side++) {
        row_free(&self->rows[side]);
        self->rows[side] = row_copy(&rows[side]);
        self->failed |= !row_ok(&rows[side]);
    }
    self->has_rows = true;
    self->stage = self->failed ? STAGE_CLOSED : self->stage;
    return !self->failed;
}

static double paired_ratio(const result_row *row, const result_row *to) {
    const time_list *samples = &row->samples_ns;
    return stats_paired_ratio(samples->values, to->samples_ns.values, samples->count).value;
}

void match_add_short_pass(match *self, const result_row *rows, bool time_is_up) {
    if (!take_rows(self, rows, SIDES))
        return;
    for (int side = 0; side < SIDES; side++) {
        series_add(&self->times[side], rows[side].median_ns);
        series_add(&self->ratios[side], paired_ratio(&rows[side], &rows[SIDE_BASE]));
    }
    const series *ratios = &self->ratios[SIDE_NEW];
    const outcome found = outcome_of(so_far(self, ratios), self->threshold);
    if (found != INCONCLUSIVE ||
        (time_is_up && ratios->count >= stats_fewest_for_running(self->risk) + SPARE_PASSES))
        self->stage = found == SLOWER ? STAGE_CLOSED : STAGE_LONG;
}

/* The ratio of typical calls in the latest long pass, which shows the bias of this pair of
 * processes. It is clamped to the range of the short passes' ratios: anything beyond that is not
 * bias, but a change in the calls as the worker gets older. */
static double typical_in_long_pass(const match *self) {
    const series *known = &self->ratios[SIDE_NEW];
    double *sorted = stats_sorted(known->values, known->count);
    const double ratio = self->rows[SIDE_NEW].p50_ns / self->rows[SIDE_BASE].p50_ns;
    const double bounded = fmin(fmax(ratio, sorted[0]), sorted[known->count - 1]);
    free(sorted);
    return bounded;
}

/* Whether the next long pass may be shortened. Large and frequent stalls can be confirmed in a part
 * of the time. But if a shortened pass does not show about the same effect as the first, full one,
 * all the shortened passes are discarded and only full ones follow. */
static bool keep_abridging(match *self) {
    const double first = log(self->totals.values[0]);
    const double latest = log(self->totals.values[self->totals.count - 1]);
    if (self->totals.count == 1)
        return fabs(first) > 4 * log1p(self->threshold) || fabs(first) > log(1.5);
    const bool alike = latest / first > 0.5 && latest / first < 2;
    if (self->abridged && !alike)
        self->means[SIDE_BASE].count = self->means[SIDE_NEW].count = self->totals.count =
            self->hidden.count = 1;
    return self->abridged && alike;
}

void match_add_long_pass(match *self, const result_row *rows) {
    if (!take_rows(self, rows, SIDE_CONTROL))
        return;
    for (int side = 0; side < SIDE_CONTROL; side++)
        series_add(&self->means[side], rows[side].mean_ns);
    const double total = rows[SIDE_NEW].mean_ns / rows[SIDE_BASE].mean_ns;
    series_add(&self->totals, total);
    series_add(&self->hidden, total / typical_in_long_pass(self));
    self->long_calls = fmax(self->long_calls, rows[SIDE_NEW].calls);
    self->abridged = keep_abridging(self);
    if (!totals_disagree(self) ||
        outcome_of(so_far(self, &self->totals), self->threshold) != INCONCLUSIVE ||
        self->totals.count >= 2 * stats_fewest_for_running(self->risk))
        self->stage = STAGE_CLOSED;
}

static json_t *explain(const match *self, outcome found, estimate control) {
    if (self->stage != STAGE_CLOSED)
        return json_string("interrupted");
    if (totals_disagree(self))
        return json_string(found == INCONCLUSIVE
                               ? "total times differ from typical calls, but unsteadily: some "
                                 "calls stall, or the machine does; raise --time"
                               : "by total time, as some calls stall");
    if (found != INCONCLUSIVE)
        return NULL;
    if (outcome_of(control, self->threshold) == SAME)
        return json_string("the change is near the threshold: raise --time, or move --threshold");
    return json_sprintf("too noisy, as the base differs from itself by up to %.1f%%: use a "
                        "quieter machine, raise --time, or set --threshold above that",
                        100 * (fmax(control.high, 1 / control.low) - 1));
}

/* If the control clearly differs from the base, no verdict can be trusted. If the control is merely
 * inconclusive, that explains an inconclusive verdict. */
static void put_verdict(const match *self, json_t *entry) {
    const bool by_totals = totals_disagree(self);
    const series *times = by_totals ? self->means : self->times;
    const estimate ratio = so_far(self, by_totals ? &self->totals : &self->ratios[SIDE_NEW]);
    const estimate control = so_far(self, &self->ratios[SIDE_CONTROL]);
    const outcome of_control = outcome_of(control, self->threshold);
    const outcome found =
        self->stage != STAGE_CLOSED || of_control == SLOWER || of_control == FASTER
            ? INCONCLUSIVE
            : outcome_of(ratio, self->threshold);
    comparison_put_verdict(entry, found, ratio, median_of(&times[SIDE_BASE]),
                           median_of(&times[SIDE_NEW]));
    json_object_set_new(entry, "workers", json_integer((json_int_t)times->count));
    json_object_set_new(entry, "long_passes", json_integer((json_int_t)self->totals.count));
    if (self->totals.count)
        json_object_set_new(entry, "calls", json_integer((json_int_t)self->long_calls));
    json_object_set_new(entry, "control", json_string(outcome_name(of_control)));
    results_put_number(entry, "control_low", control.low);
    results_put_number(entry, "control_high", control.high);
    json_object_set_new(entry, "reason", explain(self, found, control));
}

void match_judge(const match *self, json_t *comparison) {
    if (!self->has_rows)
        return;
    const result_row *base = &self->rows[SIDE_BASE], *control = &self->rows[SIDE_CONTROL];
    json_t *entry = comparison_add(comparison, base->id, base->threads);
    /* The control is the base too, so the worse of their statuses counts. */
    if (!row_ok(control) && (row_ok(base) || row_failed(control)) && !row_failed(base))
        base = control;
    if (self->failed)
        comparison_put_statuses(entry, base, &self->rows[SIDE_NEW]);
    else
        put_verdict(self, entry);
}

row_list match_rows(const match *self) {
    row_list rows = {0};
    for (int side = 0; self->has_rows && side < SIDE_CONTROL; side++) {
        result_row *row = APPEND(rows.rows, rows.count);
        *row = row_copy(&self->rows[side]);
        if (!self->failed)
            row_use_samples(row, totals_disagree(self) ? &self->means[side] : &self->times[side]);
    }
    return rows;
}

void match_free(match *self) {
    for (int side = 0; side < SIDES; side++) {
        row_free(&self->rows[side]);
        free(self->times[side].values);
        free(self->ratios[side].values);
    }
    free(self->means[SIDE_BASE].values);
    free(self->means[SIDE_NEW].values);
    free(self->totals.values);
    free(self->hidden.values);
}
