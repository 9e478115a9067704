/* Pairs the cells of two files, and accounts for every cell that has no partner. */
#include "compare/stored.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compare/overall.h"
#include "compare/stored_cell.h"
#include "results/runs.h"

typedef struct stored_file {
    const char *path;
    const result_set *results;
    json_t *cells; /* cell_key -> the index of the cell's last row */
    completeness completeness;
    bool lacks_shards, lost_lines;
    size_t unpaired;      /* cells that ran, but that the comparison leaves out */
    char *first_unpaired; /* described for a message */
} stored_file;

typedef struct pairing {
    json_t *comparison;
    stored_file old, new;
    double threshold;
    bool by_backend; /* false if each file has one backend, whose labels may then differ */
    size_t paired;
    json_t *new_only_cases; /* the ids of the cases for which only the new file has some cell */
    double drift;           /* the sum of log(new limit / old limit), over `limits` cells */
    size_t limits;
    bool old_has_gap;
} pairing;

/* An unfinished run may have rows for fewer backends than its run line names. */
static bool has_one_backend(const result_set *file) {
    if (file->row_count <= 1)
        return json_array_size(json_object_get(json_array_get(file->runs, 0), "backends")) <= 1;
    result_row first = results_row(file, 0);
    bool same = true;
    for (size_t k = 1; same && k < file->row_count; k++) {
        result_row row = results_row(file, k);
        same = strcmp(row.backend, first.backend) == 0;
        row_free(&row);
    }
    row_free(&first);
    return same;
}

static char *cell_key(const pairing *self, const result_row *row) {
    const run_setting setting = row_setting_of(row);
    return text_format("%s\n%d %d %s\n%s", row->id, setting.threads, setting.cold, setting.device,
                       self->by_backend ? row->backend : "");
}

static char *describe_cell(const result_row *row) {
    char *setting = setting_text(row_setting_of(row));
    char *text = text_format("%s (%s, %s)", row->id, row->backend, setting);
    free(setting);
    return text;
}

/* If a cell was measured twice, the verdict would depend on which row is chosen. */
static void index_cells(pairing *self, stored_file *file) {
    file->cells = json_object();
    char *first_repeated = NULL;
    for (size_t k = 0; k < file->results->row_count; k++) {
        result_row row = results_row(file->results, k);
        char *key = cell_key(self, &row);
        if (!first_repeated && json_object_get(file->cells, key))
            first_repeated = describe_cell(&row);
        json_object_set_new(file->cells, key, json_integer((json_int_t)k));
        free(key);
        row_free(&row);
    }
    if (first_repeated)
        comparison_add_gap(self->comparison,
                           "%s has several results for %s, of which only the last is compared; "
                           "keep each run in a file of its own",
                           file->path, first_repeated);
    free(first_repeated);
}

static void file_start(pairing *self, stored_file *file, const char *path,
                       const result_set *results) {
    *file = (stored_file){path, results, .completeness = RUN_FINISHED};
    size_t index;
    const json_t *run;
    json_array_foreach (results->runs, index, run) {
        if (run_completeness(run) < file->completeness)
            file->completeness = run_completeness(run);
        file->lacks_shards |= run_lacks_shards(run);
        file->lost_lines |= run_lost_lines(run);
    }
    index_cells(self, file);
}

static bool is_incomplete(const stored_file *file) {
    return file->completeness == RUN_UNFINISHED || file->lacks_shards || file->lost_lines;
}

/* Whether the backend was asked for, but was not installed. */
static bool was_missing(const stored_file *file, const char *label) {
    const json_t *runs = file->results->runs;
    for (size_t k = 0; k < json_array_size(runs); k++)
        if (json_object_get(json_object_get(json_array_get(runs, k), "missing"), label))
            return true;
    return false;
}

static json_t *add_entry(pairing *self, const result_row *row) {
    json_t *entry = comparison_add_row(self->comparison, row);
    if (self->by_backend)
        json_object_set_new(entry, "backend", json_string(row->backend));
    return entry;
}

static void leave_unpaired(stored_file *file, const result_row *row) {
    if ((row_ok(row) || row_failed(row)) && file->unpaired++ == 0)
        file->first_unpaired = describe_cell(row);
}

static void judge_pair(pairing *self, const result_row *old, const result_row *new) {
    if (new->lacks_operator && !row_ok(old))
        return;
    self->paired++;
    stored_cell_judge(add_entry(self, new), old, new, self->threshold);
    const double change = log(new->limit_ns / old->limit_ns);
    if (isfinite(change) && strcmp(old->limit, new->limit) == 0) {
        self->drift += change;
        self->limits++;
    }
}

static void judge_new_only(pairing *self, const result_row *row) {
    json_object_set_new(self->new_only_cases, row->id, json_true());
    if (row_failed(row) || row->status == STATUS_SKIPPED) {
        stored_cell_judge(add_entry(self, row), NULL, row, self->threshold);
    } else if (row_ok(row) && is_incomplete(&self->old)) {
        comparison_put_excuse(add_entry(self, row), outcome_name(INCONCLUSIVE),
                              "the old run is incomplete, and lacks it");
        self->old_has_gap = true;
    } else {
        leave_unpaired(&self->new, row);
    }
}

/* Why a cell that only the old file has counts as skipped. Null if the new run was simply not asked
 * for it, which is believed only of a run that is known to be complete. */
static const char *why_skipped(const pairing *self, const result_row *row) {
    const stored_file *new = &self->new;
    if (!row_ok(row) || (self->paired == 0 && new->completeness != RUN_UNFINISHED))
        return NULL;
    if (json_object_get(self->new_only_cases, row->id))
        return "the new run has this case only with other backend labels or settings";
    if (new->completeness != RUN_FINISHED || is_incomplete(new) || was_missing(new, row->backend))
        return "the new run lacks it";
    return NULL;
}

static result_row row_at(const stored_file *file, const json_t *index) {
    return results_row(file->results, (size_t)json_integer_value(index));
}

static void judge_cells(pairing *self) {
    const char *key;
    const json_t *index;
    json_object_foreach (self->new.cells, key, index) {
        const json_t *partner = json_object_get(self->old.cells, key);
        result_row new = row_at(&self->new, index);
        result_row old = partner ? row_at(&self->old, partner) : row_empty();
        if (partner)
            judge_pair(self, &old, &new);
        else
            judge_new_only(self, &new);
        row_free(&old);
        row_free(&new);
    }
    json_object_foreach (self->old.cells, key, index) {
        if (json_object_get(self->new.cells, key))
            continue;
        result_row old = row_at(&self->old, index);
        const char *reason = why_skipped(self, &old);
        if (reason)
            comparison_put_excuse(add_entry(self, &old), status_name(STATUS_SKIPPED), reason);
        else
            leave_unpaired(&self->old, &old);
        row_free(&old);
    }
}

static void note_file(json_t *comparison, const stored_file *file) {
    json_t *warnings = runs_warnings(file->results->runs);
    for (size_t k = 0; k < json_array_size(warnings); k++)
        comparison_note(comparison, "%s: %s", file->path,
                        json_string_value(json_array_get(warnings, k)));
    json_decref(warnings);
    if (file->unpaired)
        comparison_note(comparison, "%s %s only in %s, and not compared%s %s.",
                        text_of_count((double)file->unpaired, "cell").text,
                        file->unpaired == 1 ? "is" : "are", file->path,
                        file->unpaired == 1 ? ":" : "; the first is", file->first_unpaired);
}

/* The first run line that names its machine, or null. */
static const json_t *machine_of(const stored_file *file) {
    size_t index;
    const json_t *run;
    json_array_foreach (file->results->runs, index, run)
        if (run_names_machine(run))
            return run;
    return NULL;
}

static void note_machines(const pairing *self) {
    const json_t *old = machine_of(&self->old), *new = machine_of(&self->new);
    if (old && new && !runs_same_machine(old, new)) {
        char *one = run_describe_machine(old), *other = run_describe_machine(new);
        comparison_note(self->comparison,
                        "Warning: the runs are from different machines (%s; %s), so a ratio says "
                        "little about the code.",
                        one, other);
        free(one);
        free(other);
    } else if (!old != !new) {
        comparison_note(self->comparison, "Warning: %s does not say which machine it is from.",
                        old ? self->new.path : self->old.path);
    }
    const double drift = self->drift / (double)self->limits;
    if (fabs(drift) > log1p(self->threshold))
        comparison_note(self->comparison,
                        "Warning: the machine's limits themselves changed by %+.1f%% in time "
                        "between the runs.",
                        100 * expm1(drift));
}

/* An edit may have changed an implementation, as intended, but also the work that a case does. */
static void note_changed_operators(const pairing *self) {
    const json_t *old_runs = self->old.results->runs, *new_runs = self->new.results->runs;
    const char *changed = NULL;
    for (size_t old = 0; !changed && old < json_array_size(old_runs); old++)
        for (size_t new = 0; !changed &&new < json_array_size(new_runs); new ++)
            changed =
                runs_changed_operator(json_array_get(old_runs, old), json_array_get(new_runs, new));
    if (changed)
        comparison_note(self->comparison,
                        "Warning: the file that defines %s changed between the runs, so a case may "
                        "not mean the same work in both.",
                        changed);
}

/* The versions of the file's backends, with their labels if there are several. */
static char *versions_in(const pairing *self, const stored_file *file) {
    char *text = must(strdup(""));
    size_t index;
    const json_t *backend;
    json_array_foreach (json_object_get(json_array_get(file->results->runs, 0), "backends"), index,
                        backend) {
        if (!*json_text(backend, "version"))
            continue;
        text_extend(&text, ", ", self->by_backend ? json_text(backend, "label") : "");
        text_extend(&text, self->by_backend ? " " : "", json_text(backend, "version"));
    }
    return text;
}

static void sum_up(const pairing *self) {
    json_t *comparison = self->comparison;
    const size_t unpaired = self->old.unpaired + self->new.unpaired;
    json_object_set_new(comparison, "unpaired", json_integer((json_int_t)unpaired));
    json_object_set_new(comparison, "unfinished",
                        json_boolean(self->new.completeness == RUN_UNFINISHED));
    if (self->new.lost_lines)
        comparison_add_gap(comparison, "%s has damaged lines", self->new.path);
    if (self->old_has_gap)
        comparison_add_gap(comparison, "%s is incomplete, and lacks cells that the new run has",
                           self->old.path);
    note_file(comparison, &self->old);
    note_file(comparison, &self->new);
    comparison_note(
        comparison,
        "Stored runs are weaker evidence: the intervals cover the noise within each "
        "run, but not the drift between them. `opmark compare -b BASE -b NEW` settles it.");
    note_machines(self);
    note_changed_operators(self);
    char *old = versions_in(self, &self->old), *new = versions_in(self, &self->new);
    comparison_put_versions(comparison, old, new);
    free(old);
    free(new);
    comparison_add_overall(comparison, NULL, 0);
}

static void file_free(stored_file *file) {
    json_decref(file->cells);
    free(file->first_unpaired);
}

json_t *compare_stored(const char *old_path, const result_set *old, const char *new_path,
                       const result_set *new, double threshold, fault *why) {
    pairing self = {comparison_new(old_path, new_path, threshold, "stored"), .threshold = threshold,
                    .by_backend = !has_one_backend(old) || !has_one_backend(new),
                    .new_only_cases = json_object()};
    file_start(&self, &self.old, old_path, old);
    file_start(&self, &self.new, new_path, new);
    judge_cells(&self);
    sum_up(&self);
    file_free(&self.old);
    file_free(&self.new);
    json_decref(self.new_only_cases);
    if (json_array_size(json_object_get(self.comparison, "cases")) > 0 ||
        self.new.completeness == RUN_UNFINISHED)
        return self.comparison;
    json_decref(self.comparison);
    fault_set(why, "%s and %s have no cell in common: the same case, threads, device and backend",
              old_path, new_path);
    return NULL;
}
