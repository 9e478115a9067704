#include "cli/stored_comparison.h"

#include <stdlib.h>

#include "results/runs.h"

static void keep_cases_with_rows(json_t *cases, const result_set *stored) {
    json_t *ids = json_object();
    for (size_t k = 0; k < stored->row_count; k++) {
        result_row row = results_row(stored, k);
        json_object_set_new(ids, row.id, json_true());
        row_free(&row);
    }
    for (size_t k = json_array_size(cases); k-- > 0;)
        if (!json_object_get(ids, json_text(json_array_get(cases, k), "case")))
            json_array_remove(cases, k);
    json_decref(ids);
}

json_t *stored_comparison_take(result_set *stored, const row_selection *selection) {
    json_t *run = json_array_get(stored->runs, 0);
    json_t *comparison = json_object_get(run, RUN_COMPARISON);
    if (json_array_size(stored->runs) != 1 || run_part_count(run) != 1 ||
        !comparison_is_whole(comparison))
        return NULL;
    json_incref(comparison);
    json_object_del(run, RUN_COMPARISON);
    const size_t all_rows = stored->row_count;
    selection_apply(selection, stored);
    if (stored->row_count < all_rows)
        keep_cases_with_rows(json_object_get(comparison, "cases"), stored);
    return comparison;
}

static json_t *report_as_json(const report *rows, const report_format *json) {
    char *text = NULL;
    size_t size = 0;
    FILE *memory = must(open_memstream(&text, &size));
    json->write(rows, memory);
    fclose(memory);
    json_t *whole = must(json_loadb(text, size, 0, NULL));
    free(text);
    return whole;
}

void stored_comparison_write(const json_t *comparison, const report *rows,
                             const report_format *format, FILE *to) {
    json_t *whole = json_copy((json_t *)comparison);
    if (text_same_name(format->name, "json"))
        json_object_update_missing_new(whole, report_as_json(rows, format));
    comparison_format_named(format->name, &(fault){0})(whole, to);
    json_decref(whole);
}
