#include "results/results.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/printable.h"
#include "base/ulimits.h"

void results_put_number(json_t *row, const char *key, double value) {
    json_object_set_new(row, key, isfinite(value) ? json_real(value) : json_null());
}

bool results_open(results_writer *writer, const char *path, output_policy policy, fault *why) {
    *writer = (results_writer){.copy = tmpfile()};
    if (!writer->copy)
        return REFUSE(why, "cannot create a temporary file: %s", ulimits_explain(errno));
    return !path || output_open(&writer->file, path, policy, why);
}

bool results_create(results_writer *writer, const char *path, bool overwrite, fault *why) {
    return results_open(writer, path, overwrite ? OUTPUT_OVERWRITE : OUTPUT_NEW, why) &&
           (!path || output_truncate(&writer->file, 0, why));
}

static bool write_lines(results_writer *writer, const json_t *lines, output_file *file,
                        fault *why) {
    char *text;
    size_t size, index;
    FILE *to = must(open_memstream(&text, &size));
    const json_t *line;
    json_array_foreach (lines, index, line) {
        printable_json(line, JSON_COMPACT | RESULTS_JSON_FLAGS, "", to);
        fputc('\n', to);
        for (cell_status status = 0; status < STATUS_COUNT; status++)
            writer->cells[status] += row_has_status(line, status);
    }
    must(fclose(to) == 0 ? text : NULL);
    const bool ok = (!file || output_append(file, text, size, why)) &&
                    ((fwrite(text, 1, size, writer->copy) == size && fflush(writer->copy) == 0) ||
                     REFUSE(why, "cannot write a temporary file: %s", ulimits_explain(errno)));
    free(text);
    return ok;
}

bool results_append(results_writer *writer, const json_t *lines, fault *why) {
    return write_lines(writer, lines, writer->file.path ? &writer->file : NULL, why);
}

bool results_append_run(results_writer *writer, const json_t *run_line, fault *why) {
    json_t *lines = json_pack("[O]", run_line);
    const bool ok = results_append(writer, lines, why);
    json_decref(lines);
    return ok;
}

bool results_append_rows(results_writer *writer, const row_list *rows, fault *why) {
    json_t *lines = json_array();
    FOR_EACH_ROW (row, rows)
        json_array_append_new(lines, row_to_json(row));
    const bool ok = results_append(writer, lines, why);
    json_decref(lines);
    return ok;
}

bool results_recall(results_writer *writer, const json_t *lines, fault *why) {
    return write_lines(writer, lines, NULL, why);
}

bool results_close(results_writer *writer, fault *why) {
    if (writer->copy)
        fclose(writer->copy);
    return output_close(&writer->file, why);
}
