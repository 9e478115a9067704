#include "results/results.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/printable.h"
#include "base/ulimits.h"

void results_put_number(json_t *object, const char *key, double value) {
    json_object_set_new(object, key, isfinite(value) ? json_real(value) : json_null());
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

static bool restore_if_lost(results_writer *writer, fault *why) {
    if (!writer->file.path || !output_is_lost(&writer->file))
        return true;
    bool ok = output_start_again(&writer->file, why);
    char block[1 << 16];
    for (off_t done = 0, count;
         ok && (count = pread(fileno(writer->copy), block, sizeof block, done)) != 0; done += count)
        ok = count > 0 ? output_append(&writer->file, block, (size_t)count, why)
                       : REFUSE(why, "cannot read a temporary file: %s", ulimits_explain(errno));
    return ok;
}

static void put_line(const json_t *line, FILE *to) {
    printable_json(line, JSON_COMPACT | RESULTS_JSON_FLAGS, "", to);
    fputc('\n', to);
}

/* `run_line` may be null. The user's file gets all the lines in one write. */
static bool write_lines(results_writer *writer, const json_t *run_line, const row_list *rows,
                        bool to_file, fault *why) {
    char *text;
    size_t size;
    FILE *to = must(open_memstream(&text, &size));
    if (run_line)
        put_line(run_line, to);
    FOR_EACH_ROW (row, rows) {
        json_t *line = row_to_json(row);
        put_line(line, to);
        json_decref(line);
        writer->cells[row->status]++;
    }
    must(fclose(to) == 0 ? text : NULL);
    const bool ok =
        (!to_file || !writer->file.path ||
         (restore_if_lost(writer, why) && output_append(&writer->file, text, size, why))) &&
        ((fwrite(text, 1, size, writer->copy) == size && fflush(writer->copy) == 0) ||
         REFUSE(why, "cannot write a temporary file: %s", ulimits_explain(errno)));
    free(text);
    return ok;
}

bool results_append_run(results_writer *writer, const json_t *run_line, fault *why) {
    return write_lines(writer, run_line, &(row_list){0}, true, why);
}

bool results_append_rows(results_writer *writer, const row_list *rows, fault *why) {
    return write_lines(writer, NULL, rows, true, why);
}

bool results_recall(results_writer *writer, const json_t *run_line, const row_list *rows,
                    fault *why) {
    return write_lines(writer, run_line, rows, false, why);
}

bool results_close(results_writer *writer, fault *why) {
    const bool ok = writer->file.unused || restore_if_lost(writer, why);
    if (writer->copy)
        fclose(writer->copy);
    return output_close(&writer->file, ok ? why : &(fault){0}) && ok;
}
