#include "results/results.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINE_BYTES = 16 << 20, MAX_FILE_BYTES = 512 << 20 };

#define OTHER_FILES "; a trace or a suite goes to `opmark run`"

typedef struct reader {
    result_set *into;
    const json_t *run; /* that the next result belongs to; null before the first line */
    size_t run_index;
    size_t number, torn_number; /* of lines */
    size_t unknown, first_unknown;
    json_error_t torn;
} reader;

/* Some programs write 2 back as 2.0. */
static void restore_integers(json_t *object, const char *const *keys) {
    for (; *keys; keys++) {
        const double value = json_number(object, *keys);
        if (value == rint(value) && fabs(value) < 0x1p53)
            json_object_set_new(object, *keys, json_integer((json_int_t)value));
    }
}

static bool check_shard(const json_t *shard, fault *why) {
    const double index = json_number(shard, "index"), count = json_number(shard, "count");
    return !shard || json_is_null(shard) ||
           (index >= 1 && index <= count && count <= RESULTS_MAX_SHARDS) ||
           REFUSE(why, "'shard' needs an 'index' from 1 to its 'count', which is at most %d",
                  RESULTS_MAX_SHARDS);
}

static bool accept_run(reader *self, json_t *line, fault *why) {
    const json_t *format = json_object_get(line, "format");
    if (!json_is_number(format) || json_number_value(format) < 1)
        return REFUSE(why, "the run line has no valid 'format'");
    if (json_number_value(format) > RESULTS_FORMAT)
        return REFUSE(why,
                      "the file has format %g, but this opmark reads only up to format %d; "
                      "upgrade opmark",
                      json_number_value(format), RESULTS_FORMAT);
    if (!check_shard(json_object_get(line, "shard"), why))
        return false;
    restore_integers(line, NAMES("seed"));
    restore_integers(json_object_get(line, "machine"), NAMES("cores"));
    self->run_index = results_add_run(self->into->runs, line, self->run);
    self->run = json_array_get(self->into->runs, self->run_index);
    return true;
}

static bool check_times(const json_t *line, fault *why) {
    if (!(json_number(line, "median_ns") > 0))
        return REFUSE(why, "a result that is ok needs a positive 'median_ns'");
    const json_t *samples = json_object_get(line, "samples_ns");
    for (size_t k = 0; k < json_array_size(samples); k++)
        if (!(json_number_value(json_array_get(samples, k)) > 0))
            return REFUSE(why, "'samples_ns' must hold positive numbers");
    return true;
}

/* Where the shelf now has the row, or -1 if there is no room. */
static off_t shelve(FILE *shelf, const json_t *row) {
    char *text = must(json_dumps(row, JSON_COMPACT));
    const off_t offset = lseek(fileno(shelf), 0, SEEK_END);
    const bool whole = write(fileno(shelf), text, strlen(text)) == (ssize_t)strlen(text);
    free(text);
    return whole ? offset : -1;
}

static void keep_row(result_set *into, json_t *row) {
    const off_t offset = into->shelf ? shelve(into->shelf, row) : -1;
    json_array_append_new(into->rows, offset < 0 ? json_incref(row) : json_integer(offset));
}

json_t *results_row(const result_set *from, size_t index) {
    json_t *entry = json_array_get(from->rows, index);
    if (!json_is_integer(entry))
        return json_incref(entry);
    fseeko(from->shelf, json_integer_value(entry), SEEK_SET);
    return must(json_loadf(from->shelf, JSON_DISABLE_EOF_CHECK, NULL));
}

void results_free(result_set *stored) {
    json_decref(stored->runs);
    json_decref(stored->rows);
    if (stored->shelf)
        fclose(stored->shelf);
}

static bool accept_result(reader *self, json_t *line, fault *why) {
    for (const char *const *key = NAMES("case", "op", "backend", "status"); *key; key++)
        if (!json_is_string(json_object_get(line, *key)))
            return REFUSE(why, "the result has no text for '%s'", *key);
    if (!(json_number(line, "threads") >= 1))
        return REFUSE(why, "the result has no valid 'threads'");
    if (row_is_ok(line) && !check_times(line, why))
        return false;
    if (json_object_get(line, "count") && !(json_number(line, "count") >= 0))
        return REFUSE(why, "the result's 'count' must be a number of calls");
    for (const char *const *key = NAMES("elements", "bytes"); *key; key++)
        if (json_number(line, *key) < 0)
            return REFUSE(why, "the result's '%s' is negative", *key);
    restore_integers(
        line, NAMES("threads", "threads_in_force", "elements", "bytes", "peak_bytes", "count"));
    json_object_set_new(line, "run", json_integer((json_int_t)self->run_index));
    json_object_del(line, "part");
    if (run_part_count(self->run) > 1)
        json_object_set_new(line, "part", json_integer((json_int_t)run_part_count(self->run) - 1));
    keep_row(self->into, line);
    return true;
}

/* Lines of unknown types are left for later formats, and counted. */
static bool accept(reader *self, json_t *line, fault *why) {
    const char *type = json_text(line, "type");
    if (text_same_name(type, "run"))
        return accept_run(self, line, why);
    if (!self->run)
        return REFUSE(
            why,
            "not an opmark results file, which starts with {\"type\":\"run\",...}" OTHER_FILES);
    if (text_same_name(type, "result"))
        return accept_result(self, line, why);
    if (self->unknown++ == 0)
        self->first_unknown = self->number;
    return true;
}

static bool refuse_first_line(const char *text, const json_error_t *error, fault *why) {
    if (strncmp(text, "\xff\xfe", 2) == 0 || strncmp(text, "\xfe\xff", 2) == 0)
        return REFUSE(why, "the file is in UTF-16; save it as UTF-8");
    if (strncmp(text, "\x1f\x8b", 2) == 0)
        return REFUSE(why, "the file is compressed; unpack it first");
    return REFUSE(
        why, "not an opmark results file, which has one JSON object on each line (%s)" OTHER_FILES,
        error->text);
}

/* Only the line that a run ended on may be torn. */
static bool read_line(reader *self, const char *text, const char *path, fault *why) {
    json_error_t error;
    json_t *line = json_loads(text, 0, &error);
    const size_t torn_number = self->torn_number;
    bool ok = true;
    self->torn_number = 0;
    if (torn_number && !text_same_name(json_text(line, "type"), "run")) {
        self->number = torn_number;
        ok = REFUSE(why, "column %d: %s", self->torn.column, self->torn.text);
    } else if (line) {
        if (torn_number)
            notify("%s:%zu: the line is incomplete, and is left out", path, torn_number);
        ok = accept(self, line, why);
    } else if (json_error_code(&error) == json_error_stack_overflow) {
        ok = REFUSE(why, "the line nests deeper than %d levels, the limit", JSON_PARSER_MAX_DEPTH);
    } else if (!self->run) {
        ok = refuse_first_line(text, &error, why);
    } else {
        self->torn_number = self->number;
        self->torn = error;
    }
    json_decref(line);
    return ok;
}

static bool refuse_size(fault *why) {
    return REFUSE(why, "the file is larger than %d MiB, the limit; split the run with --shard",
                  MAX_FILE_BYTES >> 20);
}

static bool read_lines(reader *self, FILE *file, const char *path, fault *why) {
    char *buffer = must(malloc(MAX_LINE_BYTES + 2));
    size_t bytes = 0; /* for a pipe, whose size is not known beforehand */
    bool ok = true;
    buffer[MAX_LINE_BYTES + 1] = '\n'; /* only a line that is too long overwrites it */
    while (ok && fgets(buffer, MAX_LINE_BYTES + 2, file)) {
        self->number++;
        bytes += strlen(buffer);
        const char *text = text_trim(buffer + (strncmp(buffer, "\xef\xbb\xbf", 3) == 0 ? 3 : 0));
        if (!buffer[MAX_LINE_BYTES + 1])
            ok = REFUSE(why, "the line is longer than %d MiB, the limit", MAX_LINE_BYTES >> 20);
        else if (bytes > MAX_FILE_BYTES)
            ok = refuse_size(why);
        else if (*text)
            ok = read_line(self, text, path, why);
    }
    free(buffer);
    return ok;
}

bool results_read(result_set *into, FILE *file, const char *path, fault *why) {
    struct stat status;
    if (fstat(fileno(file), &status) == 0 && status.st_size > MAX_FILE_BYTES && !refuse_size(why))
        return REFUSE(why, "%s: %s", path, why->text);
    reader self = {into};
    const bool ok = read_lines(&self, file, path, why);
    if (ferror(file))
        return REFUSE(why, "cannot read %s: %s", path, strerror(errno));
    if (!ok)
        return REFUSE(why, "%s:%zu: %s", path, self.number, why->text);
    if (self.unknown)
        notify("%s:%zu: a line of unknown 'type' is left out (%zu in all)", path,
               self.first_unknown, self.unknown);
    if (self.torn_number)
        notify("%s:%zu: the last line is incomplete, and is left out", path, self.torn_number);
    return self.run || REFUSE(why, "%s is empty", path);
}
