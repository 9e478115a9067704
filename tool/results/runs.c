#include "results/runs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Two members that are both absent agree. */
static bool agree(const json_t *a, const json_t *b, const char *part, const char *key) {
    const json_t *x = json_object_get(json_object_get(a, part), key);
    const json_t *y = json_object_get(json_object_get(b, part), key);
    return x == y || json_equal(x, y);
}

bool runs_same_machine(const json_t *line_a, const json_t *line_b) {
    for (const char *const *key = NAMES("cpu", "cpu_family", "cpu_model", "cores"); *key; key++)
        if (!agree(line_a, line_b, "machine", *key))
            return false;
    /* A run on the CPU does not record its machine's GPU. */
    return !json_object_get(line_a, "gpu") || !json_object_get(line_b, "gpu") ||
           agree(line_a, line_b, "gpu", "name");
}

static bool checksums_differ(const json_t *a, const json_t *b) {
    const char *one = json_text(a, "checksum"), *other = json_text(b, "checksum");
    return *one && *other && strcmp(one, other) != 0;
}

const char *runs_changed_operator(const json_t *line_a, const json_t *line_b) {
    const char *name;
    const json_t *origin;
    json_object_foreach (json_object_get(line_a, "operator_files"), name, origin)
        if (checksums_differ(origin,
                             json_object_get(json_object_get(line_b, "operator_files"), name)))
            return name;
    return NULL;
}

/* The same for the label of a plug-in. The parts of a run have their backends in the same order. */
static const char *changed_backend(const json_t *line_a, const json_t *line_b) {
    size_t index;
    const json_t *backend;
    json_array_foreach (json_object_get(line_a, "backends"), index, backend)
        if (checksums_differ(backend, json_array_get(json_object_get(line_b, "backends"), index)))
            return json_text(backend, "label");
    return NULL;
}

const json_t *runs_line_of(const json_t *runs, const result_row *row) {
    return run_part(json_array_get(runs, (size_t)row->run), (size_t)row->part);
}

const char *run_backend_name(const json_t *line, const char *label) {
    size_t index;
    const json_t *each;
    json_array_foreach (json_object_get(line, "backends"), index, each)
        if (strcmp(json_text(each, "label"), label) == 0 && *json_text(each, "name"))
            return json_text(each, "name");
    return label;
}

/* A run without shards is shard 1 of 1. */
static int shard_field(const json_t *line, const char *key) {
    const json_t *shard = json_object_get(line, "shard");
    return json_is_object(shard) ? (int)json_number(shard, key) : 1;
}

static bool same_plan(const json_t *a, const json_t *b) {
    return *json_text(a, "plan") && strcmp(json_text(a, "plan"), json_text(b, "plan")) == 0 &&
           shard_field(a, "count") == shard_field(b, "count");
}

static bool has_shard(const json_t *run, int index) {
    for (size_t k = 0; k < run_part_count(run); k++)
        if (shard_field(run_part(run, k), "index") == index)
            return true;
    return false;
}

static double start_of(const json_t *line) {
    struct tm time = {0};
    return strptime(json_text(line, "started"), "%Y-%m-%dT%H:%M:%S", &time) ? (double)timegm(&time)
                                                                            : 0;
}

/* A plan may have been run many times. A shard joins the run that lacks it and is nearest in time.
 */
static size_t find_run(const json_t *runs, const json_t *line, const json_t *previous) {
    size_t found = json_array_size(runs), index;
    double nearest = INFINITY;
    const json_t *run;
    json_array_foreach (runs, index, run) {
        if (!same_plan(run, line))
            continue;
        if (run == previous && json_flag(line, "resumed"))
            return index;
        const double distance = fabs(start_of(run) - start_of(line));
        if (distance < nearest && !has_shard(run, shard_field(line, "index"))) {
            nearest = distance;
            found = index;
        }
    }
    return found;
}

size_t runs_add(json_t *runs, json_t *line, const json_t *previous) {
    json_object_del(line, "later_parts");
    const size_t index = find_run(runs, line, previous);
    json_t *run = json_array_get(runs, index);
    json_array_append(run ? json_member_or_new(run, "later_parts", json_array) : runs, line);
    return index;
}

/* The rows of a resumed part are counted in the part that it continues. */
static bool has_own_count(const json_t *part) {
    return json_object_get(part, "finished_cases");
}

completeness run_completeness(const json_t *run) {
    completeness least = RUN_FINISHED;
    for (size_t k = 0; k < run_part_count(run); k++) {
        const json_t *part = run_part(run, k), *finished = json_object_get(part, "finished");
        if (!has_own_count(part))
            continue;
        if (json_is_false(finished) || (!finished && json_object_get(part, "damaged_lines")))
            return RUN_UNFINISHED;
        least = finished ? least : RUN_MAYBE_FINISHED;
    }
    return least;
}

bool run_lacks_shards(const json_t *run) {
    int shards = 0;
    for (size_t k = 0; k < run_part_count(run); k++)
        shards += has_own_count(run_part(run, k));
    return shards < shard_field(run, "count");
}

bool run_lost_lines(const json_t *run) {
    const size_t count = run_part_count(run);
    for (size_t k = 0; k < count; k++) {
        const bool resumed = k + 1 < count && !has_own_count(run_part(run, k + 1));
        if (json_object_get(run_part(run, k), "damaged_lines") && !resumed)
            return true;
    }
    return false;
}

static void warn_of_gaps(json_t *warnings, const json_t *part, const char *subject) {
    const double planned = json_number(part, "cases"), done = json_number(part, "finished_cases");
    const double damaged = json_number(part, "damaged_lines");
    const short_text where = shard_field(part, "count") > 1
                                 ? text_short(" in shard %d", shard_field(part, "index"))
                                 : (short_text){0};
    const short_text share =
        isnan(planned) ? text_short("only %.0f of its cases", done)
                       : text_short("%.0f of %s", done, text_of_count(planned, "case").text);
    if (json_is_false(json_object_get(part, "finished")))
        json_array_append_new(warnings, json_sprintf("%s is unfinished%s: it has %s.", subject,
                                                     where.text, share.text));
    if (damaged > 0)
        json_array_append_new(warnings, json_sprintf("%s has %s%s, left out here.", subject,
                                                     text_of_count(damaged, "damaged line").text,
                                                     where.text));
}

static void warn_of_shards(json_t *warnings, const json_t *run, const char *subject) {
    const int count = shard_field(run, "count");
    bool *present = zeroed(count + 2, sizeof *present);
    for (size_t k = 0; k < run_part_count(run); k++)
        present[shard_field(run_part(run, k), "index")] = true;
    present[0] = present[count + 1] = true;
    char *ranges;
    size_t size;
    FILE *to = must(open_memstream(&ranges, &size));
    int missing = 0;
    for (int index = 1; index <= count; index++) {
        if (present[index])
            continue;
        if (present[index - 1])
            fprintf(to, "%s%d", missing ? ", " : "", index);
        else if (present[index + 1])
            fprintf(to, "-%d", index);
        missing++;
    }
    fclose(to);
    if (missing)
        json_array_append_new(warnings, json_sprintf("%s lacks shard%s %s of %d.", subject,
                                                     missing > 1 ? "s" : "", ranges, count));
    free(ranges);
    free(present);
}

char *run_describe_machine(const json_t *line) {
    const json_t *machine = json_object_get(line, "machine");
    const char *cpu = json_text(machine, "cpu");
    char *text = must(strdup(*cpu ? cpu : "an unknown CPU"));
    if (json_number(machine, "cores") > 0)
        text_extend(&text, " with ", text_of_count(json_number(machine, "cores"), "core").text);
    if (*json_text(json_object_get(line, "gpu"), "name"))
        text_extend(&text, " and ", json_text(json_object_get(line, "gpu"), "name"));
    return text;
}

/* Names the first two of `lines` whose machines are known and differ. */
static void warn_of_machines(json_t *warnings, const json_t *lines, const char *subject,
                             const char *consequence) {
    const json_t *first = NULL, *line;
    size_t index;
    json_array_foreach (lines, index, line) {
        if (!run_names_machine(line))
            continue;
        first = first ? first : line;
        if (runs_same_machine(first, line)) {
            first = json_object_get(first, "gpu") ? first : line;
            continue;
        }
        char *one = run_describe_machine(first), *other = run_describe_machine(line);
        json_array_append_new(warnings, json_sprintf("%s from different machines (%s; %s), so %s.",
                                                     subject, one, other, consequence));
        free(one);
        free(other);
        return;
    }
}

/* A part that is old or damaged may record no checksums, so later ones are not set against it. */
static void warn_of_edits(json_t *warnings, const json_t *run, const char *subject) {
    const json_t *earlier = run;
    for (size_t k = 1; k < run_part_count(run); k++) {
        const json_t *part = run_part(run, k);
        const char *op = runs_changed_operator(earlier, part);
        const char *name = op ? op : changed_backend(earlier, part);
        if (name) {
            json_array_append_new(
                warnings,
                json_sprintf(
                    "%s has parts with different versions of the %s %s, so its summary mixes them.",
                    subject, op ? "operator" : "backend", name));
            return;
        }
        if (json_object_get(part, "operator_files") || !json_object_get(earlier, "backends"))
            earlier = part;
    }
}

json_t *runs_warnings(const json_t *runs) {
    json_t *warnings = json_array(), *run;
    size_t index;
    json_array_foreach (runs, index, run) {
        const short_text subject =
            json_array_size(runs) > 1 ? text_short("Run %zu", index + 1) : text_short("The run");
        for (size_t k = 0; k < run_part_count(run); k++)
            warn_of_gaps(warnings, run_part(run, k), subject.text);
        warn_of_shards(warnings, run, subject.text);
        warn_of_edits(warnings, run, subject.text);
        json_t *parts = json_pack("[O]", run);
        json_array_extend(parts, json_object_get(run, "later_parts"));
        warn_of_machines(warnings, parts, text_short("%s has parts", subject.text).text,
                         "its summary mixes them");
        json_decref(parts);
    }
    warn_of_machines(warnings, runs, "The runs come", "their times cannot be compared");
    return warnings;
}
