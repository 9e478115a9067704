/* One self-contained page: page/page.html, with each {{name}} replaced by the data or by a file. */
#include <stdlib.h>
#include <string.h>

#include "base/embedded.h"
#include "base/printable.h"
#include "report/formats/text.h"

extern const embedded_file embedded_page[];

enum { PAGE_DIGITS = 5 };

static json_t *pick(const json_t *from, const char *const *keys) {
    json_t *picked = json_object();
    for (; *keys; keys++)
        if (json_is_number(json_object_get(from, *keys)) ||
            json_is_string(json_object_get(from, *keys)) || json_flag(from, *keys))
            json_object_set(picked, *keys, json_object_get(from, *keys));
    return picked;
}

static void set_text(json_t *object, const char *key, char *text) {
    json_object_set_new(object, key, text_to_json(text));
    free(text);
}

static json_t *page_row(const report *from, const json_t *row) {
    const char *const *figures =
        NAMES("backend", "time_ns", "median_ns", "iqr_ns", "ratio", "ratio_low", "ratio_high",
              "fastest", "speedup", "gb_per_s", "gflop_per_s", "limit_share", "error");
    json_t *shown = pick(row, row_is_ok(row) ? figures : NAMES("backend", "lacks_operator"));
    json_object_set_new(shown, "ok", json_boolean(row_is_ok(row)));
    json_object_set_new(shown, "failed",
                        json_boolean(!row_is_ok(row) && !row_has_status(row, STATUS_SKIPPED) &&
                                     !row_has_status(row, STATUS_UNSUPPORTED)));
    if (json_is_array(json_object_get(row, "samples_ns")))
        json_object_set(shown, "samples_ns", json_object_get(row, "samples_ns"));
    set_text(shown, "outcome", row_outcome(row));
    set_text(shown, "command", row_command(from, row));
    return shown;
}

/* The number of the first machine among `known` that is the row's, which is added if need be. */
static json_int_t machine_number(json_t *known, const report *from, const json_t *row) {
    const json_t *line = results_line_of(from->runs, row);
    size_t index = 0;
    while (index < json_array_size(known) &&
           !results_same_machine(json_array_get(known, index), line))
        index++;
    if (index == json_array_size(known))
        json_array_append(known, (json_t *)line);
    return (json_int_t)index;
}

static json_t *page_group(const report *from, const json_t *group) {
    const json_t *first = json_array_get(group, 0);
    json_t *shown = pick(first, NAMES("case", "op", "name", "run", "bytes", "count", "degenerate"));
    json_t *rows = json_member_or_new(shown, "rows", json_array), *limit = group_limit(group);
    copy_setting(shown, first);
    set_text(shown, "setting", row_setting(first));
    set_text(shown, "about", group_setting(from, group));
    json_object_set(shown, "limit_ns", json_object_get(limit, "time_ns"));
    json_decref(limit);
    if (json_is_array(json_object_get(first, "tags")))
        json_object_set(shown, "tags", json_object_get(first, "tags"));
    for (size_t k = 0; k < json_array_size(group); k++)
        json_array_append_new(rows, page_row(from, json_array_get(group, k)));
    return shown;
}

static char *cell_key(const json_t *group) {
    char *setting = row_setting(json_array_get(group, 0));
    char *key = text_format("%s %s", json_text(json_array_get(group, 0), "case"), setting);
    free(setting);
    return key;
}

static const char *start_of(const report *from, const json_t *group) {
    const json_t *run = json_object_get(json_array_get(group, 0), "run");
    return json_text(json_array_get(from->runs, json_integer_value(run)), "started");
}

/* The group of the newest run, for each case and setting. */
static json_t *latest_groups(const report *from, const json_t *all) {
    json_t *latest = json_object(), *group;
    size_t index;
    json_array_foreach (all, index, group) {
        char *key = cell_key(group);
        const json_t *rival = json_object_get(latest, key);
        if (!rival || strcmp(start_of(from, group), start_of(from, rival)) >= 0)
            json_object_set(latest, key, group);
        free(key);
    }
    return latest;
}

static json_t *page_summary(json_t *latest) {
    summary_totals totals = {0};
    json_t *group, *entry;
    const char *key;
    json_object_foreach (latest, key, group)
        summary_add(&totals, group);
    json_t *summary = summary_finish(&totals);
    size_t index;
    json_array_foreach (summary, index, entry) {
        set_text(entry, "setting", row_setting(entry));
        set_text(entry, "failures", summary_failures(entry));
    }
    return summary;
}

static json_t *page_groups(const report *from, const json_t *all, const json_t *latest) {
    json_t *groups = json_array(), *machines = json_array();
    for (size_t k = 0; !from->options->summary_only && k < json_array_size(all); k++) {
        const json_t *group = json_array_get(all, k);
        json_t *shown = page_group(from, group);
        char *key = cell_key(group);
        json_object_set_new(shown, "latest", json_boolean(json_object_get(latest, key) == group));
        json_object_set_new(shown, "machine",
                            json_integer(machine_number(machines, from, json_array_get(group, 0))));
        json_array_append_new(groups, shown);
        free(key);
    }
    json_decref(machines);
    return groups;
}

static void put_data(const report *from, FILE *to) {
    json_t *all = json_array();
    for (size_t k = 0; k < from->groups.count; k++)
        json_array_append_new(all, report_group(from, k));
    json_t *latest = latest_groups(from, all), *started = json_array();
    for (size_t k = 0; k < json_array_size(from->runs); k++)
        json_array_append_new(started,
                              json_string(json_text(json_array_get(from->runs, k), "started")));
    json_t *data = json_pack(
        "{so so so so so so so}", "started", started, "preamble", report_preamble(from), "warnings",
        results_warnings(from->runs), "legend", report_legend(from), "sheets", report_sheets(from),
        "summary", page_summary(latest), "groups", page_groups(from, all, latest));
    /* With '<' escaped, no text can end the script element that holds the data. */
    printable_json(data, JSON_COMPACT | JSON_REAL_PRECISION(PAGE_DIGITS), "<", to);
    json_decref(data);
    json_decref(latest);
    json_decref(all);
}

static const embedded_file *page_file(const char *name) {
    const embedded_file *file = embedded_page;
    while (file->name && strcmp(file->name, name) != 0)
        file++;
    return file;
}

static void put_as_text(const embedded_file *file, FILE *to) {
    for (const unsigned char *at = file->bytes; at < file->bytes + file->size; at++)
        fprintf(to, *at == '<' || *at == '&' ? "&#%d;" : "%c", *at);
}

void write_html(const report *from, FILE *to) {
    const embedded_file *page = page_file("page");
    const char *at = (const char *)page->bytes, *end = at + page->size, *marker;
    while ((marker = memmem(at, (size_t)(end - at), "{{", 2))) {
        const char *close = memchr(marker, '}', (size_t)(end - marker));
        const short_text name = text_short("%.*s", (int)(close - marker - 2), marker + 2);
        const embedded_file *file = page_file(name.text);
        fwrite(at, 1, (size_t)(marker - at), to);
        if (strcmp(name.text, "data") == 0)
            put_data(from, to);
        else if (strcmp(name.text, "licence") == 0)
            put_as_text(file, to);
        else
            fwrite(file->bytes, 1, file->size, to);
        at = close + 2;
    }
    fwrite(at, 1, (size_t)(end - at), to);
}
