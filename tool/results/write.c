#include "results/results.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

void results_put_number(json_t *row, const char *key, double value) {
    json_object_set_new(row, key, isfinite(value) ? json_real(value) : json_null());
}

FILE *results_open_output(const char *path, bool overwrite, fault *why) {
    struct stat existing;
    const bool holds_nothing =
        stat(path, &existing) == 0 && (!S_ISREG(existing.st_mode) || existing.st_size == 0);
    FILE *file = fopen(path, overwrite || holds_nothing ? "we" : "wxe");
    if (!file && errno == EEXIST)
        fault_set(why, "%s already exists; choose another name, or add --overwrite", path);
    else if (!file)
        fault_set(why, "cannot write %s: %s", path, strerror(errno));
    return file;
}

bool results_create(results_writer *writer, const char *path, bool overwrite, fault *why) {
    *writer = (results_writer){.path = path, .copy = tmpfile()};
    if (!writer->copy)
        return REFUSE(why, "cannot create a temporary file: %s", strerror(errno));
    writer->file = path ? results_open_output(path, overwrite, why) : NULL;
    if (writer->file) /* shows --resume that this run is alive */
        flock(fileno(writer->file), LOCK_EX | LOCK_NB);
    return !path || writer->file;
}

static bool write_line(FILE *file, const json_t *line) {
    return json_dumpf(line, file, JSON_COMPACT | RESULTS_JSON_FLAGS) == 0 &&
           fputc('\n', file) != EOF && fflush(file) == 0;
}

bool results_append(results_writer *writer, const json_t *lines, fault *why) {
    size_t index;
    const json_t *line;
    json_array_foreach (lines, index, line) {
        if (writer->file && !write_line(writer->file, line))
            return REFUSE(why, "cannot write %s: %s", writer->path, strerror(errno));
        if (!write_line(writer->copy, line))
            return REFUSE(why, "cannot write a temporary file: %s", strerror(errno));
        for (cell_status status = STATUS_WRONG; status <= STATUS_TIMEOUT; status++)
            writer->failed_cells += row_has_status(line, status);
    }
    return true;
}

bool results_close(results_writer *writer, fault *why) {
    if (writer->copy)
        fclose(writer->copy);
    return !writer->file || fclose(writer->file) == 0 ||
           REFUSE(why, "cannot write %s: %s", writer->path, strerror(errno));
}
