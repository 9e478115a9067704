#include "cliffs/search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/stats.h"
#include "cliffs/mutate.h"
#include "measure/case_run.h"
#include "measure/cell.h"
#include "process/interrupt.h"
#include "sources/case_list.h"

/* Times as slow as a neighbour; and as the backend's usual distance from the limit. */
static const double CLIFF_RATIO = 3, OUTLIER_RATIO = 8;
/* Large enough that a call's overhead is nothing, and small enough to try many. */
static const double LEAST_BYTES = 1 << 18, MOST_BYTES = 1 << 24;
/* Of the budget. The rest is for what was found last. */
static const double DRAWING_SHARE = 0.9;
enum { MAX_DRAWS = 20000, LEAST_FOR_USUAL = 8, MAX_SHRINKING_TRIES = 24, MAX_ALIKE = 2 };

typedef struct hunt {
    const cliff_search *search;
    worker_set *all;
    dice dice;
    double end_ns;
    series distances[MAX_BACKENDS]; /* each case's time over the limit's */
    int judged;                     /* cells that were ok or at fault */
    json_t *findings, *seen;        /* seen: how many findings there are of each sort */
} hunt;

/* A case on which a backend may be at fault, and what is wrong with it. */
typedef struct lead {
    int backend;
    const char *kind; /* a status, "cliff" or "outlier" */
    const char *change;
    mutant slow, neighbour; /* the second only for a cliff */
    json_t *row, *neighbour_row;
    double factor;
} lead;

static bool has_time(const hunt *self, double share) {
    return !interrupted() &&
           (double)clock_ns() < self->end_ns - (1 - share) * self->search->budget_s * 1e9;
}

/* A row for each backend, or for just one. Null if the mutant is no case. */
static json_t *measure(const hunt *self, const mutant *drawn, int only, bool closely) {
    bench_case c;
    json_t *rows = NULL;
    settings with = self->search->with;
    with.rounds = closely ? 9 : 3;
    with.time_s = 1e-3 * (double)with.rounds;
    with.trusting = only >= 0 && !closely;
    worker_process *all = self->all->workers;
    const bool valid = mutant_to_case(drawn, &c);
    if (valid && only < 0) {
        rows = case_run(&c, all, self->all->count, &with);
    } else if (valid) {
        rows = case_run_alone(&c, &all[only], &all[self->all->count - 1], &with);
    }
    case_free(&c);
    return rows;
}

static json_t *measure_one(const hunt *self, const mutant *drawn, int backend, bool closely) {
    json_t *rows = measure(self, drawn, backend, closely),
           *row = json_incref(json_array_get(rows, 0));
    json_decref(rows);
    return row;
}

/* Neither a wider dtype nor a longer axis is a cliff. */
static double slowness(const json_t *row, const json_t *other) {
    if (!row_is_ok(row) || !row_is_ok(other) || json_flag(row, "degenerate") ||
        json_flag(other, "degenerate"))
        return 0;
    const double more = fmax(json_number(row, "bytes") / json_number(other, "bytes"),
                             json_number(row, "elements") / json_number(other, "elements"));
    return json_number(row, "median_ns") / json_number(other, "median_ns") / more;
}

static double distance_of(const json_t *row) {
    return json_number(row, "median_ns") / json_number(row, "limit_ns");
}

static double unusualness(const hunt *self, int backend, const json_t *row) {
    const series *known = &self->distances[backend];
    return known->count < LEAST_FOR_USUAL
               ? 0
               : distance_of(row) / stats_median(known->values, known->count);
}

static void lead_free(lead *self) {
    mutant_free(&self->slow);
    mutant_free(&self->neighbour);
    json_decref(self->row);
    json_decref(self->neighbour_row);
}

static bool is_about_time(const lead *suspect) {
    return suspect->change || strcmp(suspect->kind, "outlier") == 0;
}

/* Measures the lead afresh, and says whether its fault shows. */
static bool holds(const hunt *self, lead *suspect, bool closely) {
    json_decref(suspect->row);
    suspect->row =
        measure_one(self, &suspect->slow, suspect->backend, closely || !is_about_time(suspect));
    if (!is_about_time(suspect))
        return !interrupted() && text_same_name(json_text(suspect->row, "status"), suspect->kind);
    if (!row_is_ok(suspect->row))
        return false;
    if (!suspect->change)
        return (suspect->factor = unusualness(self, suspect->backend, suspect->row)) >=
               OUTLIER_RATIO;
    json_decref(suspect->neighbour_row);
    suspect->neighbour_row = measure_one(self, &suspect->neighbour, suspect->backend, closely);
    return (suspect->factor = slowness(suspect->row, suspect->neighbour_row)) >= CLIFF_RATIO;
}

static lead lead_copy(const lead *of) {
    return (lead){of->backend, of->kind, of->change, mutant_copy(&of->slow),
                  mutant_copy(&of->neighbour)};
}

static bool is_large_enough(const lead *suspect) {
    bench_case c;
    const bool enough = mutant_to_case(&suspect->slow, &c) &&
                        (!is_about_time(suspect) || (double)c.bytes >= LEAST_BYTES);
    case_free(&c);
    return enough;
}

/* A wrong answer shrinks as far as it goes. A slow one must keep most of its slowness. */
static lead shrink(const hunt *self, const lead *found) {
    lead best = lead_copy(found);
    int tries = is_about_time(found) ? 0 : -10 * MAX_SHRINKING_TRIES;
    for (int move = 0; tries < MAX_SHRINKING_TRIES && has_time(self, 0.98);) {
        lead smaller = lead_copy(&best);
        bool changed;
        const bool exists = mutant_simplify(
            &smaller.slow, smaller.change ? &smaller.neighbour : NULL, move, &changed);
        changed = changed && is_large_enough(&smaller);
        tries += changed;
        const bool kept =
            changed && holds(self, &smaller, false) && smaller.factor >= 0.7 * found->factor;
        lead_free(kept ? &best : &smaller);
        best = kept ? smaller : best;
        move += !kept;
        if (!exists)
            break;
    }
    return best;
}

static void add_finding(hunt *self, const lead *found, bool confirmed) {
    const json_t *row = found->row;
    json_t *finding = json_pack(
        "{ss sO sO sO sO* sO*}", "kind", found->kind, "backend", json_object_get(row, "backend"),
        "case", json_object_get(row, "case"), "threads", json_object_get(row, "threads"), "reason",
        json_object_get(row, "reason"), "median_ns", json_object_get(row, "median_ns"));
    json_object_set_new(finding, "confirmed", json_boolean(confirmed));
    if (is_about_time(found)) {
        results_put_number(finding, "factor", found->factor);
        results_put_number(finding, "limit_share", 1 / distance_of(row));
    }
    if (found->change)
        json_object_update_new(
            finding, json_pack("{ss sO sO}", "change", found->change, "neighbour",
                               json_object_get(found->neighbour_row, "case"), "neighbour_ns",
                               json_object_get(found->neighbour_row, "median_ns")));
    size_t index;
    const json_t *earlier;
    bool repeated = false;
    json_array_foreach (self->findings, index, earlier)
        repeated |=
            json_equal(json_object_get(earlier, "case"), json_object_get(row, "case")) &&
            json_equal(json_object_get(earlier, "backend"), json_object_get(row, "backend"));
    if (!repeated)
        json_array_append(self->findings, finding);
    json_decref(finding);
}

/* Takes over the lead. A new worker confirms it, so that it owes nothing to the cases before. A
 * fault, which comes with its row, is reported even if there is no time for that, or it fails. */
static void follow(hunt *self, lead suspect) {
    const short_text sort =
        text_short("%d %s %s %s", suspect.backend, suspect.kind,
                   suspect.change ? suspect.change : "", json_text(suspect.slow.params, "dtype"));
    const json_int_t alike = json_integer_value(json_object_get(self->seen, sort.text));
    lead again = lead_copy(&suspect);
    const bool confirmed = alike < MAX_ALIKE && has_time(self, 1) &&
                           worker_start(&self->all->workers[suspect.backend],
                                        self->search->with.timeout_s, &(fault){0}) == START_OK &&
                           holds(self, &again, true);
    if (confirmed) {
        lead small = shrink(self, &again);
        add_finding(self, has_time(self, 1) && holds(self, &small, true) ? &small : &again, true);
        lead_free(&small);
    } else if (suspect.row && alike < MAX_ALIKE && !interrupted()) {
        add_finding(self, &suspect, false);
    }
    json_object_set_new(self->seen, sort.text, json_integer(alike + (confirmed || suspect.row)));
    lead_free(&again);
    lead_free(&suspect);
}

static void judge_alone(hunt *self, const mutant *drawn, int backend, const json_t *row) {
    for (cell_status status = STATUS_WRONG; status <= STATUS_TIMEOUT; status++)
        if (row_has_status(row, status))
            follow(self, (lead){backend, status_name(status), NULL, mutant_copy(drawn),
                                .row = json_incref((json_t *)row)});
    if (!row_is_ok(row) || !(distance_of(row) > 0) || json_flag(row, "degenerate"))
        return;
    if (unusualness(self, backend, row) >= OUTLIER_RATIO)
        follow(self, (lead){backend, "outlier", NULL, mutant_copy(drawn)});
    series_add(&self->distances[backend], distance_of(row));
}

static void examine(hunt *self, const mutant pair[2], const char *change) {
    json_t *rows[2] = {measure(self, &pair[0], -1, false),
                       change ? measure(self, &pair[1], -1, false) : NULL};
    for (int backend = 0; backend < self->all->count - 1; backend++) {
        for (int k = 0; k < 2; k++) {
            const json_t *row = json_array_get(rows[k], (size_t)backend);
            self->judged += row_is_ok(row) || row_has_failed(row);
            if (slowness(row, json_array_get(rows[!k], (size_t)backend)) >= CLIFF_RATIO)
                follow(self, (lead){backend, "cliff", change, mutant_copy(&pair[k]),
                                    mutant_copy(&pair[!k])});
            else if (row)
                judge_alone(self, &pair[k], backend, row);
        }
    }
    json_decref(rows[0]);
    json_decref(rows[1]);
}

static bool is_wanted(const hunt *self, const mutant *drawn) {
    const json_t *dtypes = self->search->dtypes;
    double elements = 1; /* before the operator sees it: a user's would allocate that many */
    for (const param_def *param = drawn->op->params; param->name; param++) {
        const json_t *shape =
            param->kind == PARAM_SHAPE ? json_object_get(drawn->params, param->name) : NULL;
        double product = 1;
        for (size_t axis = 0; axis < json_array_size(shape); axis++)
            product *= json_number_value(json_array_get(shape, axis));
        elements = fmax(elements, product);
    }
    bench_case c = {0};
    const bool wanted =
        elements <= MOST_BYTES && mutant_to_case(drawn, &c) && (double)c.bytes >= LEAST_BYTES &&
        (double)c.bytes <= MOST_BYTES &&
        (!json_array_size(dtypes) || json_has_name(dtypes, json_text(c.params, "dtype")));
    case_free(&c);
    return wanted;
}

static bool draw_wanted(hunt *self, mutant *drawn) {
    const json_t *templates = self->search->templates;
    for (int attempt = 0; attempt < MAX_DRAWS && has_time(self, DRAWING_SHARE); attempt++) {
        const size_t which = (size_t)dice_below(&self->dice, (int64_t)json_array_size(templates));
        *drawn = mutant_draw(self->search->op, json_array_get(templates, which), &self->dice);
        if (is_wanted(self, drawn))
            return true;
        mutant_free(drawn);
    }
    return false;
}

json_t *cliffs_search(const cliff_search *search, worker_set *all) {
    hunt self = {search,
                 all,
                 {(uint64_t)search->with.seed},
                 (double)clock_ns() + search->budget_s * 1e9,
                 .findings = json_array(),
                 .seen = json_object()};
    int cases = 0;
    for (mutant pair[2]; draw_wanted(&self, &pair[0]);) {
        const size_t known = json_array_size(self.findings);
        const char *change = NULL;
        pair[1] = mutant_copy(&pair[0]);
        if (!mutant_nudge(&pair[1], &self.dice, &change) || !is_wanted(&self, &pair[1]))
            change = NULL;
        examine(&self, pair, change);
        cases += change ? 2 : 1;
        if (!search->quiet && json_array_size(self.findings) > known)
            notify("%zu found in %d cases; %.0f s left", json_array_size(self.findings), cases,
                   fmax(self.end_ns - (double)clock_ns(), 0) / 1e9);
        mutant_free(&pair[0]);
        mutant_free(&pair[1]);
    }
    for (int backend = 0; backend < MAX_BACKENDS; backend++)
        free(self.distances[backend].values);
    json_decref(self.seen);
    return json_pack("{si si so}", "cases", cases, "judged", self.judged, "findings",
                     self.findings);
}
