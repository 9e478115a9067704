#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compare/comparison.h"
#include "report/report.h"

static bool has_one_backend(const json_t *rows) {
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
        if (!json_flag(row, "lacks_operator"))
            json_object_set(cells, key, row);
        free(key);
        free(setting);
    }
    return cells;
}

static bool has_failed(const json_t *row) {
    return row_has_status(row, STATUS_WRONG) || row_has_status(row, STATUS_CRASHED) ||
           row_has_status(row, STATUS_TIMEOUT);
}

static estimate median_of(const json_t *row) {
    const json_t *list = json_object_get(row, "samples_ns");
    const size_t count = json_array_size(list);
    double *samples = zeroed(count, sizeof *samples);
    for (size_t k = 0; k < count; k++)
        samples[k] = json_number_value(json_array_get(list, k));
    estimate median = stats_median_interval(samples, count);
    median.value = json_number(row, "median_ns");
    free(samples);
    return median;
}

static void compare_cell(json_t *entry, const json_t *old, const json_t *new, double threshold) {
    if (!row_is_ok(old) || !row_is_ok(new)) {
        comparison_put_failure(entry, row_is_ok(new) ? old : new, old);
        if (row_is_ok(new)) /* the change has mended it */
            json_object_set_new(entry, "verdict", json_string(status_name(STATUS_SKIPPED)));
        return;
    }
    const estimate before = median_of(old), after = median_of(new);
    const estimate ratio = {after.value / before.value, after.low / before.high,
                            after.high / before.low};
    comparison_put_verdict(entry, outcome_of(ratio, threshold), ratio, before.value, after.value);
    if (outcome_of(ratio, threshold) == INCONCLUSIVE)
        json_object_set_new(
            entry, "reason",
            json_string(isnan(ratio.low)
                            ? "too few rounds: measure both again with at least 6"
                            : "the runs cannot tell: compare the two live, with -b BASE -b NEW"));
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

json_t *compare_stored(const char *old_path, const result_set *old, const char *new_path,
                       const result_set *new, double threshold, fault *why) {
    const bool by_backend = !has_one_backend(old->rows) || !has_one_backend(new->rows);
    json_t *before = index_cells(old->rows, by_backend),
           *after = index_cells(new->rows, by_backend);
    json_t *comparison = comparison_new(old_path, new_path, threshold, "stored");
    double drift = 0, limits = 0;
    size_t paired = 0;
    const char *key;
    const json_t *row;
    json_object_foreach (after, key, row) {
        const json_t *earlier = json_object_get(before, key);
        paired += earlier != NULL;
        if (!earlier && !has_failed(row))
            continue;
        json_t *entry = comparison_add_case(comparison, row);
        if (by_backend)
            json_object_set(entry, "backend", json_object_get(row, "backend"));
        compare_cell(entry, earlier, row, threshold);
        const double change = log(json_number(row, "limit_ns") / json_number(earlier, "limit_ns"));
        drift += isfinite(change) ? change : 0;
        limits += isfinite(change);
    }
    add_notes(comparison, old, new, json_object_size(before) + json_object_size(after) - 2 * paired,
              drift / limits);
    json_decref(before);
    json_decref(after);
    if (json_array_size(json_object_get(comparison, "cases")) > 0)
        return comparison;
    json_decref(comparison);
    fault_set(why, "%s and %s have no cell in common: the same case, threads, device and backend",
              old_path, new_path);
    return NULL;
}
