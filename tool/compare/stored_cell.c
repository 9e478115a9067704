#include "compare/stored_cell.h"

#include <math.h>
#include <stdlib.h>

#include "results/times.h"

/* With few rounds the sign test has no interval, or one that a single slow round stretches. Noise
 * only adds time, so the median is then assumed to lie between the fastest round and the second
 * slowest, widened by a factor of 1 + 1/rounds. That can show a large change, but never `same`. */
static estimate generous_median(const result_row *row) {
    const size_t count = row->samples_ns.count;
    double *sorted = stats_sorted(row->samples_ns.values, count);
    const double median = row->median_ns, margin = 1 + 1 / fmax((double)count, 1);
    const estimate bounds = {median, fmin(count ? sorted[0] : median, median) / margin,
                             fmax(count > 1 ? sorted[count - 2] : median, median) * margin};
    free(sorted);
    return bounds;
}

static estimate typical_ratio(const result_row *old, const result_row *new, double threshold) {
    const estimate exact = estimate_over(row_median(new), row_median(old));
    const estimate generous = estimate_over(generous_median(new), generous_median(old));
    const outcome large = outcome_of(generous, threshold);
    return outcome_of(exact, threshold) == INCONCLUSIVE && (large == SLOWER || large == FASTER)
               ? generous
               : exact;
}

static outcome outcome_at(double ratio, double threshold) {
    return outcome_of((estimate){ratio, ratio, ratio}, threshold);
}

/* A single stall may be caused by the machine, so its interval includes a factor of 1. */
static estimate stall_factor(const result_row *row) {
    const stalls found = row_stalls(row, false);
    return (estimate){found.factor.value, found.rounds < STALLS_TO_RECUR ? 1 : found.factor.low,
                      found.factor.high};
}

static void compare_times(json_t *entry, const result_row *old, const result_row *new,
                          double threshold) {
    const estimate typical = typical_ratio(old, new, threshold);
    const estimate before = stall_factor(old), after = stall_factor(new);
    const estimate whole = estimate_times(typical, estimate_over(after, before));
    const double of_means = new->mean_ns / old->mean_ns;
    const outcome usual = outcome_of(typical, threshold);
    /* If typical calls are slower, stalls in the old run do not excuse that. */
    const bool matters = usual == SLOWER ? outcome_of(whole, threshold) == SLOWER
                                         : outcome_at(whole.value, threshold) != usual;
    const bool by_totals = matters && outcome_at(after.value / before.value, threshold) != SAME;
    outcome found = outcome_of(by_totals ? whole : typical, threshold);
    const char *reason = by_totals ? "by total time, as some calls stall" : NULL;
    if (found == INCONCLUSIVE) {
        reason = isnan(typical.low) ? "too few rounds: measure both again with at least 6"
                 : by_totals ? "some rounds stalled: compare the two live, with -b BASE -b NEW"
                             : "the runs cannot tell: compare the two live, with -b BASE -b NEW";
    } else if (found != SLOWER && outcome_at(of_means, threshold) == SLOWER) {
        found = INCONCLUSIVE;
        reason = "the mean grew more than the median: compare the two live, with -b BASE -b NEW";
    }
    comparison_put_verdict(entry, found, by_totals ? whole : typical,
                           old->median_ns * (by_totals ? before.value : 1),
                           new->median_ns *(by_totals ? after.value : 1));
    json_object_set_new(entry, "calls", row_value(new, FIELD_calls));
    if (reason)
        json_object_set_new(entry, "reason", json_string(reason));
}

void stored_cell_judge(json_t *entry, const result_row *old, const result_row *new,
                       double threshold) {
    if (old && row_ok(old) && row_ok(new))
        compare_times(entry, old, new, threshold);
    else if (old && row_ok(new) && row_failed(old))
        comparison_put_excuse(entry, outcome_name(INCONCLUSIVE),
                              "it failed in the old run, which therefore has no time for it");
    else
        comparison_put_statuses(entry, old && row_failed(old) ? NULL : old, new);
}
