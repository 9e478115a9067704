#include "results/completeness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/values.h"

char *results_case_key(const char *id, int threads) {
    return text_format("%d %s", threads, id);
}

short_text results_plan_name(uint64_t cases_hash, int64_t seed, const json_t *settings,
                             const json_t *labels) {
    json_t *common = json_copy((json_t *)settings);
    json_object_del(common, "threads");
    char *text = must(json_dumps(common, JSON_SORT_KEYS));
    uint64_t hash = hash_text(cases_hash + (uint64_t)seed, text);
    for (size_t k = 0; k < json_array_size(labels); k++)
        hash = hash_text(hash, json_string_value(json_array_get(labels, k)));
    free(text);
    json_decref(common);
    return text_short("%016llx", (unsigned long long)hash);
}

static json_int_t count_one(json_t *counts, const char *key) {
    const json_int_t count = json_integer_value(json_object_get(counts, key)) + 1;
    json_object_set_new(counts, key, json_integer(count));
    return count;
}

void tally_add_run(row_tally *self, json_t *line, bool continues) {
    for (const char *const *key = NAMES("finished", "finished_cases", "damaged_lines"); *key; key++)
        json_object_del(line, *key);
    if (continues) {
        json_object_set(self->line, "cases", json_object_get(line, "cases"));
        return;
    }
    tally_finish(self);
    *self = (row_tally){line, json_object(), json_object(), json_object()};
}

void tally_add_row(row_tally *self, const result_row *row) {
    char *key = results_case_key(row->id, row->threads);
    if (count_one(self->turns, key) == 1)
        count_one(self->by_threads, text_short("%g", (double)row->threads).text);
    free(key);
    json_object_set_new(self->cases, row->id,
                        json_boolean(text_ends_with(row->op, "_backward") && isnan(row->count)));
}

/* The file keeps seven digits of a time, but the hash was made from all the digits typed. */
static void restore_digits(json_t *settings, const char *key, const json_t *command) {
    const double stored = json_number(settings, key);
    const char *flag = strcmp(key, "time_s") == 0 ? "--time" : "--timeout";
    for (size_t k = 0; k < json_array_size(command); k++) {
        const char *word = json_string_value(json_array_get(command, k));
        const char *next = json_string_value(json_array_get(command, k + 1));
        const size_t length = word ? strcspn(word, "=") : 0;
        if (!word || !text_same_name(text_short("%.*s", (int)length, word).text, flag))
            continue;
        const double number = strtod(word[length] ? word + length + 1 : next ? next : "", NULL);
        const double seconds[] = {number, number * 1e-3, number * 60};
        for (int unit = 0; unit < COUNT_OF(seconds); unit++)
            if (fabs(seconds[unit] / stored - 1) < 1e-6)
                json_object_set_new(settings, key, json_real(seconds[unit]));
    }
}

/* Whether "plan" is the hash of the cases that have rows. That hash leaves out the backward passes
 * that the schedule added, so each subset of the backward passes is tried. Returns null if there
 * are too many to try. */
static json_t *matches_plan(const row_tally *self) {
    enum { MAX_OPTIONAL = 12 };
    const json_t *command = json_object_get(self->line, "command"), *each;
    json_t *settings = json_deep_copy(json_object_get(self->line, "settings"));
    restore_digits(settings, "time_s", command);
    restore_digits(settings, "timeout_s", command);
    json_t *labels = json_array();
    size_t index, optional_count = 0;
    json_array_foreach (json_object_get(self->line, "backends"), index, each)
        json_array_append_new(labels, json_string(json_text(each, "label")));
    const char *subcommand = json_string_value(json_array_get(command, 1)), *id;
    if (subcommand && text_same_name(subcommand, "compare"))
        json_array_append_new(labels, json_string("the control"));
    json_array_append_new(labels, json_string("the limit"));

    uint64_t certain = 0, optional[MAX_OPTIONAL + 1] = {0}; /* the last holds all further ones */
    json_object_foreach (self->cases, id, each) {
        uint64_t *sum = json_is_true(each) ? &optional[optional_count] : &certain;
        optional_count += json_is_true(each) && optional_count < MAX_OPTIONAL;
        *sum += hash_text(0, id);
    }
    const int64_t seed = json_integer_value(json_object_get(self->line, "seed"));
    const size_t bits = optional_count + (optional[MAX_OPTIONAL] != 0);
    bool found = false;
    for (size_t subset = 0; !found && subset < (size_t)1 << bits; subset++) {
        uint64_t sum = certain;
        for (size_t k = 0; k < bits; k++)
            sum += subset >> k & 1 ? optional[k] : 0;
        found = strcmp(results_plan_name(sum, seed, settings, labels).text,
                       json_text(self->line, "plan")) == 0;
    }
    json_decref(settings);
    json_decref(labels);
    return found || bits <= MAX_OPTIONAL ? json_boolean(found) : NULL;
}

static bool has_threads_flag(const json_t *line) {
    const json_t *word;
    size_t index;
    json_array_foreach (json_object_get(line, "command"), index, word)
        if (json_is_string(word) &&
            strncmp(json_string_value(word), "--threads", strlen("--threads")) == 0)
            return true;
    return false;
}

/* For a run line without "cases", as the first release wrote them. Returns null if there is no way
 * to tell. With --threads, every case runs at every count. Otherwise a suite may give each case its
 * own counts, and then cases that are missing at the last count cannot be detected. */
static json_t *infer_finished(const row_tally *self, size_t finished) {
    const json_t *line = self->line, *settings = json_object_get(line, "settings"), *count;
    if (finished < json_object_size(self->turns))
        return json_false();
    if (!*json_text(line, "plan") || !json_is_object(settings) ||
        json_number(json_object_get(line, "shard"), "count") > 1)
        return NULL;
    const json_t *counts = json_object_get(settings, "threads");
    const bool alike = json_array_size(counts) == 1 || has_threads_flag(line);
    const double least = alike ? (double)json_object_size(self->cases) : 1;
    size_t index;
    json_array_foreach (counts, index, count)
        if (!(json_number(self->by_threads, text_short("%g", json_number_value(count)).text) >=
              least))
            return json_false();
    json_t *matches = matches_plan(self);
    return alike || json_is_false(matches) ? matches : NULL;
}

void tally_finish(row_tally *self) {
    if (!self->line)
        return;
    const size_t backends = json_array_size(json_object_get(self->line, "backends"));
    const double planned = json_number(self->line, "cases");
    size_t finished = 0;
    const char *key;
    const json_t *rows;
    json_object_foreach (self->turns, key, rows)
        finished += (size_t)json_integer_value(rows) >= backends;
    json_object_set_new(self->line, "finished_cases", json_integer((json_int_t)finished));
    json_object_set_new(self->line, "finished",
                        isnan(planned) ? infer_finished(self, finished)
                                       : json_boolean((double)finished >= planned));
    json_decref(self->turns);
    json_decref(self->cases);
    json_decref(self->by_threads);
    *self = (row_tally){0};
}
