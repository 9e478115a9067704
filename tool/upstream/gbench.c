/* Google Benchmark's JSON, as its compare.py reads it. Each round is a repetition. */
#include <math.h>
#include <stdlib.h>

#include "base/json_stream.h"
#include "upstream/formats.h"
#include "upstream/sections.h"

static json_t *new_entry(const char *name, const char *type, const result_row *row,
                         double iterations) {
    return json_pack("{ss ss ss sI sn sn ss si ss}", "name", name, "run_name", name, "run_type",
                     type, "iterations", (json_int_t)fmin(iterations, 0x1p62), "real_time",
                     "cpu_time", "time_unit", "ns", "threads", row->threads, "label", row->backend);
}

/* opmark measures only wall time, but the script needs a CPU time too. */
static void set_time(json_t *entry, const result_row *row, double time_ns) {
    results_put_number(entry, "real_time", time_ns);
    results_put_number(entry, "cpu_time", time_ns);
    if (row->bytes > 0)
        results_put_number(entry, "bytes_per_second", row->bytes / time_ns * 1e9);
    if (row->elements > 0)
        results_put_number(entry, "items_per_second", row->elements / time_ns * 1e9);
}

static void put_row(json_stream *out, const char *name, const result_row *row) {
    const time_list samples = row->samples_ns;
    const size_t rounds = samples.count ? samples.count : 1;
    json_t *entry = new_entry(name, "iteration", row, fmax(round(row->calls / (double)rounds), 1));
    for (size_t k = 0; k < rounds; k++) {
        set_time(entry, row, samples.count ? samples.values[k] : row->median_ns);
        json_object_set_new(entry, "repetitions", json_integer((json_int_t)rounds));
        json_object_set_new(entry, "repetition_index", json_integer((json_int_t)k));
        json_stream_put(out, NULL, json_incref(entry));
    }
    json_decref(entry);
    json_t *aggregate = new_entry(name, "aggregate", row, (double)rounds);
    set_time(aggregate, row, row->median_ns);
    json_object_set_new(aggregate, "name", json_sprintf("%s_median", name));
    json_object_set_new(aggregate, "aggregate_name", json_string("median"));
    json_stream_put(out, NULL, aggregate);
}

/* The script takes entries of one name for repetitions, so cases that share a name use their ids.
 */
static void put_section(json_stream *out, const report *from, const section *self) {
    json_t *is_shared = json_object();
    for (size_t k = 0; k < self->count; k++) {
        result_row row = report_row(from, self->places[k]);
        const bool seen = json_object_get(is_shared, upstream_name(&row));
        json_object_set_new(is_shared, upstream_name(&row), json_boolean(seen));
        row_free(&row);
    }
    for (size_t k = 0; k < self->count; k++) {
        result_row row = report_row(from, self->places[k]);
        const char *own = json_flag(is_shared, upstream_name(&row)) ? row.id : upstream_name(&row);
        char *name = text_format("%s%s%s", own, *self->name ? "/" : "", self->name);
        put_row(out, name, &row);
        free(name);
        row_free(&row);
    }
    json_decref(is_shared);
}

void write_gbench(const report *from, FILE *to) {
    const json_t *run = json_array_get(from->runs, 0), *machine = json_object_get(run, "machine");
    json_stream out = {to, JSON_INDENT(1) | RESULTS_JSON_FLAGS, ""};
    json_stream_open(&out, NULL, '{');
    json_stream_put(&out, "context",
                    json_pack("{ss ss sO* si}", "date", json_text(run, "started"), "executable",
                              "opmark", "num_cpus", json_object_get(machine, "cpus"),
                              "json_schema_version", 1));
    json_stream_open(&out, "benchmarks", '[');
    section_list list = sections_of(from);
    for (size_t k = 0; k < list.count; k++)
        put_section(&out, from, &list.sections[k]);
    sections_free(&list);
    json_stream_close(&out, ']');
    json_stream_close(&out, '}');
    fputc('\n', to);
}
