/* The text, CSV and JSON of PyTorch's operator_benchmark. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json_stream.h"
#include "report/formats/escape.h"
#include "results/case_id.h"
#include "results/runs.h"
#include "upstream/formats.h"
#include "upstream/sections.h"

static const char *python_bool(bool value) {
    return value ? "True" : "False";
}

/* A test of qcomparators_test.py has the original's five parameters in its name. Any other case
 * gets the parameters in its id. */
static json_t *parameters_of(const result_row *row) {
    char length[24], dtype[24], contig[8], scalar[8], out[8];
    if (text_starts_with(row->name, row->op) &&
        sscanf(row->name + strlen(row->op),
               "_N%23[0-9]_dtype%23[a-z0-9.]_contig%7[A-Za-z]_other_scalar%7[A-Za-z]"
               "_out_variant%7[A-Za-z]",
               length, dtype, contig, scalar, out) == 5)
        return json_pack("{ss ss ss ss ss}", "N", length, "dtype", dtype, "contig", contig,
                         "other_scalar", scalar, "out_variant", out);
    json_t *parameters = case_id_parameters(row->id), *value;
    const char *name;
    if (*row->operator_file && *row->name) { /* a test of the original's own, as it shows it */
        json_object_del(parameters, "bwd");
        json_object_del(parameters, "variant");
        json_object_foreach (parameters, name, value) {
            char *qualified = text_format("%storch.%s", name, json_string_value(value));
            if (strstr(row->name, qualified))
                json_string_set(value, qualified + strlen(name));
            free(qualified);
        }
    }
    return parameters;
}

/* Such as "N: 8, contig: True". The caller frees it. */
static char *describe_input(json_t *parameters) {
    char *input = must(strdup(""));
    const char *name;
    const json_t *value;
    json_object_foreach (parameters, name, value) {
        text_extend(&input, ", ", name);
        text_extend(&input, ": ", json_string_value(value));
    }
    return input;
}

static const char *mode_of(const report *from, const result_row *row) {
    const char *backend = run_backend_name(runs_line_of(from->runs, row), row->backend);
    return strcmp(backend, "torch-compile") == 0 ? "Compile" : "Eager";
}

static const char *direction_of(const result_row *row) {
    return upstream_is_backward(row) ? "Backward" : "Forward";
}

static double latency_us(const result_row *row) {
    return round(row->median_ns) / 1000;
}

static double peak_kb(const result_row *row) {
    return fmax(row->peak_bytes, 0) / 1024;
}

static const char *tag_of(const result_row *row) {
    const char *tag = json_string_value(json_array_get(row->tags, 0));
    return tag ? tag : "";
}

/* The tag that all the section's rows have first, or else "all". */
static void put_common_tag(const report *from, const section *self, FILE *to) {
    result_row first = report_row(from, self->places[0]);
    bool common = *tag_of(&first);
    for (size_t k = 1; common && k < self->count; k++) {
        result_row row = report_row(from, self->places[k]);
        common = strcmp(tag_of(&row), tag_of(&first)) == 0;
        row_free(&row);
    }
    printable_line(to, "# Tag : %s", common ? tag_of(&first) : "all");
    row_free(&first);
}

static void put_text_entry(const report *from, const result_row *row, FILE *to) {
    json_t *parameters = parameters_of(row);
    char *op = upstream_operator(row), *input = describe_input(parameters);
    printable_line(to, "# Benchmarking PyTorch: %s", op);
    printable_line(to, "# Mode: %s", mode_of(from, row));
    printable_line(to, "# Name: %s", upstream_name(row));
    printable_line(to, "# Input: %s", input);
    fprintf(to, "%s Execution Time (us) : %.3f\nPeak Memory (KB) : %.1f\n\n", direction_of(row),
            latency_us(row), peak_kb(row));
    free(op);
    free(input);
    json_decref(parameters);
}

void write_op_bench(const report *from, FILE *to) {
    static const char rule[] = "# ----------------------------------------\n";
    section_list list = sections_of(from);
    for (size_t s = 0; s < list.count; s++) {
        const section *each = &list.sections[s];
        section_put_heading(each, to);
        fprintf(to, "%s# PyTorch/Caffe2 Operator Micro-benchmarks\n%s", rule, rule);
        put_common_tag(from, each, to);
        fputc('\n', to);
        for (size_t k = 0; k < each->count; k++) {
            result_row row = report_row(from, each->places[k]);
            put_text_entry(from, &row, to);
            row_free(&row);
        }
    }
    sections_free(&list);
}

static void put_csv_line(const result_row *row, const char *section_name, FILE *to) {
    char *op = upstream_operator(row);
    for (const char *const *text = NAMES("PyTorch", op, upstream_name(row), tag_of(row)); *text;
         text++) {
        csv_put_text(*text, to);
        fputc(',', to);
    }
    fprintf(to, "%s,%.6f,%.6f%s", python_bool(upstream_is_backward(row)), row->median_ns / 1000,
            peak_kb(row), *section_name ? "," : "");
    csv_put_text(section_name, to);
    fputc('\n', to);
    free(op);
}

void write_op_bench_csv(const report *from, FILE *to) {
    section_list list = sections_of(from);
    fprintf(to,
            "Benchmarking Framework,Benchmarking Module Name,Case Name,tag,run_backward,"
            "Execution Time,Peak Memory (KB)%s\n",
            list.count && *list.sections[0].name ? ",Backend" : "");
    for (size_t s = 0; s < list.count; s++) {
        for (size_t k = 0; k < list.sections[s].count; k++) {
            result_row row = report_row(from, list.sections[s].places[k]);
            put_csv_line(&row, list.sections[s].name, to);
            row_free(&row);
        }
    }
    sections_free(&list);
}

static json_t *record_of(const report *from, const result_row *row, const char *section_name) {
    json_t *parameters = parameters_of(row);
    char *input = describe_input(parameters);
    json_t *record = json_pack("{ss ss ss ss sf ss sf ss}", "test_name", upstream_name(row),
                               "input_config", input, "runtime", mode_of(from, row), "run",
                               direction_of(row), "latency", latency_us(row), "latency unit", "us",
                               "peak memory", peak_kb(row), "memory unit", "KB");
    json_object_update_missing_new(record, parameters);
    if (*section_name)
        json_object_set_new(record, "backend", json_string(section_name));
    free(input);
    return record;
}

void write_op_bench_json(const report *from, FILE *to) {
    section_list list = sections_of(from);
    json_stream out = {to, JSON_INDENT(1) | JSON_REAL_PRECISION(12), ""};
    json_stream_open(&out, NULL, '[');
    for (size_t s = 0; s < list.count; s++) {
        for (size_t k = 0; k < list.sections[s].count; k++) {
            result_row row = report_row(from, list.sections[s].places[k]);
            json_stream_put(&out, NULL, record_of(from, &row, list.sections[s].name));
            row_free(&row);
        }
    }
    json_stream_close(&out, ']');
    fputc('\n', to);
    sections_free(&list);
}
