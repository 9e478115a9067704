/* The text, CSV and JSON of PyTorch's operator_benchmark. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/printable.h"
#include "report/formats/text.h"
#include "upstream/common.h"

static const char *python_bool(bool value) {
    return value ? "True" : "False";
}

/* For a case of qcomparators_test.py its five parameters, and for any other those of its id. */
static json_t *parameters_of(const json_t *row, const bench_case *c) {
    const short_text start = text_short("%s_N", c->op->name);
    if (case_has(c, "other_scale") && c->inputs[0].view.rank == 2 &&
        strncmp(json_text(row, "name"), start.text, strlen(start.text)) == 0)
        return json_pack("{so so ss ss ss}", "N",
                         json_sprintf("%lld", (long long)c->inputs[0].view.shape[0]), "dtype",
                         json_sprintf("torch.%s", json_text(c->params, "dtype")), "contig",
                         python_bool(!case_has(c, "strides")), "other_scalar",
                         python_bool(case_has(c, "scalar")), "out_variant",
                         python_bool(case_is(c, "out", "given")));
    json_t *parameters = json_object();
    char *id = must(strdup(c->id)), *rest = id;
    for (strsep(&rest, "/"); rest;) {
        char *value = strsep(&rest, "/");
        const char *name = strsep(&value, "=");
        json_object_set_new(parameters, name, json_string(value));
    }
    free(id);
    return parameters;
}

static bool is_compiled(const report *from, const json_t *row) {
    size_t index;
    const json_t *each;
    json_array_foreach (json_object_get(results_line_of(from->runs, row), "backends"), index, each)
        if (strcmp(json_text(each, "label"), json_text(row, "backend")) == 0)
            return strcmp(json_text(each, "name"), "torch-compile") == 0;
    return false;
}

/* As in the original's JSON, which has all that the other two forms need but the operator. */
static json_t *record_of(const report *from, const json_t *row, short_text *op) {
    bench_case c = foreign_case(row);
    json_t *parameters = parameters_of(row, &c), *value;
    char *input = must(strdup(""));
    const char *name;
    json_object_foreach (parameters, name, value) {
        extend(&input, ", ", name);
        extend(&input, ": ", json_string_value(value));
    }
    json_t *record =
        json_pack("{ss ss ss ss sf ss sf ss}", "test_name", foreign_name(row), "input_config",
                  input, "runtime", is_compiled(from, row) ? "Compile" : "Eager", "run",
                  foreign_is_backward(&c) ? "Backward" : "Forward", "latency",
                  round(json_number(row, "median_ns")) / 1000, "latency unit", "us", "peak memory",
                  fmax(json_number(row, "peak_bytes"), 0) / 1024, "memory unit", "KB");
    json_object_update_missing_new(record, parameters);
    *op = foreign_operator(&c);
    free(input);
    case_free(&c);
    return record;
}

static const char *tag_of(const json_t *row) {
    const char *tag = json_string_value(json_array_get(json_object_get(row, "tags"), 0));
    return tag ? tag : "";
}

static const char *common_tag(const json_t *rows) {
    const char *tag = tag_of(json_array_get(rows, 0));
    for (size_t k = 1; k < json_array_size(rows); k++)
        if (strcmp(tag, tag_of(json_array_get(rows, k))) != 0)
            return "all";
    return *tag ? tag : "all";
}

static void put_block(const report *from, const json_t *row, FILE *to) {
    short_text op;
    json_t *record = record_of(from, row, &op);
    fprintf(to, "# Benchmarking PyTorch: %s\n# Mode: %s\n# Name: ", op.text,
            json_text(record, "runtime"));
    printable_put(foreign_name(row), "", to);
    fputc('\n', to);
    printable_line(to, "# Input: %s", json_text(record, "input_config"));
    fprintf(to, "%s Execution Time (us) : %.3f\nPeak Memory (KB) : %.1f\n\n",
            json_text(record, "run"), json_number(record, "latency"),
            json_number(record, "peak memory"));
    json_decref(record);
}

void write_op_bench(const report *from, FILE *to) {
    static const char rule[] = "# ----------------------------------------\n";
    json_t *sections = foreign_sections(from), *rows;
    const char *section;
    json_object_foreach (sections, section, rows) {
        foreign_put_section(section, to);
        fprintf(to, "%s# PyTorch/Caffe2 Operator Micro-benchmarks\n%s# Tag : ", rule, rule);
        printable_put(common_tag(rows), "", to);
        fputs("\n\n", to);
        for (size_t k = 0; k < json_array_size(rows); k++)
            put_block(from, json_array_get(rows, k), to);
    }
    json_decref(sections);
}

static void put_line(const report *from, const json_t *row, const char *section, FILE *to) {
    short_text op;
    json_t *record = record_of(from, row, &op);
    fprintf(to, "PyTorch,%s,", op.text);
    csv_put_text(foreign_name(row), to);
    fputc(',', to);
    csv_put_text(tag_of(row), to);
    fprintf(to, ",%s,%.6f,%.6f%s", python_bool(strcmp(json_text(record, "run"), "Backward") == 0),
            json_number(row, "median_ns") / 1000, json_number(record, "peak memory"),
            *section ? "," : "");
    csv_put_text(section, to);
    fputc('\n', to);
    json_decref(record);
}

void write_op_bench_csv(const report *from, FILE *to) {
    json_t *sections = foreign_sections(from), *rows;
    fprintf(to,
            "Benchmarking Framework,Benchmarking Module Name,Case Name,tag,run_backward,"
            "Execution Time,Peak Memory (KB)%s\n",
            json_object_size(sections) && !json_object_get(sections, "") ? ",Backend" : "");
    const char *section;
    json_object_foreach (sections, section, rows)
        for (size_t k = 0; k < json_array_size(rows); k++)
            put_line(from, json_array_get(rows, k), section, to);
    json_decref(sections);
}

void write_op_bench_json(const report *from, FILE *to) {
    json_t *sections = foreign_sections(from), *records = json_array(), *rows;
    const char *section;
    json_object_foreach (sections, section, rows) {
        for (size_t k = 0; k < json_array_size(rows); k++) {
            json_t *record = record_of(from, json_array_get(rows, k), &(short_text){0});
            if (*section)
                json_object_set_new(record, "backend", json_string(section));
            json_array_append_new(records, record);
        }
    }
    printable_json(records, JSON_INDENT(1) | JSON_REAL_PRECISION(12), "", to);
    fputc('\n', to);
    json_decref(records);
    json_decref(sections);
}
