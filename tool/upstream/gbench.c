/* Google Benchmark's JSON, as its compare.py reads it. Each round is a repetition. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/printable.h"
#include "upstream/common.h"

/* opmark measures wall time only, but the script needs both. */
static json_t *add_entry(json_t *list, const char *name, const char *type, const json_t *row,
                         double time, double iterations) {
    json_t *entry = json_pack("{ss ss ss sI sf sf ss sO ss}", "name", name, "run_name", name,
                              "run_type", type, "iterations", (json_int_t)fmin(iterations, 0x1p62),
                              "real_time", time, "cpu_time", time, "time_unit", "ns", "threads",
                              json_object_get(row, "threads"), "label", json_text(row, "backend"));
    if (json_number(row, "bytes") > 0)
        results_put_number(entry, "bytes_per_second", json_number(row, "bytes") / time * 1e9);
    if (json_number(row, "elements") > 0)
        results_put_number(entry, "items_per_second", json_number(row, "elements") / time * 1e9);
    json_array_append_new(list, entry);
    return entry;
}

static void add_row(json_t *list, const char *name, const json_t *row) {
    const json_t *samples = json_object_get(row, "samples_ns");
    const size_t rounds = json_array_size(samples) ? json_array_size(samples) : 1;
    const double median = json_number(row, "median_ns");
    const double calls = fmax(round(json_number(row, "calls") / (double)rounds), 1);
    for (size_t k = 0; k < rounds; k++) {
        const json_t *sample = json_array_get(samples, k);
        json_t *entry = add_entry(list, name, "iteration", row,
                                  sample ? json_number_value(sample) : median, calls);
        json_object_set_new(entry, "repetitions", json_integer((json_int_t)rounds));
        json_object_set_new(entry, "repetition_index", json_integer((json_int_t)k));
    }
    json_t *aggregate = add_entry(list, name, "aggregate", row, median, (double)rounds);
    json_object_set_new(aggregate, "name", json_sprintf("%s_median", name));
    json_object_set_new(aggregate, "aggregate_name", json_string("median"));
}

/* Entries of one name count as repetitions, so cases that share a name go by their ids. */
static void add_section(json_t *list, const char *section, const json_t *rows) {
    json_t *by_name = json_object(), *row;
    size_t index;
    json_array_foreach (rows, index, row)
        json_array_append(json_member_or_new(by_name, foreign_name(row), json_array), row);
    json_array_foreach (rows, index, row) {
        const bool unique = json_array_size(json_object_get(by_name, foreign_name(row))) == 1;
        char *name = text_format("%s%s%s", unique ? foreign_name(row) : json_text(row, "case"),
                                 *section ? "/" : "", section);
        add_row(list, name, row);
        free(name);
    }
    json_decref(by_name);
}

void write_gbench(const report *from, FILE *to) {
    json_t *sections = foreign_sections(from), *list = json_array(), *rows;
    const char *section;
    json_object_foreach (sections, section, rows)
        add_section(list, section, rows);
    const json_t *run = json_array_get(from->runs, 0), *machine = json_object_get(run, "machine");
    json_t *whole = json_pack("{s{ss ss sO* si} so}", "context", "date", json_text(run, "started"),
                              "executable", "opmark", "num_cpus", json_object_get(machine, "cpus"),
                              "json_schema_version", 1, "benchmarks", list);
    printable_json(whole, JSON_INDENT(1) | RESULTS_JSON_FLAGS, "", to);
    fputc('\n', to);
    json_decref(whole);
    json_decref(sections);
}
