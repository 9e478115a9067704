#include "compare/comparison.h"

#include <stdarg.h>
#include <stdlib.h>

const char *outcome_name(outcome which) {
    static const char *const names[OUTCOME_COUNT] = {"slower", "faster", "same", "inconclusive"};
    return names[which];
}

outcome outcome_of(estimate ratio, double threshold) {
    const double most = 1 + threshold, least = 1 / most;
    if (ratio.low > most)
        return SLOWER;
    if (ratio.high < least)
        return FASTER;
    return ratio.low >= least && ratio.high <= most ? SAME : INCONCLUSIVE;
}

json_t *comparison_new(const char *base, const char *new, double threshold, const char *evidence) {
    return json_pack("{so so sf ss sb s[] s[] s[]}", "base", text_to_json(base), "new",
                     text_to_json(new), "threshold", threshold, "evidence", evidence, "unfinished",
                     false, "cases", "notes", "gaps");
}

void comparison_put_versions(json_t *comparison, const char *base, const char *new) {
    json_object_set_new(comparison, "base_version", text_to_json(base));
    json_object_set_new(comparison, "new_version", text_to_json(new));
}

json_t *comparison_add(json_t *comparison, const char *id, int threads) {
    json_t *entry = json_pack("{ss si}", "case", id, "threads", threads);
    json_array_append_new(json_object_get(comparison, "cases"), entry);
    return entry;
}

json_t *comparison_add_row(json_t *comparison, const result_row *row) {
    json_t *entry = comparison_add(comparison, row->id, row->threads);
    json_object_set_new(entry, "operator", json_string(row->op));
    for (const row_field *field = FIELDS(FIELD_name, FIELD_count); *field; field++)
        json_object_set_new(entry, row_key(*field), row_value(row, *field));
    return entry;
}

bool comparison_is_whole(const json_t *comparison) {
    const json_t *notes = json_object_get(comparison, "notes");
    bool ok = json_is_array(json_object_get(comparison, "cases")) && json_is_array(notes);
    for (size_t k = 0; k < json_array_size(notes); k++)
        ok &= json_is_string(json_array_get(notes, k));
    return ok;
}

estimate comparison_ratio(const json_t *entry) {
    return (estimate){json_number(entry, "ratio"), json_number(entry, "ratio_low"),
                      json_number(entry, "ratio_high")};
}

void comparison_put_verdict(json_t *entry, outcome found, estimate ratio, double base_ns,
                            double new_ns) {
    json_object_set_new(entry, "verdict", json_string(outcome_name(found)));
    results_put_number(entry, "base_ns", base_ns);
    results_put_number(entry, "new_ns", new_ns);
    results_put_number(entry, "ratio", ratio.value);
    results_put_number(entry, "ratio_low", ratio.low);
    results_put_number(entry, "ratio_high", ratio.high);
}

void comparison_put_excuse(json_t *entry, const char *verdict, const char *reason) {
    json_object_set_new(entry, "verdict", json_string(verdict));
    json_object_set_new(entry, "reason", text_to_json(reason));
}

/* A failure on either side matters most. Next comes whatever kept the new side from running. */
void comparison_put_statuses(json_t *entry, const result_row *base, const result_row *new) {
    const bool about_base = base && (row_ok(new) || (row_failed(base) && !row_failed(new)));
    const result_row *row = about_base ? base : new;
    if (base && row_ok(base) && new->status == STATUS_UNSUPPORTED)
        json_object_set_new(entry, "lost", json_true());
    const bool base_skipped = about_base && base->status == STATUS_SKIPPED;
    char *reason = text_format("%s: %s", row->backend, row->reason);
    comparison_put_excuse(
        entry, base_skipped ? outcome_name(INCONCLUSIVE) : status_name(row->status), reason);
    free(reason);
}

static void add_text(json_t *list, const char *format, va_list arguments) {
    char *text;
    json_append_text(list, must(vasprintf(&text, format, arguments) < 0 ? NULL : text));
}

void comparison_note(json_t *comparison, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_text(json_object_get(comparison, "notes"), format, arguments);
    va_end(arguments);
}

void comparison_add_gap(json_t *comparison, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_text(json_object_get(comparison, "gaps"), format, arguments);
    va_end(arguments);
}

static int count_in(const json_t *entries, const char *name) {
    int count = 0;
    for (size_t k = 0; k < json_array_size(entries); k++)
        count += text_same_name(json_text(json_array_get(entries, k), "verdict"), name);
    return count;
}

int comparison_count(const json_t *comparison, const char *name) {
    return count_in(json_object_get(comparison, "cases"), name);
}

bool comparison_has_slowdown(const json_t *comparison) {
    const char *slower = outcome_name(SLOWER);
    return comparison_count(comparison, slower) ||
           count_in(json_object_get(comparison, "operators"), slower) ||
           text_same_name(json_text(json_object_get(comparison, "overall"), "verdict"), slower);
}

bool comparison_some_case_has(const json_t *comparison, const char *key) {
    size_t index;
    const json_t *entry;
    json_array_foreach (json_object_get(comparison, "cases"), index, entry)
        if (json_object_get(entry, key))
            return true;
    return false;
}

const char *comparison_gap(const json_t *comparison, bool strict) {
    const char *recorded =
        json_string_value(json_array_get(json_object_get(comparison, "gaps"), 0));
    if (json_flag(comparison, "unfinished") &&
        text_same_name(json_text(comparison, "evidence"), "stored"))
        return "the new run is unfinished";
    if (recorded)
        return recorded;
    if (comparison_count(comparison, status_name(STATUS_SKIPPED)))
        return "the new side skipped a case";
    if (comparison_some_case_has(comparison, "lost"))
        return "the new side declined a case that the base ran";
    if (strict && comparison_count(comparison, outcome_name(INCONCLUSIVE)))
        return "a case is inconclusive, which --strict does not let pass";
    if (strict && json_number(comparison, "unpaired") > 0)
        return "a cell is in only one of the files, which --strict does not let pass";
    return NULL;
}
