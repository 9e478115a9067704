#include "sources/coverage.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_UNCOVERED = 10, LARGEST_SHOWN = 3 };

coverage coverage_start(const char *path, const char *kind) {
    return (coverage){json_pack("{so ss}", "file", text_to_json(path), "kind", kind),
                      json_object()};
}

void coverage_free(coverage *self) {
    json_decref(self->entry);
    json_decref(self->missed);
    free(self->refusal);
}

/* Text from the file, made safe to print on a terminal. */
static json_t *shown(const char *text) {
    char *copy = must(strdup(text));
    for (char *at = copy; *at; at++)
        *at = iscntrl((unsigned char)*at) ? '?' : *at;
    json_t *safe = text_to_json(copy);
    free(copy);
    return safe;
}

void coverage_miss(coverage *self, const char *name, call_total calls) {
    json_t *safe = shown(name);
    json_t *known = json_member_or_new(self->missed, json_string_value(safe), json_object);
    json_object_set_new(known, "name", safe);
    json_add_to_member(known, "count", calls.count);
    json_add_to_member(known, "ns", calls.ns);
    self->missed_ns += calls.ns;
}

void coverage_refuse(coverage *self, const char *id, const char *reason, int64_t ns) {
    if (self->refused_cases++ > 0 && ns <= self->refusal_ns)
        return;
    free(self->refusal);
    self->refusal = text_format("%.*s: %.300s", (int)strcspn(id, "/"), id, reason);
    self->refusal_ns = ns;
}

void coverage_note(coverage *self, const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    json_t *note = shown(text);
    notify("%s: %s", json_text(self->entry, "file"), json_string_value(note));
    json_array_append_new(json_member_or_new(self->entry, "notes", json_array), note);
}

static json_t *largest_uncovered(json_t *missed) {
    json_t *largest = json_array(), *calls;
    const char *name;
    json_object_foreach (missed, name, calls) {
        const double ns = json_number(calls, "ns");
        size_t place = json_array_size(largest);
        while (place > 0 && json_number(json_array_get(largest, place - 1), "ns") < ns)
            place--;
        if (ns == 0 || place == LARGEST_UNCOVERED)
            continue;
        json_array_insert(largest, place, calls);
        json_array_remove(largest, LARGEST_UNCOVERED);
    }
    return largest;
}

void coverage_finish(coverage *self, int64_t least_ns, case_list *list) {
    if (self->refusal)
        coverage_note(self,
                      "the PyTorch here cannot run %lld of its cases, so they are not covered; the "
                      "largest is of %s",
                      (long long)self->refused_cases, self->refusal);
    const int64_t sum_ns = self->covered_ns + self->missed_ns;
    json_add_to_member(self->entry, "total_ns", sum_ns > least_ns ? sum_ns : least_ns);
    json_add_to_member(self->entry, "covered_ns", self->covered_ns);
    json_object_set_new(self->entry, "uncovered", largest_uncovered(self->missed));
    list->traces = list->traces ? list->traces : json_array();
    json_array_append(list->traces, self->entry);
}

char *trace_coverage(const json_t *trace) {
    const double total = json_number(trace, "total_ns"), percent = total > 0 ? 100 / total : 0;
    char *words;
    size_t length;
    FILE *text = must(open_memstream(&words, &length));
    fprintf(text, "%s: the cases cover %.1f%% of %s of operator time", json_text(trace, "file"),
            json_number(trace, "covered_ns") * percent, text_of_time(total).text);
    const json_t *uncovered = json_object_get(trace, "uncovered");
    for (size_t k = 0; k < json_array_size(uncovered) && k < LARGEST_SHOWN; k++) {
        const json_t *calls = json_array_get(uncovered, k);
        fprintf(text, "%s%s %.1f%%", k ? ", " : "; the most left out: ", json_text(calls, "name"),
                json_number(calls, "ns") * percent);
    }
    fclose(text);
    return must(words);
}
