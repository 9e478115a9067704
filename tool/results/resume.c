#include "results/resume.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "results/runs.h"

/* The value as the file would hold it, with reals rounded. */
static char *written(const json_t *value) {
    return must(value ? json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_SORT_KEYS |
                                              RESULTS_JSON_FLAGS)
                      : strdup("none"));
}

static bool check_same(const json_t *old, const json_t *new, const char *key, fault *why) {
    char *before = written(json_object_get(old, key)), *now = written(json_object_get(new, key));
    const bool same = strcmp(before, now) == 0 ||
                      REFUSE(why, "it has %s %.200s, but this run has %.200s", key, before, now);
    free(before);
    free(now);
    return same;
}

static bool check_like(const json_t *old, const json_t *header, fault *why) {
    const json_t *backends = json_object_get(header, "backends"), *value;
    const json_t *old_backends = json_object_get(old, "backends");
    const json_t *old_settings = json_object_get(old, "settings");
    const char *key;
    json_object_foreach ((json_t *)old_settings, key, value)
        if (!check_same(old_settings, json_object_get(header, "settings"), key, why))
            return false;
    if (json_array_size(old_backends) != json_array_size(backends))
        return REFUSE(why, "it has %s, but this run has %zu",
                      text_of_count((double)json_array_size(old_backends), "backend").text,
                      json_array_size(backends));
    size_t index;
    json_array_foreach (backends, index, value)
        for (const char *const *field = NAMES("label", "name", "version", "checksum"); *field;
             field++)
            if (!check_same(json_array_get(old_backends, index), value, *field, why))
                return REFUSE(why, "for a backend, %s", why->text);
    return check_same(old, header, "seed", why) && check_same(old, header, "shard", why) &&
           ((*json_text(old, "plan") && check_same(old, header, "plan", why)) ||
            REFUSE(why, "it is from a run of other cases, or of an opmark that cannot resume"));
}

/* Every part counts, because the first may be too old to record checksums. */
static bool check_operators(const json_t *run, const json_t *header, fault *why) {
    for (size_t k = 0; k < run_part_count(run); k++) {
        const char *name = runs_changed_operator(run_part(run, k), header);
        const json_t *origins = json_object_get(header, "operator_files");
        if (name)
            return REFUSE(why, "the operator file %s has changed, as its checksum shows",
                          json_text(json_object_get(origins, name), "file"));
    }
    return true;
}

static bool check_file(FILE *file, const char *path, const json_t *header, fault *why) {
    result_set stored = {0};
    bool ok = results_read(&stored, file, path, why);
    for (size_t k = 0; ok && k < json_array_size(stored.runs); k++)
        ok = (check_operators(json_array_get(stored.runs, k), header, why) &&
              check_like(json_array_get(stored.runs, k), header, why)) ||
             REFUSE(why, "cannot resume %s: %s", path, why->text);
    if (ok && !runs_same_machine(json_array_get(stored.runs, 0), header))
        notify("%s was begun on another machine", path);
    results_free(&stored);
    return ok;
}

typedef struct resumer {
    results_writer *writer;
    size_t backends;
    json_t *finished;
    row_list pending; /* the rows so far of a case that is not yet complete */
} resumer;

static bool refuse_pending(const resumer *self, fault *why) {
    return REFUSE(
        why, "cannot resume %s: %s lacks a backend; remove its other lines to measure it again",
        self->writer->file.path, self->pending.rows[0].id);
}

/* Takes over the row. */
static bool keep_row(resumer *self, result_row row, fault *why) {
    *APPEND(self->pending.rows, self->pending.count) = row;
    const result_row *first = self->pending.rows;
    if (first->threads != row.threads || strcmp(first->id, row.id) != 0)
        return refuse_pending(self, why);
    if (self->pending.count < self->backends)
        return true;
    char *key = results_case_key(row.id, row.threads);
    json_object_set_new(self->finished, key, json_true());
    free(key);
    const bool ok = results_recall(self->writer, NULL, &self->pending, why);
    row_list_free(&self->pending);
    return ok;
}

/* Sets `kept` if the line is a run line or a valid row. */
static bool keep_line(resumer *self, const json_t *line, bool *kept, fault *why) {
    const char *type = json_text(line, "type");
    if ((*kept = text_same_name(type, "run")))
        return self->pending.count ? refuse_pending(self, why)
                                   : results_recall(self->writer, line, &self->pending, why);
    result_row row = {0};
    if ((*kept = text_same_name(type, "result") && row_from_json(&row, line, &(fault){0})))
        return keep_row(self, row, why);
    row_free(&row);
    return true;
}

/* Gives each complete case to the writer's copy. Returns where the last of them ends, or -1. */
static off_t keep_finished(resumer *self, FILE *file, fault *why) {
    char *text = NULL;
    size_t room = 0;
    off_t end = 0;
    for (ssize_t size;
         end >= 0 && (size = getline(&text, &room, file)) > 0 && text[size - 1] == '\n';) {
        json_t *line = json_loads(text + (text_starts_with(text, "\xef\xbb\xbf") ? 3 : 0), 0, NULL);
        bool kept;
        if (!keep_line(self, line, &kept, why))
            end = -1;
        else if (kept && self->pending.count == 0)
            end = ftello(file);
        json_decref(line);
    }
    row_list_free(&self->pending);
    free(text);
    return end;
}

/* Whether the file is empty, or holds only the start of a run line. */
static bool holds_no_line(FILE *file) {
    static const char start[] = "{\"type\":\"run\",";
    int letter;
    for (size_t at = 0; (letter = fgetc(file)) != EOF; at++)
        if (letter == '\n' || (at < strlen(start) && letter != start[at]))
            break;
    rewind(file);
    return letter == EOF;
}

static bool take_over(results_writer *writer, FILE *file, json_t *header, json_t *finished,
                      fault *why) {
    if (!holds_no_line(file) && !check_file(file, writer->file.path, header, why))
        return false;
    rewind(file);
    resumer self = {writer, json_array_size(json_object_get(header, "backends")), finished};
    const off_t end = keep_finished(&self, file, why);
    if (end > 0)
        json_object_set_new(header, "resumed", json_true());
    return end >= 0 && output_truncate(&writer->file, end, why);
}

bool results_resume(results_writer *writer, const char *path, json_t *header, json_t *finished,
                    fault *why) {
    if (!results_open(writer, path, OUTPUT_CONTINUE, why))
        return false;
    FILE *file = fopen(path, "re");
    if (!file)
        return REFUSE(why, "cannot read %s: %s", path, strerror(errno));
    const bool ok = take_over(writer, file, header, finished, why);
    fclose(file);
    return ok;
}
