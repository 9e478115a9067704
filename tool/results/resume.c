#include "results/resume.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* As the file would have it, where reals lose digits. */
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
        return REFUSE(why, "it has %zu backends, but this run has %zu",
                      json_array_size(old_backends), json_array_size(backends));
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

static bool check_file(FILE *file, const char *path, const json_t *header, fault *why) {
    result_set stored = {json_array(), json_array(), tmpfile()};
    bool ok = results_read(&stored, file, path, why);
    for (size_t k = 0; ok && k < json_array_size(stored.runs); k++)
        ok = check_like(json_array_get(stored.runs, k), header, why) ||
             REFUSE(why, "cannot resume %s: %s", path, why->text);
    if (ok && !results_same_machine(json_array_get(stored.runs, 0), header))
        notify("%s was begun on another machine", path);
    results_free(&stored);
    return ok;
}

static bool is_same_turn(const json_t *row, const json_t *other) {
    return strcmp(json_text(row, "case"), json_text(other, "case")) == 0 &&
           json_number(row, "threads") == json_number(other, "threads");
}

/* Hands each whole case to the writer's copy. Returns where the last of them ends, or -1. */
static off_t keep_finished(results_writer *writer, FILE *file, size_t backends, json_t *finished,
                           fault *why) {
    char *text = NULL;
    size_t room = 0;
    off_t end = 0;
    json_t *pending = json_array();
    for (ssize_t size;
         end >= 0 && (size = getline(&text, &room, file)) > 0 && text[size - 1] == '\n';) {
        json_t *line = json_loads(text + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0), 0, NULL);
        const bool is_run = text_same_name(json_text(line, "type"), "run");
        const bool is_row = text_same_name(json_text(line, "type"), "result") &&
                            results_check_row(line, &(fault){0});
        const json_t *begun = json_array_get(pending, 0);
        if (begun && (is_run || is_row) && !is_same_turn(begun, line)) {
            fault_set(
                why,
                "cannot resume %s: %s lacks a backend; remove its other lines to measure it again",
                writer->file.path, json_text(begun, "case"));
            end = -1;
        } else if (is_run || is_row) {
            json_array_append(pending, line);
        }
        if (is_row && json_array_size(pending) == backends) {
            char *key = results_turn_key(line);
            json_object_set_new(finished, key, json_true());
            free(key);
        }
        if (end >= 0 && (is_run || json_array_size(pending) == backends)) {
            end = results_recall(writer, pending, why) ? ftello(file) : -1;
            json_array_clear(pending);
        }
        json_decref(line);
    }
    json_decref(pending);
    free(text);
    return end;
}

/* Nothing, or the start of a run line that was never finished. */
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
    const size_t backends = json_array_size(json_object_get(header, "backends"));
    const off_t end = keep_finished(writer, file, backends, finished, why);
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
