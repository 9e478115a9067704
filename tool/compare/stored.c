#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compare/comparison.h"
#include "report/analysis/report.h"
#include "results/times.h"

/* An unfinished run may have rows of fewer backends than it names. */
static bool has_one_backend(const result_set *file) {
    const json_t *rows = file->rows;
    if (json_array_size(rows) <= 1)
        return json_array_size(json_object_get(json_array_get(file->runs, 0), "backends")) <= 1;
    for (size_t k = 1; k < json_array_size(rows); k++)
        if (strcmp(json_text(json_array_get(rows, k), "backend"),
                   json_text(json_array_get(rows, 0), "backend")) != 0)
            return false;
    return true;
}

/* Where a cell was measured several times, the latest. */
static json_t *index_cells(const json_t *rows, bool by_backend) {
    json_t *cells = json_object(), *row;
    size_t index;
    json_array_foreach (rows, index, row) {
        char *setting = row_setting(row);
        char *key = text_format("%s\n%s\n%s", json_text(row, "case"), setting,
                                by_backend ? json_text(row, "backend") : "");
        json_object_set(cells, key, row);
        free(key);
        free(setting);
    }
    return cells;
}

/* With few rounds the sign test has no interval, or one that a single slow round stretches. Noise
 * only ever adds time, so the median is then taken to lie between the quickest round and the second
 * slowest, widened by 1 + 1/rounds. That is enough to call a large change, but never `same`. */
static estimate generous_median(const json_t *row) {
    size_t count;
    double *samples = row_samples(row, &count), *sorted = stats_sorted(samples, count);
    const double median = json_number(row, "median_ns"), margin = 1 + 1 / fmax((double)count, 1);
    const estimate bounds = {median, fmin(count ? sorted[0] : median, median) / margin,
                             fmax(count > 1 ? sorted[count - 2] : median, median) * margin};
    free(samples);
    free(sorted);
    return bounds;
}

static estimate typical_ratio(const json_t *old, const json_t *new, double threshold) {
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

/* Stalls that did not recur may be the machine's, and so may be worth nothing. */
static estimate stalling_of(const json_t *row) {
    const stalls found = row_stalls(row, false);
    return (estimate){found.factor.value, found.rounds < STALLS_TO_RECUR ? 1 : found.factor.low,
                      found.factor.high};
}

static void compare_times(json_t *entry, const json_t *old, const json_t *new, double threshold) {
    const estimate typical = typical_ratio(old, new, threshold);
    const estimate before = stalling_of(old), after = stalling_of(new);
    const estimate whole = estimate_times(typical, estimate_over(after, before));
    const double of_means = json_number(new, "mean_ns") / json_number(old, "mean_ns");
    const outcome usual = outcome_of(typical, threshold);
    /* Typical calls that are slower stay so, whatever the old run's stalls cost. */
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
                           json_number(old, "median_ns") * (by_totals ? before.value : 1),
                           json_number(new, "median_ns") * (by_totals ? after.value : 1));
    json_object_set(entry, "calls", json_object_get(new, "calls"));
    if (reason)
        json_object_set_new(entry, "reason", json_string(reason));
}

static void compare_cell(json_t *entry, const json_t *old, const json_t *new, double threshold) {
    if (row_is_ok(old) && row_is_ok(new))
        compare_times(entry, old, new, threshold);
    else if (row_is_ok(new) && row_has_failed(old))
        comparison_put_excuse(entry, outcome_name(INCONCLUSIVE),
                              "it failed in the old run, which therefore has no time for it");
    else
        comparison_put_failure(entry, row_has_failed(old) ? NULL : old, new);
}

/* A run is passed over if the file has a later one of the same plan. */
static completeness completeness_of(const result_set *file) {
    completeness least = RUN_FINISHED;
    json_t *latest = json_object(), *run;
    const char *plan;
    size_t index;
    json_array_foreach (file->runs, index, run)
        json_object_set(latest, json_text(run, "plan"), run);
    json_object_foreach (latest, plan, run)
        least = results_completeness(run) < least ? results_completeness(run) : least;
    json_decref(latest);
    return least;
}

/* Whether the cell's backend was asked for, but not installed. */
static bool was_left_out(const result_set *file, const json_t *row) {
    for (size_t k = 0; k < json_array_size(file->runs); k++)
        if (json_object_get(json_object_get(json_array_get(file->runs, k), "missing"),
                            json_text(row, "backend")))
            return true;
    return false;
}

static void add_warnings(json_t *comparison, const char *path, const result_set *file) {
    json_t *warnings = results_warnings(file->runs);
    for (size_t k = 0; k < json_array_size(warnings); k++)
        comparison_note(comparison, "%s: %s", path, json_string_value(json_array_get(warnings, k)));
    json_decref(warnings);
}

static void add_notes(json_t *comparison, const result_set *old, const result_set *new,
                      size_t unpaired, double drift) {
    comparison_note(
        comparison,
        "Stored runs are weaker evidence: the intervals cover the noise within each "
        "run, but not the drift between them. `opmark compare -b BASE -b NEW` settles it.");
    const json_t *before = json_array_get(old->runs, 0), *after = json_array_get(new->runs, 0);
    if (!results_same_machine(before, after))
        comparison_note(comparison,
                        "Warning: the runs are from different machines (%s; %s), so a ratio says "
                        "little about the code.",
                        json_text(json_object_get(before, "machine"), "cpu"),
                        json_text(json_object_get(after, "machine"), "cpu"));
    if (fabs(drift) > log1p(json_number(comparison, "threshold")))
        comparison_note(
            comparison,
            "Warning: the plain copies and fills themselves changed by %+.1f%% between the runs.",
            100 * expm1(drift));
    if (unpaired)
        comparison_note(comparison, "%zu cells are in only one of the files.", unpaired);
}

static json_t *add_cell(json_t *comparison, const json_t *row, bool by_backend) {
    json_t *entry = comparison_add_case(comparison, row);
    if (by_backend)
        json_object_set(entry, "backend", json_object_get(row, "backend"));
    return entry;
}

json_t *compare_stored(const char *old_path, const result_set *old, const char *new_path,
                       const result_set *new, double threshold, fault *why) {
    const bool by_backend = !has_one_backend(old) || !has_one_backend(new);
    const completeness of_old = completeness_of(old), of_new = completeness_of(new);
    json_t *before = index_cells(old->rows, by_backend),
           *after = index_cells(new->rows, by_backend);
    json_t *comparison = comparison_new(old_path, new_path, threshold, "stored");
    double drift = 0, limits = 0;
    size_t paired = 0, unpaired = 0;
    const char *key;
    const json_t *row;
    json_object_foreach (after, key, row) {
        const json_t *earlier = json_object_get(before, key);
        if (json_flag(row, "lacks_operator") && !row_is_ok(earlier))
            continue;
        paired += earlier != NULL;
        if (earlier || row_has_failed(row) || row_has_status(row, STATUS_SKIPPED))
            compare_cell(add_cell(comparison, row, by_backend), earlier, row, threshold);
        else if (of_old == RUN_UNFINISHED && row_is_ok(row))
            comparison_put_excuse(add_cell(comparison, row, by_backend), outcome_name(INCONCLUSIVE),
                                  "the old run is unfinished, and lacks it");
        else
            unpaired++;
        const double change = log(json_number(row, "limit_ns") / json_number(earlier, "limit_ns"));
        drift += isfinite(change) ? change : 0;
        limits += isfinite(change);
    }
    /* A run that is known to be finished lacks only what it was not asked for. */
    const bool related = paired > 0 || of_new == RUN_UNFINISHED;
    json_object_foreach (before, key, row) {
        if (json_object_get(after, key) || json_flag(row, "lacks_operator"))
            continue;
        if (related && row_is_ok(row) && (of_new != RUN_FINISHED || was_left_out(new, row)))
            comparison_put_excuse(add_cell(comparison, row, by_backend),
                                  status_name(STATUS_SKIPPED), "the new run lacks it");
        else
            unpaired++;
    }
    json_object_set_new(comparison, "unfinished", json_boolean(of_new == RUN_UNFINISHED));
    add_warnings(comparison, old_path, old);
    add_warnings(comparison, new_path, new);
    add_notes(comparison, old, new, unpaired, drift / limits);
    json_decref(before);
    json_decref(after);
    if (json_array_size(json_object_get(comparison, "cases")) > 0 || of_new == RUN_UNFINISHED)
        return comparison;
    json_decref(comparison);
    fault_set(why, "%s and %s have no cell in common: the same case, threads, device and backend",
              old_path, new_path);
    return NULL;
}
