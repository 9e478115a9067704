#include "compare/words.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/formats/sheet.h"

static short_text text_of_change(double ratio) {
    return text_short("%+.1f%%", 100 * (ratio - 1));
}

void comparison_figures(const json_t *entry, short_text *columns) {
    const estimate ratio = comparison_ratio(entry);
    memset(columns, 0, COMPARISON_COLUMNS * sizeof *columns);
    columns[0] = text_short("%s", json_text(entry, "verdict"));
    if (isnan(ratio.value))
        return;
    columns[1] = text_of_time(json_number(entry, "base_ns"));
    columns[2] = text_of_time(json_number(entry, "new_ns"));
    columns[3] = text_of_change(ratio.value);
    columns[4] = isnan(ratio.low + ratio.high)
                     ? text_short("unknown")
                     : text_short("[%s, %s]", text_of_change(ratio.low).text,
                                  text_of_change(ratio.high).text);
}

char *comparison_case_name(const json_t *entry) {
    char *name = must(strdup(json_text(entry, "case")));
    if (*json_text(entry, "backend"))
        text_extend(&name, ", ", json_text(entry, "backend"));
    if (json_number(entry, "threads") > 1)
        text_extend(&name, ", ", text_short("%.0f threads", json_number(entry, "threads")).text);
    if (json_number(entry, "count") > 1)
        text_extend(&name, ", ", text_of_count(json_number(entry, "count"), "call").text);
    return name;
}

static char *name_side(const json_t *comparison, const char *side) {
    const char *version = json_text(comparison, text_short("%s_version", side).text);
    return *version ? text_format("%s (%s)", json_text(comparison, side), version)
                    : must(strdup(json_text(comparison, side)));
}

char *comparison_headline(const json_t *comparison) {
    char *counts = must(strdup(""));
    for (int k = 0; k < OUTCOME_COUNT + STATUS_COUNT; k++) {
        const char *name = k < STATUS_COUNT ? status_name(k) : outcome_name(k - STATUS_COUNT);
        const int count = comparison_count(comparison, name);
        if (count)
            text_extend(&counts, ", ", text_short("%d %s", count, name).text);
    }
    char *new = name_side(comparison, "new"), *base = name_side(comparison, "base");
    char *line =
        text_format("%s against %s, at a threshold of %g%%: %s.", new, base,
                    100 * json_number(comparison, "threshold"), *counts ? counts : "no cases");
    free(new);
    free(base);
    free(counts);
    return line;
}

char *comparison_overall_line(const json_t *comparison) {
    const json_t *overall = json_object_get(comparison, "overall");
    const double cases = json_number(overall, "cases");
    const bool is_model = json_object_get(overall, "base_ns");
    if (!(cases > (is_model ? 0 : 1)))
        return NULL;
    short_text columns[COMPARISON_COLUMNS];
    comparison_figures(overall, columns);
    const char *interval = isnan(comparison_ratio(overall).low) ? "[unknown]" : columns[4].text;
    if (is_model)
        return text_format("The whole model: %s, %s %s, from %s to %s in %s.", columns[0].text,
                           columns[3].text, interval, columns[1].text, columns[2].text,
                           text_of_count(cases, "case").text);
    return text_format("Overall: %s, %s %s, as the geometric mean of %s.", columns[0].text,
                       columns[3].text, interval, text_of_count(cases, "case").text);
}

typedef struct placed {
    json_t *entry;
    int urgency;
    double size;
    size_t index;
} placed;

/* A model's entries go by their time. Otherwise the largest change comes first. */
static placed place(json_t *entry, size_t index, bool is_model) {
    static const int urgencies[OUTCOME_COUNT] = {
        [SLOWER] = 4, [INCONCLUSIVE] = 2, [FASTER] = 1, [SAME] = 0};
    const double time_ns = json_number(entry, "new_ns") * fmax(json_number(entry, "count"), 1);
    placed found = {entry, 3, is_model ? fmax(time_ns, 0) : 0, index};
    for (outcome each = 0; each < OUTCOME_COUNT; each++) {
        if (!text_same_name(json_text(entry, "verdict"), outcome_name(each)))
            continue;
        found.urgency = urgencies[each];
        if (!is_model && (each == SLOWER || each == FASTER))
            found.size = fmax(fabs(log(json_number(entry, "ratio"))), 0);
    }
    return found;
}

static int most_urgent_first(const void *left, const void *right) {
    const placed *a = left, *b = right;
    if (a->urgency != b->urgency)
        return b->urgency - a->urgency;
    return a->size != b->size ? (a->size < b->size ? 1 : -1)
                              : (a->index > b->index) - (a->index < b->index);
}

static json_t *in_order(const json_t *comparison, const char *key) {
    const json_t *entries = json_object_get(comparison, key);
    const size_t count = json_array_size(entries);
    placed *all = zeroed(count, sizeof *all);
    for (size_t k = 0; k < count; k++)
        all[k] = place(json_array_get(entries, k), k, json_object_get(comparison, "operators"));
    qsort(all, count, sizeof *all, most_urgent_first);
    json_t *sorted = json_array();
    for (size_t k = 0; k < count; k++)
        json_array_append(sorted, all[k].entry);
    free(all);
    return sorted;
}

json_t *comparison_cases_in_order(const json_t *comparison) {
    return in_order(comparison, "cases");
}

json_t *comparison_add_operator_sheet(json_t *sheets, const json_t *comparison) {
    if (json_array_size(json_object_get(comparison, "operators")) == 0)
        return sheets;
    json_t *sheet = sheet_add(sheets, must(strdup("The model's time per operator")));
    json_t *table =
        sheet_add_table(sheet, "llrrrrr",
                        NAMES("operator", "verdict", "base", "new", "change", "interval", "cases"));
    json_t *operators = in_order(comparison, "operators");
    size_t index;
    const json_t *entry;
    json_array_foreach (operators, index, entry) {
        short_text columns[COMPARISON_COLUMNS];
        comparison_figures(entry, columns);
        sheet_add_row(table, NAMES(json_text(entry, "operator"), columns[0].text, columns[1].text,
                                   columns[2].text, columns[3].text, columns[4].text,
                                   text_short("%.0f", json_number(entry, "cases")).text));
        if (text_same_name(columns[0].text, outcome_name(SLOWER)))
            sheet_alarm(table);
    }
    json_decref(operators);
    return sheets;
}
