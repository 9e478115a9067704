/* The JSON and Markdown of MXNet's opperf, as its native profiler gives them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/printable.h"
#include "report/formats/text.h"
#include "upstream/common.h"

enum { FIRST_ARGUMENT = 2 /* of a sampler, after dtype and shape */ };

/* An id leaves out the defaults. */
static bool is_passed(const bench_case *c, const char *name) {
    return strstr(c->id, text_short("/%s=", name).text) != NULL;
}

static json_t *whole_if_possible(json_t *value) {
    const double number = json_real_value(value);
    return json_is_real(value) && number == rint(number) && fabs(number) < 0x1p53
               ? json_integer((json_int_t)number)
               : json_incref(value);
}

/* The original writes scalars and counts of successes as integers, and other lists as floats. */
static void pass(json_t *inputs, const bench_case *c, const char *name) {
    json_t *value = json_object_get(c->params, name);
    if (!json_is_array(value) || strcmp(name, "k") != 0) {
        json_object_set_new(inputs, name, whole_if_possible(value));
        return;
    }
    json_t *list = json_array();
    for (size_t k = 0; k < json_array_size(value); k++)
        json_array_append_new(list, whole_if_possible(json_array_get(value, k)));
    json_object_set_new(inputs, name, list);
}

static void pass_scalars(json_t *inputs, const bench_case *c) {
    const param_def *first = c->op->params + FIRST_ARGUMENT, *end = first;
    bool any = case_has(c, "k"); /* the original spells out the defaults of this one */
    for (; end->name && strcmp(end->name, "out") != 0; end++)
        any |= is_passed(c, end->name);
    for (; any && first < end; first++)
        pass(inputs, c, first->name);
}

static json_t *grid_of(const bench_case *c) {
    const om_tensor *grid = &c->inputs[c->input_count - 1].view;
    json_t *shape = json_array();
    for (int k = 0; k < grid->rank; k++)
        json_array_append_new(shape, json_integer(grid->shape[k]));
    return shape;
}

/* In the original's order and under its names; then whatever else the id has. */
static json_t *inputs_of(const bench_case *c) {
    json_t *inputs = json_object();
    const bool scalars = strncmp(c->op->name, "random_", strlen("random_")) == 0;
    const bool sampler = scalars || strncmp(c->op->name, "sample_", strlen("sample_")) == 0;
    const char *data = case_has(c, "probs") ? "probs" : sampler ? "" : "shape";
    json_object_set(inputs, "data", json_object_get(c->params, data));
    if (scalars)
        pass_scalars(inputs, c);
    else if (!*data)
        pass(inputs, c, c->op->params[FIRST_ARGUMENT].name);
    if (sampler) {
        pass(inputs, c, "shape");
        pass(inputs, c, "dtype");
    }
    const bool spatial = case_has(c, "align_corners"), samples_grid = case_has(c, "grid");
    if (samples_grid)
        json_object_set_new(inputs, "grid", grid_of(c));
    for (const param_def *param = c->op->params; param->name; param++) {
        const bool implied =
            strcmp(param->name, data) == 0 ||
            (spatial && strcmp(param->name, "dtype") == 0 && case_is(c, "dtype", "float32"));
        if (implied || !is_passed(c, param->name))
            continue;
        if (samples_grid && strcmp(param->name, "grid") == 0)
            json_object_set(inputs, "grid_values", json_object_get(c->params, "grid"));
        else
            pass(inputs, c, param->name);
    }
    return inputs;
}

/* A backward pass shares the entry of its forward one, which has the same parameters. */
static void add_row(json_t *by_operator, const json_t *row) {
    bench_case c = foreign_case(row);
    const short_text op = foreign_operator(&c);
    json_t *entries = json_member_or_new(by_operator, op.text, json_object);
    json_t *entry = json_member_or_new(entries, c.id + strlen(c.op->name), json_object);
    const bool backward = foreign_is_backward(&c);
    const double mean = json_number(row, "mean_ns"), peak = json_number(row, "peak_bytes");
    json_object_set_new(entry, "inputs", inputs_of(&c));
    json_object_set_new(entry, "gpu", json_boolean(strcmp(row_device(row), "cpu") != 0));
    results_put_number(entry, "peak", fmax(peak, json_number(entry, "peak")));
    results_put_number(entry, backward ? "backward" : "forward",
                       round((isnan(mean) ? json_number(row, "median_ns") : mean) / 100) / 1e4);
    case_free(&c);
}

/* The entries of one section, by operator and then by case. */
static json_t *gather(const json_t *rows) {
    json_t *by_operator = json_object();
    for (size_t k = 0; k < json_array_size(rows); k++)
        add_row(by_operator, json_array_get(rows, k));
    return by_operator;
}

/* The key that follows `previous` in ASCII order, or null. */
static const char *next_key(json_t *object, const char *previous) {
    const char *next = NULL, *key;
    const json_t *value;
    json_object_foreach (object, key, value)
        if (strcmp(key, previous) > 0 && (!next || strcmp(key, next) < 0))
            next = key;
    return next;
}

static json_t *record_of(const char *op, const json_t *entry, const char *section) {
    json_t *record = json_pack("{sO}", "inputs", json_object_get(entry, "inputs"));
    if (!isnan(json_number(entry, "peak")))
        json_object_set_new(record,
                            json_flag(entry, "gpu") ? "max_storage_mem_alloc_gpu/0"
                                                    : "max_storage_mem_alloc_cpu/0",
                            whole_if_possible(json_object_get(entry, "peak")));
    for (const char *const *direction = NAMES("forward", "backward"); *direction; direction++) {
        char *key = text_format("avg_time_%s_%s", *direction, op);
        json_object_set(record, key, json_object_get(entry, *direction));
        free(key);
    }
    if (*section)
        json_object_set_new(record, "backend", json_string(section));
    return record;
}

void write_opperf_json(const report *from, FILE *to) {
    json_t *sections = foreign_sections(from), *records = json_object(), *sorted = json_object();
    json_t *rows, *entries, *entry;
    const char *section, *op, *id;
    json_object_foreach (sections, section, rows) {
        json_t *by_operator = gather(rows);
        json_object_foreach (by_operator, op, entries)
            json_object_foreach (entries, id, entry)
                json_array_append_new(json_member_or_new(records, op, json_array),
                                      record_of(op, entry, section));
        json_decref(by_operator);
    }
    for (op = next_key(records, ""); op; op = next_key(records, op))
        json_object_set(sorted, op, json_object_get(records, op));
    printable_json(sorted, JSON_INDENT(4) | JSON_REAL_PRECISION(15), "", to);
    fputc('\n', to);
    json_decref(sorted);
    json_decref(records);
    json_decref(sections);
}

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
        printable_put(json_string_value(value), "", to);
        fputc('\'', to);
    } else if (json_is_boolean(value)) {
        fputs(json_is_true(value) ? "True" : "False", to);
    } else {
        json_dumpf(value, to, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    }
}

static void put_entry(const char *op, json_t *entry, FILE *to) {
    const char *name, *separator = "";
    const json_t *value;
    fprintf(to, "| %s | {", op);
    json_object_foreach (json_object_get(entry, "inputs"), name, value) {
        fprintf(to, "%s'%s': ", separator, name);
        put_python(value,
                   text_ends_with(name, "shape") || strcmp(name, "data") == 0 ||
                       strcmp(name, "grid") == 0,
                   to);
        separator = ", ";
    }
    fputs("} |", to);
    for (const char *const *key = NAMES("peak", "forward", "backward"); *key; key++)
        fprintf(to, " %s |",
                isnan(json_number(entry, *key)) ? "---"
                                                : text_of_real(json_number(entry, *key)).text);
    fputc('\n', to);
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

void write_opperf_markdown(const report *from, FILE *to) {
    json_t *sections = foreign_sections(from), *rows, *entry;
    const char *section, *id;
    put_features(json_array_get(from->runs, 0), to);
    fputs("# Benchmark Results\n", to);
    json_object_foreach (sections, section, rows) {
        if (*section) {
            fputs("## ", to);
            markdown_put_text(section, to);
            fputc('\n', to);
        }
        fputs("| Operator | Inputs | Max Mem Usage (Storage) (Bytes) | Avg Forward Time (ms) | "
              "Avg. Backward Time (ms) |\n| :---: | :---: | :---: | :---: | :---: |\n",
              to);
        json_t *by_operator = gather(rows);
        for (const char *op = next_key(by_operator, ""); op; op = next_key(by_operator, op))
            json_object_foreach (json_object_get(by_operator, op), id, entry)
                put_entry(op, entry, to);
        json_decref(by_operator);
    }
    json_decref(sections);
}
