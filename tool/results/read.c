#include "results/results.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "results/completeness.h"

enum { MAX_LINE_BYTES = 16 << 20, MAX_FILE_BYTES = 512 << 20, MOST_NAMED_LINES = 5 };

#define OTHER_FILES "; a trace or a suite goes to `opmark run`"

typedef struct reader {
    result_set *into;
    const json_t *run; /* that the next result belongs to; null before the first line */
    size_t run_index;
    attendance present;
    const char *path;
    size_t number; /* of the line in hand */
    size_t unknown, first_unknown, damaged;
    /* A first line that is no JSON is refused, unless the next one shows what the file is. */
    size_t doubted_number;
    fault doubt;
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
    const json_t *previous = self->run;
    self->run_index = results_add_run(self->into->runs, line, previous);
    self->run = json_array_get(self->into->runs, self->run_index);
    attendance_add_run(&self->present, line, self->run == previous && json_flag(line, "resumed"));
    return true;
}

/* In place of a damaged run line, so that its results do not join the run before. */
static void start_unknown_run(reader *self) {
    json_t *line = json_pack("{ss si}", "type", "run", "format", RESULTS_FORMAT);
    accept_run(self, line, &(fault){0});
    json_decref(line);
}

static void leave_out(reader *self, size_t number, const char *cause) {
    if (self->damaged++ < MOST_NAMED_LINES)
        notify("warning: %s:%zu: the line is damaged or incomplete, and is left out (%s)",
               self->path, number, cause);
    json_t *line = self->present.line;
    const json_int_t count = json_integer_value(json_object_get(line, "damaged_lines"));
    json_object_set_new(line, "damaged_lines", json_integer(count + 1));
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

bool results_check_row(const json_t *line, fault *why) {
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
    return true;
}

static void accept_result(reader *self, json_t *line) {
    fault flaw;
    if (!results_check_row(line, &flaw)) {
        leave_out(self, self->number, flaw.text);
        return;
    }
    restore_integers(
        line, NAMES("threads", "threads_in_force", "elements", "bytes", "peak_bytes", "count"));
    json_object_set_new(line, "run", json_integer((json_int_t)self->run_index));
    json_object_del(line, "part");
    if (run_part_count(self->run) > 1)
        json_object_set_new(line, "part", json_integer((json_int_t)run_part_count(self->run) - 1));
    attendance_add_row(&self->present, line);
    keep_row(self->into, line);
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
        accept_result(self, line);
    else if (self->unknown++ == 0)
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

static bool refuse_doubted(reader *self, fault *why) {
    self->number = self->doubted_number;
    return REFUSE(why, "%s", self->doubt.text);
}

static bool settle_doubt(reader *self, const json_t *line, fault *why) {
    if (!text_same_name(json_text(line, "type"), "run") && !results_check_row(line, why))
        return refuse_doubted(self, why);
    start_unknown_run(self);
    leave_out(self, self->doubted_number, "it should describe the run");
    self->doubted_number = 0;
    return true;
}

static bool read_line(reader *self, const char *text, size_t size, fault *why) {
    json_error_t error;
    json_t *line = json_loadb(text, size, 0, &error);
    bool ok = true;
    if (self->doubted_number && !settle_doubt(self, line, why)) {
        ok = false;
    } else if (line) {
        ok = accept(self, line, why);
    } else if (json_error_code(&error) == json_error_stack_overflow) {
        ok = REFUSE(why, "the line nests deeper than %d levels, the limit", JSON_PARSER_MAX_DEPTH);
    } else if (!self->run) {
        refuse_first_line(text, &error, &self->doubt);
        self->doubted_number = self->number;
    } else {
        if (strstr(text, "\"type\":\"run\"") || strstr(text, "\"machine\":"))
            start_unknown_run(self);
        leave_out(self, self->number, error.text);
    }
    json_decref(line);
    return ok;
}

static bool refuse_size(fault *why) {
    return REFUSE(why, "the file is larger than %d MiB, the limit; split the run with --shard",
                  MAX_FILE_BYTES >> 20);
}

/* Unlike fgets this tells the size, as a crash can leave zeros in a file. It stops one byte beyond
 * the limit. */
static size_t get_line(FILE *file, char *buffer) {
    size_t size = 0;
    for (int byte = 0;
         byte != '\n' && size <= MAX_LINE_BYTES && (byte = getc_unlocked(file)) != EOF;)
        buffer[size++] = (char)byte;
    buffer[size] = '\0';
    return size;
}

static bool read_lines(reader *self, FILE *file, fault *why) {
    char *buffer = must(malloc(MAX_LINE_BYTES + 2));
    size_t bytes = 0; /* for a pipe, whose size is not known beforehand */
    bool ok = true;
    for (size_t size; ok && (size = get_line(file, buffer)) > 0;) {
        self->number++;
        bytes += size;
        const size_t mark = strncmp(buffer, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
        if (size > MAX_LINE_BYTES)
            ok = REFUSE(why, "the line is longer than %d MiB, the limit", MAX_LINE_BYTES >> 20);
        else if (bytes > MAX_FILE_BYTES)
            ok = refuse_size(why);
        else if (mark + strspn(buffer + mark, " \t\r\n") < size)
            ok = read_line(self, buffer + mark, size - mark, why);
    }
    free(buffer);
    return ok && (!self->doubted_number || refuse_doubted(self, why));
}

bool results_read(result_set *into, FILE *file, const char *path, fault *why) {
    struct stat status;
    if (fstat(fileno(file), &status) == 0 && status.st_size > MAX_FILE_BYTES && !refuse_size(why))
        return REFUSE(why, "%s: %s", path, why->text);
    reader self = {into, .path = path};
    const bool ok = read_lines(&self, file, why);
    attendance_finish(&self.present);
    if (ferror(file))
        return REFUSE(why, "cannot read %s: %s", path, strerror(errno));
    if (!ok)
        return REFUSE(why, "%s:%zu: %s", path, self.number, why->text);
    if (self.unknown)
        notify("%s:%zu: a line of unknown 'type' is left out (%zu in all)", path,
               self.first_unknown, self.unknown);
    if (self.damaged > MOST_NAMED_LINES)
        notify("warning: %s has %zu damaged lines in all", path, self.damaged);
    return self.run || REFUSE(why, "%s is empty", path);
}
