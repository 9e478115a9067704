/* The JSON and Markdown of MXNet's opperf, as its native profiler gives them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json_stream.h"
#include "report/formats/escape.h"
#include "upstream/formats.h"
#include "upstream/opperf_inputs.h"
#include "upstream/sections.h"

/* A case together with its backward pass, which has the same parameters. */
typedef struct entry {
    char *op;
    size_t section, order; /* the index of its section, and its own index before sorting */
    char *id;
    bool on_gpu;
    double peak_bytes, forward_ms, backward_ms; /* NaN if unknown */
} entry;

typedef struct entry_list {
    section_list sections;
    entry *entries;
    size_t count;
} entry_list;

/* `index` maps the operator and parameters of the section's entries to their indices. */
static void add_row(entry_list *list, json_t *index, size_t section_index, const result_row *row) {
    char *op = upstream_operator(row), *key = text_format("%s%s", op, strchrnul(row->id, '/'));
    if (list->count == 0 || !json_object_get(index, key)) {
        const entry added = {must(strdup(op)),
                             section_index,
                             list->count,
                             must(strdup(row->id)),
                             strcmp(row_setting_of(row).device, "cpu") != 0,
                             NAN,
                             NAN,
                             NAN};
        json_object_set_new(index, key, json_integer((json_int_t)list->count));
        *APPEND(list->entries, list->count) = added;
    }
    entry *into = &list->entries[json_integer_value(json_object_get(index, key))];
    const double time_ms = round((isnan(row->mean_ns) ? row->median_ns : row->mean_ns) / 100) / 1e4;
    *(upstream_is_backward(row) ? &into->backward_ms : &into->forward_ms) = time_ms;
    into->peak_bytes = fmax(into->peak_bytes, row->peak_bytes);
    free(op);
    free(key);
}

static int by_operator(const void *left, const void *right) {
    const entry *a = left, *b = right;
    const int order = strcmp(a->op, b->op);
    return order ? order : (a->order > b->order) - (a->order < b->order);
}

static int by_section_and_operator(const void *left, const void *right) {
    const entry *a = left, *b = right;
    return a->section == b->section ? by_operator(a, b) : a->section < b->section ? -1 : 1;
}

static entry_list gather(const report *from, int (*compare)(const void *, const void *)) {
    entry_list list = {sections_of(from)};
    for (size_t s = 0; s < list.sections.count; s++) {
        const section *each = &list.sections.sections[s];
        json_t *index = json_object();
        for (size_t k = 0; k < each->count; k++) {
            result_row row = report_row(from, each->places[k]);
            add_row(&list, index, s, &row);
            row_free(&row);
        }
        json_decref(index);
    }
    if (list.count)
        qsort(list.entries, list.count, sizeof *list.entries, compare);
    return list;
}

static void entries_free(entry_list *list) {
    for (size_t k = 0; k < list->count; k++) {
        free(list->entries[k].op);
        free(list->entries[k].id);
    }
    free(list->entries);
    sections_free(&list->sections);
}

static void put_time(json_t *record, const char *direction, const char *op, double time_ms) {
    char *key = text_format("avg_time_%s_%s", direction, op);
    if (!isnan(time_ms))
        results_put_number(record, key, time_ms);
    free(key);
}

static json_t *record_of(const entry *self, const char *section_name) {
    json_t *record = json_pack("{so}", "inputs", opperf_inputs(self->id));
    if (fabs(self->peak_bytes) < 0x1p63)
        json_object_set_new(
            record, self->on_gpu ? "max_storage_mem_alloc_gpu/0" : "max_storage_mem_alloc_cpu/0",
            json_integer((json_int_t)self->peak_bytes));
    put_time(record, "forward", self->op, self->forward_ms);
    put_time(record, "backward", self->op, self->backward_ms);
    if (*section_name)
        json_object_set_new(record, "backend", json_string(section_name));
    return record;
}

void write_opperf_json(const report *from, FILE *to) {
    entry_list list = gather(from, by_operator);
    json_stream out = {to, JSON_INDENT(4) | JSON_REAL_PRECISION(15), ""};
    json_stream_open(&out, NULL, '{');
    for (size_t k = 0; k < list.count; k++) {
        const entry *each = &list.entries[k];
        if (k == 0 || strcmp(each->op, each[-1].op) != 0)
            json_stream_open(&out, each->op, '[');
        json_stream_put(&out, NULL, record_of(each, list.sections.sections[each->section].name));
        if (k + 1 == list.count || strcmp(each->op, each[1].op) != 0)
            json_stream_close(&out, ']');
    }
    json_stream_close(&out, '}');
    fputc('\n', to);
    entries_free(&list);
}

/* As Python's repr() would write it. */
static void put_python(const json_t *value, bool tuple, FILE *to) {
    if (json_is_array(value)) {
        fputc(tuple ? '(' : '[', to);
        for (size_t k = 0; k < json_array_size(value); k++) {
            fputs(k ? ", " : "", to);
            put_python(json_array_get(value, k), false, to);
        }
        fputs(!tuple ? "]" : json_array_size(value) == 1 ? ",)" : ")", to);
    } else if (json_is_string(value)) {
        fputc('\'', to);
        markdown_put_name(json_string_value(value), to);
        fputc('\'', to);
    } else if (json_is_boolean(value)) {
        fputs(json_is_true(value) ? "True" : "False", to);
    } else {
        json_dumpf(value, to, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    }
}

static void put_figure(double value, FILE *to) {
    fprintf(to, " %s |", isnan(value) ? "---" : text_of_real(value).text);
}

static void put_entry(const entry *self, FILE *to) {
    json_t *inputs = opperf_inputs(self->id), *value;
    const char *name, *separator = "'";
    fputs("| ", to);
    markdown_put_name(self->op, to);
    fputs(" | {", to);
    json_object_foreach (inputs, name, value) {
        const bool is_shape =
            text_ends_with(name, "shape") || strcmp(name, "data") == 0 || strcmp(name, "grid") == 0;
        fputs(separator, to);
        markdown_put_name(name, to);
        fputs("': ", to);
        put_python(value, is_shape, to);
        separator = ", '";
    }
    fputs("} |", to);
    put_figure(self->peak_bytes, to);
    put_figure(self->forward_ms, to);
    put_figure(self->backward_ms, to);
    fputc('\n', to);
    json_decref(inputs);
}

static void put_feature(int *number, const char *name, const char *value, FILE *to) {
    if (!*value)
        return;
    fprintf(to, "%d. ", (*number)++);
    markdown_put_text(name, to);
    fputs(" : ", to);
    markdown_put_text(value, to);
    fputc('\n', to);
}

static void put_features(const json_t *run, FILE *to) {
    int number = 0;
    size_t index;
    const json_t *each;
    fputs("# Runtime Features\n", to);
    put_feature(&number, "CPU", json_text(json_object_get(run, "machine"), "cpu"), to);
    put_feature(&number, "GPU", json_text(json_object_get(run, "gpu"), "name"), to);
    json_array_foreach (json_object_get(run, "backends"), index, each)
        put_feature(&number, json_text(each, "label"), json_text(each, "version"), to);
}

static void put_table_head(const section *self, FILE *to) {
    if (*self->name) {
        fputs("## ", to);
        markdown_put_text(self->name, to);
        fputc('\n', to);
    }
    fputs("| Operator | Inputs | Max Mem Usage (Storage) (Bytes) | Avg Forward Time (ms) | "
          "Avg. Backward Time (ms) |\n| :---: | :---: | :---: | :---: | :---: |\n",
          to);
}

void write_opperf_markdown(const report *from, FILE *to) {
    entry_list list = gather(from, by_section_and_operator);
    put_features(json_array_get(from->runs, 0), to);
    fputs("# Benchmark Results\n", to);
    for (size_t k = 0; k < list.count; k++) {
        const entry *each = &list.entries[k];
        if (k == 0 || each->section != each[-1].section)
            put_table_head(&list.sections.sections[each->section], to);
        put_entry(each, to);
    }
    entries_free(&list);
}
