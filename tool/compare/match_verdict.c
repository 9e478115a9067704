#include "compare/match_verdict.h"

#include <math.h>

#include "measure/row.h"
#include "results/results.h"

static double percent_from_one(estimate ratio) {
    return 100 * (fmax(ratio.high, 1 / ratio.low) - 1);
}

static json_t *explain_inconclusive(const match *self, estimate control) {
    const outcome of_control = outcome_of(control, self->threshold);
    const double half_width = log(self->typical.high / self->typical.low) / 2;
    const double bias = observations_bias(match_typical_ratios(self));
    const bool is_withdrawn = of_control == SLOWER || of_control == FASTER;
    if (!is_withdrawn && half_width < log1p(self->threshold))
        return json_string("the change is near the threshold: raise --time, or move --threshold");
    if (!is_withdrawn && bias > log1p(self->threshold) / 2)
        return json_sprintf(
            "the ratio varies by about %.1f%% from one start of Python to the next: "
            "raise --time or --budget, or --threshold",
            100 * expm1(bias));
    if (of_control == SAME || isnan(control.low))
        return json_string("the ratio varies too much between workers: use a quieter machine, "
                           "raise --time or --budget, or --threshold");
    return json_sprintf("too noisy, as the base differs from itself by up to %.1f%%: use a "
                        "quieter machine, raise --time, or set --threshold above that",
                        percent_from_one(control));
}

static json_t *explain(const match *self, outcome found, estimate control) {
    if (self->starved && found == INCONCLUSIVE)
        return json_string("other processes left too little of the core to look for stalls: use a "
                           "quieter machine");
    if (match_totals_disagree(self))
        return json_string(found == INCONCLUSIVE
                               ? "total times differ from typical calls, but unsteadily: some "
                                 "calls stall, or the machine does; raise --time"
                               : "by total time, as some calls stall");
    return found == INCONCLUSIVE ? explain_inconclusive(self, control) : NULL;
}

static void put_count(json_t *entry, const char *key, double count) {
    json_object_set_new(entry, key, json_integer((json_int_t)count));
}

/* The control comes from the base's own servers, so generations do not bias it. If it clearly
 * differs from the base, no verdict can be trusted. */
static void put_verdict(const match *self, json_t *entry, const char *cut_short) {
    const bool by_totals = match_totals_disagree(self), is_open = self->stage != STAGE_CLOSED;
    const series *times = by_totals ? self->means : self->times;
    const observations *ratios = by_totals ? &self->totals : match_typical_ratios(self);
    estimate ratio = observations_median(ratios, self->risk);
    if (self->starved && outcome_of(ratio, self->threshold) != SLOWER)
        ratio.high = NAN; /* unseen stalls could add any amount */
    const estimate control =
        stats_running_median(self->control.values, self->control.count, self->risk);
    const outcome of_control = outcome_of(control, self->threshold);
    const outcome found = is_open || of_control == SLOWER || of_control == FASTER
                              ? INCONCLUSIVE
                              : outcome_of(ratio, self->threshold);
    const double base_ns = stats_median(times[SIDE_BASE].values, times[SIDE_BASE].count);
    comparison_put_verdict(entry, found, ratio, base_ns, base_ns * ratio.value);
    put_count(entry, "workers", (double)ratios->count);
    put_count(entry, "generations", (double)observations_generations(ratios));
    put_count(entry, "long_passes", self->long_passes);
    if (self->long_passes)
        put_count(entry, "calls", self->long_calls);
    if (self->control.count) {
        json_object_set_new(entry, "control", json_string(outcome_name(of_control)));
        results_put_number(entry, "control_low", control.low);
        results_put_number(entry, "control_high", control.high);
    }
    json_object_set_new(entry, "reason",
                        is_open ? json_string(cut_short) : explain(self, found, control));
}

void match_judge(const match *self, json_t *comparison, const char *cut_short) {
    if (!self->has_rows) {
        json_t *entry = comparison_add(comparison, json_text(self->turn, "case"),
                                       (int)json_number(self->turn, "threads"));
        comparison_put_excuse(entry, outcome_name(INCONCLUSIVE), cut_short);
        return;
    }
    const result_row *base = &self->rows[SIDE_BASE], *control = &self->rows[SIDE_CONTROL];
    json_t *entry = comparison_add_row(comparison, base);
    /* The control is the base too, so the worse of their statuses counts. */
    if (!row_ok(control) && (row_ok(base) || row_failed(control)) && !row_failed(base))
        base = control;
    if (self->failed)
        comparison_put_statuses(entry, base, &self->rows[SIDE_NEW]);
    else
        put_verdict(self, entry, cut_short);
}

void match_add_rows(const match *self, row_list *rows) {
    for (int side = 0; self->has_rows && side < SIDE_CONTROL; side++) {
        result_row *row = APPEND(rows->rows, rows->count);
        *row = row_copy(&self->rows[side]);
        if (!self->failed)
            row_use_samples(row,
                            match_totals_disagree(self) ? &self->means[side] : &self->times[side]);
    }
}
