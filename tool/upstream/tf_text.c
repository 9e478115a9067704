/* TensorFlow's two texts: that of transpose_benchmark.py, and for every other operator the table
 * of the runner of scan_ops_test.cc. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/printable.h"
#include "upstream/common.h"

enum { LEAST_NAME_WIDTH = 10, FIGURES_WIDTH = 22 };

static bool is_transpose(const json_t *row) {
    return strncmp(json_text(row, "case"), "transpose/", strlen("transpose/")) == 0;
}

static double calls_of(const json_t *row) {
    return fmax(json_number(row, "calls"), 1);
}

static void put_transpose(const json_t *row, FILE *to) {
    bench_case c = foreign_case(row);
    char *shape = json_dumps(json_object_get(c.params, "shape"), JSON_COMPACT);
    char *perm = json_dumps(json_object_get(c.params, "perm"), JSON_COMPACT);
    const char *device = strcmp(row_device(row), "cpu") == 0 ? "cpu" : "gpu";
    const char *dtype = json_text(c.params, "dtype");
    const double time = json_number(row, "median_ns");
    fprintf(to, "%s <class 'numpy.%s'> inputshape:%s perm:%s %.0f %.6fsec, %.4fGB/s.\n", device,
            dtype, shape, perm, calls_of(row), time / 1e9, (double)c.bytes / time);
    fprintf(to,
            "entry {\n  name: \"TransposeBenchmark.transpose_%s_<class\\'numpy.%s\\'>_input_shape_"
            "%s_perm_%s\"\n  iters: %.0f\n  wall_time: %.7g\n}\n\n",
            device, dtype, shape, perm, calls_of(row), time / 1e9);
    free(shape);
    free(perm);
    case_free(&c);
}

/* As in the original, the bytes are those of one tensor: no sum of reads and writes. */
static void put_line(const json_t *row, int width, FILE *to) {
    bench_case c = foreign_case(row);
    const double time = json_number(row, "median_ns"), items = (double)c.elements;
    const om_dtype dtype = (c.input_count ? c.inputs : c.outputs)->view.dtype;
    printable_put(foreign_name(row), "", to);
    fprintf(to, "%*s %10.0f %10.0f\t %.1fMB/s %.1fM items/s\n",
            width - (int)strlen(foreign_name(row)), "", time, calls_of(row),
            items * (double)om_dtype_size(dtype) / time * 1e3, items / time * 1e3);
    case_free(&c);
}

static void put_section(const json_t *rows, FILE *to) {
    size_t index, transposes = 0;
    int width = LEAST_NAME_WIDTH;
    const json_t *row;
    json_array_foreach (rows, index, row) {
        if (is_transpose(row)) {
            fputs(transposes++ ? "" : "transpose benchmark:\n", to);
            put_transpose(row, to);
        } else if ((int)strlen(foreign_name(row)) > width) {
            width = (int)strlen(foreign_name(row));
        }
    }
    if (transposes == json_array_size(rows))
        return;
    fprintf(to, "%-*s %10s %10s\n", width, "Benchmark", "Time(ns)", "Iterations");
    for (int k = 0; k < width + FIGURES_WIDTH; k++)
        fputc('-', to);
    fputc('\n', to);
    json_array_foreach (rows, index, row)
        if (!is_transpose(row))
            put_line(row, width, to);
}

void write_tf_text(const report *from, FILE *to) {
    json_t *sections = foreign_sections(from), *rows;
    const char *section;
    json_object_foreach (sections, section, rows) {
        foreign_put_section(section, to);
        put_section(rows, to);
    }
    json_decref(sections);
}
