#include "results/results.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LINE_BYTES = 16 << 20 };

static bool accept_run(result_set *into, json_t *line, fault *why) {
    const json_t *format = json_object_get(line, "format");
    if (!json_is_number(format) || json_number_value(format) < 1)
        return REFUSE(why, "the run line has no valid 'format'");
    if (json_number_value(format) > RESULTS_FORMAT)
        return REFUSE(why,
                      "the file has format %g, but this opmark reads only up to format %d; "
                      "upgrade opmark",
                      json_number_value(format), RESULTS_FORMAT);
    json_array_append(into->runs, line);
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

static bool accept_result(result_set *into, json_t *line, fault *why) {
    for (const char *const *key = NAMES("case", "op", "backend", "status"); *key; key++)
        if (!json_is_string(json_object_get(line, *key)))
            return REFUSE(why, "the result has no text for '%s'", *key);
    if (!(json_number(line, "threads") >= 1))
        return REFUSE(why, "the result has no valid 'threads'");
    if (row_is_ok(line) && !check_times(line, why))
        return false;
    json_object_set_new(line, "run", json_integer((json_int_t)json_array_size(into->runs) - 1));
    json_array_append(into->rows, line);
    return true;
}

/* Lines of unknown types are left for later formats, and counted. */
static bool accept(result_set *into, json_t *line, bool first, size_t *unknown, fault *why) {
    const char *type = json_text(line, "type");
    if (text_same_name(type, "run"))
        return accept_run(into, line, why);
    if (first)
        return REFUSE(why, "not an opmark results file, which starts with {\"type\":\"run\",...}");
    *unknown += !text_same_name(type, "result");
    return !text_same_name(type, "result") || accept_result(into, line, why);
}

static bool refuse_first_line(const char *text, const json_error_t *error, fault *why) {
    if (strncmp(text, "\xff\xfe", 2) == 0 || strncmp(text, "\xfe\xff", 2) == 0)
        return REFUSE(why, "the file is in UTF-16; save it as UTF-8");
    if (strncmp(text, "\x1f\x8b", 2) == 0)
        return REFUSE(why, "the file is compressed; unpack it first");
    return REFUSE(why, "not an opmark results file, which has one JSON object on each line (%s)",
                  error->text);
}

bool results_read(result_set *into, FILE *file, const char *path, fault *why) {
    char *buffer = must(malloc(MAX_LINE_BYTES + 2));
    size_t number = 0, torn_number = 0, unknown = 0, first_unknown = 0;
    bool ok = true, first = true;
    json_error_t error;
    buffer[MAX_LINE_BYTES] = '\0';
    while (ok && fgets(buffer, MAX_LINE_BYTES + 2, file)) {
        number++;
        if (buffer[MAX_LINE_BYTES]) {
            ok = REFUSE(why, "the line is longer than %d MiB, the limit", MAX_LINE_BYTES >> 20);
            break;
        }
        const char *text = text_trim(buffer + (strncmp(buffer, "\xef\xbb\xbf", 3) == 0 ? 3 : 0));
        if (!*text)
            continue;
        if (torn_number) { /* only the last line may be torn */
            number = torn_number;
            ok = REFUSE(why, "column %d: %s", error.column, error.text);
            break;
        }
        json_t *line = json_loads(text, 0, &error);
        if (line)
            ok = accept(into, line, first, &unknown, why);
        else if (first)
            ok = refuse_first_line(text, &error, why);
        else
            torn_number = number;
        json_decref(line);
        first_unknown = first_unknown || !unknown ? first_unknown : number;
        first = false;
    }
    free(buffer);
    if (ferror(file))
        return REFUSE(why, "cannot read %s: %s", path, strerror(errno));
    if (!ok)
        return REFUSE(why, "%s:%zu: %s", path, number, why->text);
    if (unknown)
        notify("%s:%zu: a line of unknown 'type' is left out (%zu in all)", path, first_unknown,
               unknown);
    if (torn_number)
        notify("%s:%zu: the last line is incomplete, and is left out", path, torn_number);
    return !first || REFUSE(why, "%s is empty", path);
}
