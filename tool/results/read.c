#include "results/results.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "results/case_id.h"
#include "results/completeness.h"
#include "results/runs.h"

enum { MAX_LINE_BYTES = 16 << 20, MAX_FILE_BYTES = 512 << 20, MAX_NAMED_LINES = 5 };

#define OTHER_FILES "; a trace or a suite goes to `opmark run`"

typedef struct reader {
    result_set *into;
    const json_t *run; /* the run of the next result; null before the first line */
    size_t run_index;
    row_tally tally;
    const char *path;
    size_t number; /* of the current line */
    size_t unknown, first_unknown, damaged;
    /* A first line that is not JSON is refused, unless the next line shows that these are results.
     */
    size_t bad_first_line;
    fault first_line_error;
} reader;

/* Some programs write 2 back as 2.0. */
static void restore_integer(json_t *object, const char *key) {
    const double value = json_number(object, key);
    if (value == rint(value) && fabs(value) < 0x1p53)
        json_object_set_new(object, key, json_integer((json_int_t)value));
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
    restore_integer(line, "seed");
    restore_integer(json_object_get(line, "machine"), "cores");
    const json_t *previous = self->run;
    self->run_index = runs_add(self->into->runs, line, previous);
    self->run = json_array_get(self->into->runs, self->run_index);
    tally_add_run(&self->tally, line, self->run == previous && json_flag(line, "resumed"));
    return true;
}

/* Stands in for a damaged run line, so that its results do not join the previous run. */
static void start_unknown_run(reader *self) {
    json_t *line = json_pack("{ss si}", "type", "run", "format", RESULTS_FORMAT);
    accept_run(self, line, &(fault){0});
    json_decref(line);
}

static void leave_out(reader *self, size_t number, const char *cause) {
    if (self->damaged++ < MAX_NAMED_LINES)
        notify("warning: %s:%zu: the line is damaged or incomplete, and is left out (%s)",
               self->path, number, cause);
    json_t *line = self->tally.line;
    const json_int_t count = json_integer_value(json_object_get(line, "damaged_lines"));
    json_object_set_new(line, "damaged_lines", json_integer(count + 1));
}

void results_free(result_set *stored) {
    json_decref(stored->runs);
    for (size_t k = 0; k < stored->row_count; k++)
        free(stored->rows[k]);
    free(stored->rows);
    *stored = (result_set){0};
}

static bool is_valid_row(const json_t *line, fault *why) {
    result_row row;
    const bool valid = row_from_json(&row, line, why);
    row_free(&row);
    return valid;
}

/* Rows of the first releases have no "dtype", but their ids always spell it out. */
static void add_dtype(result_row *row) {
    json_t *parameters = case_id_parameters(row->id);
    row_set_text(&row->dtype, json_text(parameters, "dtype"));
    json_decref(parameters);
}

static void accept_result(reader *self, const json_t *line) {
    fault flaw;
    result_row row;
    if (row_from_json(&row, line, &flaw)) {
        if (!*row.dtype)
            add_dtype(&row);
        row.run = (int)self->run_index;
        row.part = (int)run_part_count(self->run) - 1;
        tally_add_row(&self->tally, &row);
        *APPEND(self->into->rows, self->into->row_count) = row_pack(&row);
    } else {
        leave_out(self, self->number, flaw.text);
    }
    row_free(&row);
}

/* A later release may add types of lines. They are skipped and counted. */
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

static bool explain_first_line(const char *text, const json_error_t *error, fault *why) {
    if (strncmp(text, "\xff\xfe", 2) == 0 || strncmp(text, "\xfe\xff", 2) == 0)
        return REFUSE(why, "the file is in UTF-16; save it as UTF-8");
    if (strncmp(text, "\x1f\x8b", 2) == 0)
        return REFUSE(why, "the file is compressed; unpack it first");
    return REFUSE(
        why, "not an opmark results file, which has one JSON object on each line (%s)" OTHER_FILES,
        error->text);
}

static bool refuse_bad_first_line(reader *self, fault *why) {
    self->number = self->bad_first_line;
    return REFUSE(why, "%s", self->first_line_error.text);
}

static bool skip_bad_first_line(reader *self, const json_t *line, fault *why) {
    if (!text_same_name(json_text(line, "type"), "run") && !is_valid_row(line, why))
        return refuse_bad_first_line(self, why);
    start_unknown_run(self);
    leave_out(self, self->bad_first_line, "it should describe the run");
    self->bad_first_line = 0;
    return true;
}

static bool read_line(reader *self, const char *text, size_t size, fault *why) {
    json_error_t error;
    json_t *line = json_loadb(text, size, 0, &error);
    bool ok = true;
    if (self->bad_first_line && !skip_bad_first_line(self, line, why)) {
        ok = false;
    } else if (line) {
        ok = accept(self, line, why);
    } else if (json_error_code(&error) == json_error_stack_overflow) {
        ok = REFUSE(why, "the line nests deeper than %d levels, the limit", JSON_PARSER_MAX_DEPTH);
    } else if (!self->run) {
        explain_first_line(text, &error, &self->first_line_error);
        self->bad_first_line = self->number;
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

/* Unlike fgets, this returns the size, which matters because a crash can leave zeros in a file. It
 * stops one byte beyond the limit. */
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
    return ok && (!self->bad_first_line || refuse_bad_first_line(self, why));
}

bool results_read(result_set *into, FILE *file, const char *path, fault *why) {
    struct stat status;
    if (fstat(fileno(file), &status) == 0 && status.st_size > MAX_FILE_BYTES && !refuse_size(why))
        return REFUSE(why, "%s: %s", path, why->text);
    into->runs = into->runs ? into->runs : json_array();
    reader self = {into, .path = path};
    const bool ok = read_lines(&self, file, why);
    tally_finish(&self.tally);
    if (ferror(file))
        return REFUSE(why, "cannot read %s: %s", path, strerror(errno));
    if (!ok)
        return REFUSE(why, "%s:%zu: %s", path, self.number, why->text);
    if (self.unknown)
        notify("%s:%zu: a line of unknown 'type' is left out (%zu in all)", path,
               self.first_unknown, self.unknown);
    if (self.damaged > MAX_NAMED_LINES)
        notify("warning: %s has %zu damaged lines in all", path, self.damaged);
    return self.run || REFUSE(why, "%s is empty", path);
}
