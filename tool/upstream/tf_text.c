/* TensorFlow's two text formats: that of transpose_benchmark.py, and for every other operator the
 * table that the benchmarks of scan_ops_test.cc print. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/printable.h"
#include "model/case.h"
#include "upstream/formats.h"
#include "upstream/sections.h"

enum { MIN_NAME_WIDTH = 10, FIGURES_WIDTH = 22 };

static double calls_of(const result_row *row) {
    return fmax(row->calls, 1);
}

/* Parses the case if the row is a transpose. End with case_free either way. */
static bool parse_transpose(bench_case *c, const result_row *row) {
    fault unused;
    *c = (bench_case){0};
    return text_starts_with(row->id, "transpose/") && case_parse(c, row->id, &unused);
}

static void put_transpose(const result_row *row, const bench_case *c, FILE *to) {
    char *shape = json_dumps(json_object_get(c->params, "shape"), JSON_COMPACT);
    char *perm = json_dumps(json_object_get(c->params, "perm"), JSON_COMPACT);
    const char *device = strcmp(row_setting_of(row).device, "cpu") == 0 ? "cpu" : "gpu";
    const char *dtype = json_text(c->params, "dtype");
    const double time = row->median_ns;
    fprintf(to, "%s <class 'numpy.%s'> inputshape:%s perm:%s %.0f %.6fsec, %.4fGB/s.\n", device,
            dtype, shape, perm, calls_of(row), time / 1e9, (double)c->bytes / time);
    fprintf(to,
            "entry {\n  name: \"TransposeBenchmark.transpose_%s_<class\\'numpy.%s\\'>_input_shape_"
            "%s_perm_%s\"\n  iters: %.0f\n  wall_time: %.7g\n}\n\n",
            device, dtype, shape, perm, calls_of(row), time / 1e9);
    free(shape);
    free(perm);
}

/* The original counts the bytes of one tensor, not the reads plus the writes. Only the operator's
 * definition tells that tensor's dtype. Without it, all the bytes that the case moves are counted.
 */
static void put_table_line(const result_row *row, int width, FILE *to) {
    bench_case c;
    fault unused;
    double items = fmax(row->elements, 0), bytes = fmax(row->bytes, 0);
    if (case_parse(&c, row->id, &unused) && c.input_count + c.output_count > 0) {
        items = (double)c.elements;
        bytes = items * (double)om_dtype_size((c.input_count ? c.inputs : c.outputs)->view.dtype);
    }
    case_free(&c);
    printable_put(upstream_name(row), "", to);
    fprintf(to, "%*s %10.0f %10.0f\t %.1fMB/s %.1fM items/s\n",
            width - (int)strlen(upstream_name(row)), "", row->median_ns, calls_of(row),
            bytes / row->median_ns * 1e3, items / row->median_ns * 1e3);
}

static void put_table(const report *from, const section *rows, int width, FILE *to) {
    fprintf(to, "%-*s %10s %10s\n", width, "Benchmark", "Time(ns)", "Iterations");
    for (int k = 0; k < width + FIGURES_WIDTH; k++)
        fputc('-', to);
    fputc('\n', to);
    for (size_t k = 0; k < rows->count; k++) {
        result_row row = report_row(from, rows->places[k]);
        put_table_line(&row, width, to);
        row_free(&row);
    }
}

static void put_section(const report *from, const section *self, FILE *to) {
    section others = {0};
    int width = MIN_NAME_WIDTH;
    section_put_heading(self, to);
    for (size_t k = 0; k < self->count; k++) {
        result_row row = report_row(from, self->places[k]);
        bench_case c;
        if (parse_transpose(&c, &row)) {
            fputs(k == others.count ? "transpose benchmark:\n" : "", to); /* before the first */
            put_transpose(&row, &c, to);
        } else {
            *APPEND(others.places, others.count) = self->places[k];
            width = (int)fmax(width, (double)strlen(upstream_name(&row)));
        }
        case_free(&c);
        row_free(&row);
    }
    if (others.count)
        put_table(from, &others, width, to);
    free(others.places);
}

void write_tf_text(const report *from, FILE *to) {
    section_list list = sections_of(from);
    for (size_t k = 0; k < list.count; k++)
        put_section(from, &list.sections[k], to);
    sections_free(&list);
}
