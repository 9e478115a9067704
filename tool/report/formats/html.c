/* One self-contained page: page/page.html, with the data that its scripts show. */
#include <stdlib.h>
#include <string.h>

#include "base/json_stream.h"
#include "report/formats/formats.h"
#include "report/formats/legend.h"
#include "report/formats/markup.h"
#include "report/formats/model_json.h"
#include "report/formats/model_sheets.h"
#include "report/formats/rerun.h"
#include "report/formats/template.h"
#include "report/formats/text.h"
#include "results/runs.h"

enum { PAGE_DIGITS = 5 };

/* Leaves out nulls and false flags, to keep the page small. */
static void put_fields(json_t *object, const result_row *row, const row_field *fields) {
    for (; *fields; fields++) {
        json_t *value = row_value(row, *fields);
        if (!json_is_null(value) && !json_is_false(value))
            json_object_set(object, row_key(*fields), value);
        json_decref(value);
    }
}

static void set_text(json_t *object, const char *key, char *text) {
    json_object_set_new(object, key, text_to_json(text));
    free(text);
}

static json_t *page_row(const report *from, const result_row *row) {
    json_t *shown = json_pack("{sb sb}", "ok", row_ok(row), "failed", row_failed(row));
    put_fields(shown, row, FIELDS(FIELD_backend, FIELD_lacks_operator, FIELD_samples_ns));
    if (row_ok(row))
        put_fields(shown, row,
                   FIELDS(FIELD_time_ns, FIELD_median_ns, FIELD_iqr_ns, FIELD_ratio,
                          FIELD_ratio_low, FIELD_ratio_high, FIELD_fastest, FIELD_speedup,
                          FIELD_gb_per_s, FIELD_gflop_per_s, FIELD_limit_share, FIELD_error,
                          FIELD_method));
    set_text(shown, "outcome", row_outcome_and_method(row));
    json_t *label = json_pack("[s]", row->backend);
    set_text(shown, "command", rerun_command(from->runs, row, label));
    json_decref(label);
    return shown;
}

/* The index of the row's machine among the run lines in `known`, which gains it if it is new. */
static json_int_t machine_number(json_t *known, const report *from, const result_row *row) {
    const json_t *line = runs_line_of(from->runs, row);
    size_t index = 0;
    while (index < json_array_size(known) && !runs_same_machine(json_array_get(known, index), line))
        index++;
    if (index == json_array_size(known))
        json_array_append(known, (json_t *)line);
    return (json_int_t)index;
}

static json_t *page_group(const report *from, const row_list *group, bool latest,
                          json_t *machines) {
    const result_row *first = group->rows, *limit = group_limit(group);
    json_t *shown =
        json_pack("{sb sI}", "latest", latest, "machine", machine_number(machines, from, first));
    put_fields(shown, first,
               FIELDS(FIELD_id, FIELD_op, FIELD_dtype, FIELD_name, FIELD_tags, FIELD_run,
                      FIELD_bytes, FIELD_flops, FIELD_count, FIELD_degenerate));
    if (limit)
        put_fields(shown, limit,
                   FIELDS(FIELD_limit, FIELD_limit_ns, FIELD_memory_ns, FIELD_compute_ns,
                          FIELD_flops_dtype));
    setting_put(shown, row_setting_of(first));
    set_text(shown, "setting", setting_text(row_setting_of(first)));
    set_text(shown, "about", group_description(from, group));
    json_t *rows = json_member_or_new(shown, "rows", json_array);
    FOR_EACH_ROW (row, group)
        json_array_append_new(rows, page_row(from, row));
    return shown;
}

static const char *start_of_run(const report *from, size_t run) {
    return json_text(json_array_get(from->runs, run), "started");
}

/* For each group, whether it comes from the newest run that has its case and setting. The groups of
 * a case are consecutive. The caller frees the array. */
static bool *find_latest(const report *from) {
    const grouping *groups = &from->groups;
    bool *latest = zeroed(groups->count, sizeof *latest);
    const char **started = zeroed(groups->count, sizeof *started);
    json_t *newest = json_object(); /* setting -> a group of the current case */
    for (size_t k = 0; k < groups->count; k++) {
        const size_t place = grouping_start(groups, k);
        if (k > 0 && groups->rows[place].case_number != groups->rows[place - 1].case_number)
            json_object_clear(newest);
        result_row row = report_row(from, place);
        char *setting = setting_text(row_setting_of(&row));
        const json_t *rival = json_object_get(newest, setting);
        started[k] = start_of_run(from, (size_t)row.run);
        if (!rival || strcmp(started[k], started[json_integer_value(rival)]) >= 0) {
            latest[rival ? (size_t)json_integer_value(rival) : k] = false;
            latest[k] = true;
            json_object_set_new(newest, setting, json_integer((json_int_t)k));
        }
        free(setting);
        row_free(&row);
    }
    json_decref(newest);
    free(started);
    return latest;
}

/* Unlike the report's own summary, the page's covers only the latest groups. */
static void put_groups(const report *from, summary *of_latest, json_stream *out) {
    bool *latest = find_latest(from);
    json_t *machines = json_array();
    json_stream_open(out, "groups", '[');
    for (size_t k = 0; k < from->groups.count; k++) {
        row_list group = report_group(from, k);
        if (latest[k])
            summary_add(of_latest, &group);
        if (!from->options->summary_only)
            json_stream_put(out, NULL, page_group(from, &group, latest[k], machines));
        row_list_free(&group);
    }
    json_stream_close(out, ']');
    summary_finish(of_latest);
    json_decref(machines);
    free(latest);
}

static void put_summary(const summary *from, json_stream *out) {
    json_stream_open(out, "summary", '[');
    for (size_t k = 0; k < from->count; k++) {
        const summary_entry *entry = &from->entries[k];
        json_t *shown = summary_entry_to_json(entry);
        set_text(shown, "setting", setting_text(row_setting_of(&entry->first)));
        set_text(shown, "failures", summary_failures(entry));
        json_stream_put(out, NULL, shown);
    }
    json_stream_close(out, ']');
}

static void put_data(const report *from, FILE *to) {
    /* With '<' escaped, no text can end the script element that holds the data. */
    json_stream out = {to, JSON_COMPACT | JSON_REAL_PRECISION(PAGE_DIGITS), "<"};
    json_stream_open(&out, NULL, '{');
    json_stream_open(&out, "started", '[');
    for (size_t k = 0; k < json_array_size(from->runs); k++)
        json_stream_put(&out, NULL, json_string(start_of_run(from, k)));
    json_stream_close(&out, ']');
    json_stream_put(&out, "preamble", report_preamble(from));
    json_stream_put(&out, "warnings", runs_warnings(from->runs));
    json_stream_put(&out, "legend", report_legend(from));
    json_stream_put(&out, "models", models_to_json(from));
    summary of_latest = {0};
    put_groups(from, &of_latest, &out);
    put_summary(&of_latest, &out);
    summary_free(&of_latest);
    json_stream_close(&out, '}');
}

static void fill_page(const char *name, const void *from, FILE *to) {
    if (strcmp(name, "sheets") == 0)
        markup_sheets(&(document){&HTML, to}, model_sheets(from, GAINS_FIRST));
    else
        put_data(from, to);
}

void write_html(const report *from, FILE *to) {
    template_write("page", fill_page, from, to);
}
