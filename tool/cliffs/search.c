#include "cliffs/search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/stats.h"
#include "cliffs/supply.h"
#include "measure/case_run.h"
#include "measure/cell.h"
#include "model/cost.h"
#include "process/interrupt.h"
#include "results/results.h"

/* A cliff is this many times as slow as its neighbour. */
static const double CLIFF_RATIO = 3;
/* An outlier is this many times as far from the limit as its backend usually is. */
static const double OUTLIER_RATIO = 8;
/* Drawing and shrinking stop at these shares of the budget, which leaves time for the last steps.
 */
static const double DRAWING_SHARE = 0.9, SHRINKING_SHARE = 0.98;
/* A slow case may shrink as long as it keeps this share of its factor. */
static const double KEPT_FACTOR = 0.7;
enum { MAX_DRAWS = 20000, LEAST_FOR_USUAL = 8, MAX_SHRINKING_TRIES = 24, MAX_ALIKE = 2 };

typedef struct hunt {
    const cliff_search *search;
    worker_set *all;
    supply supply;
    dice dice;
    double end_ns;
    series distances[MAX_BACKENDS]; /* per case, its time / the limit's time */
    int judged;                     /* cells that were ok or failed */
    json_t *findings;
    json_t *seen; /* the number of findings per backend, kind and dtype */
} hunt;

typedef enum problem { PROBLEM_FAILURE, PROBLEM_CLIFF, PROBLEM_OUTLIER } problem;

/* A case on which a backend may have a problem. */
typedef struct suspect {
    int backend;
    problem kind;
    cell_status status; /* of a failure */
    const char *change; /* in which a cliff differs from its neighbour */
    mutant drawn, neighbour;
    result_row row, neighbour_row; /* from the latest measurement */
    double factor;                 /* by which a cliff or an outlier is too slow */
} suspect;

static bool has_time(const hunt *self, double share) {
    return !interrupted() &&
           (double)clock_ns() < self->end_ns - (1 - share) * self->search->budget_s * 1e9;
}

/* NaN if the mutant is not a valid case. */
static double cost_of(const mutant *drawn) {
    bench_case c;
    const double cost = mutant_to_case(drawn, &c, &(fault){0}) ? case_cost(&c) : NAN;
    case_free(&c);
    return cost;
}

typedef enum effort {
    EFFORT_TIME_ONLY, /* few rounds, without the expensive checks */
    EFFORT_SCREEN,    /* few rounds, with all checks */
    EFFORT_CONFIRM,   /* more rounds, with all checks */
} effort;

/* There are no rows if the mutant is not a valid case. */
static row_list measure(const hunt *self, const mutant *drawn, const participants *who,
                        effort how) {
    settings with = self->search->with;
    with.rounds = how == EFFORT_CONFIRM ? 9 : 3;
    with.time_s = 1e-3 * (double)with.rounds;
    with.trusting = how == EFFORT_TIME_ONLY;
    bench_case c;
    const row_list rows =
        mutant_to_case(drawn, &c, &(fault){0}) ? case_run(&c, who, &with) : (row_list){0};
    case_free(&c);
    return rows;
}

/* Replaces `row`. */
static void measure_one(const hunt *self, const mutant *drawn, int backend, effort how,
                        result_row *row) {
    const participants alone = {
        .backends = {&self->all->workers[backend]}, .count = 1, .limits = &self->all->limits};
    row_list rows = measure(self, drawn, &alone, how);
    row_free(row);
    if (rows.count)
        *row = row_copy(&rows.rows[0]);
    row_list_free(&rows);
}

/* How many times as slow as `other` the row is, after allowing for any extra work: neither a wider
 * dtype nor a longer axis makes a cliff. `cost_ratio` compares their case_cost. */
static double slowness(const result_row *row, const result_row *other, double cost_ratio) {
    if (!row_ok(row) || !row_ok(other) || row->degenerate || other->degenerate)
        return 0;
    return row->median_ns / other->median_ns / fmax(cost_ratio, row->elements / other->elements);
}

static double distance_of(const result_row *row) {
    return row->median_ns / row->limit_ns;
}

/* 0 until the backend has run enough cases to have a usual distance from the limit. */
static double unusualness(const hunt *self, int backend, const result_row *row) {
    const series *known = &self->distances[backend];
    return known->count < LEAST_FOR_USUAL
               ? 0
               : distance_of(row) / stats_median(known->values, known->count);
}

/* The copy has not been measured. */
static suspect suspect_copy(const suspect *of) {
    suspect copy = *of;
    copy.drawn = mutant_copy(&of->drawn);
    copy.neighbour = mutant_copy(&of->neighbour);
    copy.row = row_empty();
    copy.neighbour_row = row_empty();
    copy.factor = 0;
    return copy;
}

static void suspect_free(suspect *self) {
    mutant_free(&self->drawn);
    mutant_free(&self->neighbour);
    row_free(&self->row);
    row_free(&self->neighbour_row);
}

static const char *kind_name(const suspect *self) {
    return self->kind == PROBLEM_CLIFF     ? "cliff"
           : self->kind == PROBLEM_OUTLIER ? "outlier"
                                           : status_name(self->status);
}

/* Measures the suspect again, and says whether its problem shows. */
static bool reproduces(const hunt *self, suspect *it, effort how) {
    if (it->kind == PROBLEM_FAILURE) {
        measure_one(self, &it->drawn, it->backend, EFFORT_CONFIRM, &it->row);
        return !interrupted() && it->row.status == it->status;
    }
    measure_one(self, &it->drawn, it->backend, how, &it->row);
    if (!row_ok(&it->row))
        return false;
    if (it->kind == PROBLEM_OUTLIER) {
        it->factor = unusualness(self, it->backend, &it->row);
        return it->factor >= OUTLIER_RATIO;
    }
    measure_one(self, &it->neighbour, it->backend, how, &it->neighbour_row);
    it->factor =
        slowness(&it->row, &it->neighbour_row, cost_of(&it->drawn) / cost_of(&it->neighbour));
    return it->factor >= CLIFF_RATIO;
}

/* A failure shrinks as far as it can. A slow case must stay large enough to time. */
static suspect shrink(const hunt *self, const suspect *found) {
    const bool is_failure = found->kind == PROBLEM_FAILURE;
    const double least_cost = is_failure ? 0 : LEAST_COST;
    suspect best = suspect_copy(found);
    int tries_left = MAX_SHRINKING_TRIES * (is_failure ? 11 : 1);
    bool exists = true;
    for (int move = 0; exists && tries_left > 0 && has_time(self, SHRINKING_SHARE);) {
        suspect smaller = suspect_copy(&best);
        mutant *neighbour = smaller.kind == PROBLEM_CLIFF ? &smaller.neighbour : NULL;
        bool changed;
        exists = mutant_simplify(&smaller.drawn, neighbour, move, &changed);
        const bool tried = changed && cost_of(&smaller.drawn) >= least_cost;
        const bool kept = tried && reproduces(self, &smaller, EFFORT_TIME_ONLY) &&
                          smaller.factor >= KEPT_FACTOR * found->factor;
        tries_left -= tried;
        suspect_free(kept ? &best : &smaller);
        if (kept) /* the same move may work again */
            best = smaller;
        else
            move++;
    }
    return best;
}

static void add_finding(hunt *self, const suspect *found, bool confirmed) {
    const result_row *row = &found->row;
    size_t index;
    const json_t *earlier;
    json_array_foreach (self->findings, index, earlier)
        if (strcmp(json_text(earlier, "case"), row->id) == 0 &&
            strcmp(json_text(earlier, "backend"), row->backend) == 0)
            return;
    json_t *finding =
        json_pack("{ss ss ss si so* so* sb}", "kind", kind_name(found), "backend", row->backend,
                  "case", row->id, "threads", row->threads, "reason", row_value(row, FIELD_reason),
                  "median_ns", row_value(row, FIELD_median_ns), "confirmed", confirmed);
    if (found->kind != PROBLEM_FAILURE) {
        results_put_number(finding, "factor", found->factor);
        results_put_number(finding, "limit_share", 1 / distance_of(row));
    }
    if (found->kind == PROBLEM_CLIFF)
        json_object_update_new(finding, json_pack("{ss ss sf}", "change", found->change,
                                                  "neighbour", found->neighbour_row.id,
                                                  "neighbour_ns", found->neighbour_row.median_ns));
    json_array_append_new(self->findings, finding);
}

/* Confirms the suspect in a new worker, to rule out an effect of the earlier cases, and shrinks it.
 * A failure is reported even if it cannot be confirmed. */
static void follow_up(hunt *self, const suspect *first) {
    const bool is_failure = first->kind == PROBLEM_FAILURE;
    const short_text sort =
        text_short("%d %s %s %s", first->backend, kind_name(first),
                   first->change ? first->change : "", json_text(first->drawn.params, "dtype"));
    const json_int_t alike = json_integer_value(json_object_get(self->seen, sort.text));
    if (alike >= MAX_ALIKE)
        return;
    suspect again = suspect_copy(first);
    const bool confirmed = has_time(self, 1) &&
                           worker_start(&self->all->workers[first->backend],
                                        self->search->with.timeout_s, &(fault){0}) == START_OK &&
                           reproduces(self, &again, EFFORT_CONFIRM);
    if (confirmed) {
        suspect small = shrink(self, &again);
        const bool shrunk = has_time(self, 1) && reproduces(self, &small, EFFORT_CONFIRM);
        add_finding(self, shrunk ? &small : &again, true);
        suspect_free(&small);
    } else if (is_failure && !interrupted()) {
        add_finding(self, first, false);
    }
    json_object_set_new(self->seen, sort.text, json_integer(alike + (confirmed || is_failure)));
    suspect_free(&again);
}

/* `it` has a case and its row and, unless `change` is null, a neighbour and its row. */
static void judge(hunt *self, suspect it) {
    const result_row *row = &it.row;
    self->judged += row_ok(row) || row_failed(row);
    if (it.change && slowness(row, &it.neighbour_row,
                              cost_of(&it.drawn) / cost_of(&it.neighbour)) >= CLIFF_RATIO) {
        it.kind = PROBLEM_CLIFF;
        follow_up(self, &it);
        return;
    }
    it.change = NULL;
    if (row_failed(row)) {
        it.kind = PROBLEM_FAILURE;
        it.status = row->status;
        follow_up(self, &it);
    } else if (row_ok(row) && distance_of(row) > 0 && !row->degenerate) {
        it.kind = PROBLEM_OUTLIER;
        if (unusualness(self, it.backend, row) >= OUTLIER_RATIO)
            follow_up(self, &it);
        series_add(&self->distances[it.backend], distance_of(row));
    }
}

/* Runs the first case, and the second too unless `change` is null, on every backend. */
static void examine(hunt *self, const mutant pair[2], const char *change) {
    const participants everyone = participants_of(self->all);
    row_list rows[2] = {measure(self, &pair[0], &everyone, EFFORT_SCREEN)};
    if (change)
        rows[1] = measure(self, &pair[1], &everyone, EFFORT_SCREEN);
    for (int backend = 0; backend < everyone.count; backend++) {
        for (int k = 0; k < 2; k++) {
            if (rows[k].count == 0)
                continue;
            /* This suspect only borrows its cases and rows. */
            suspect it = {.backend = backend, .drawn = pair[k], .row = rows[k].rows[backend]};
            if (rows[!k].count > 0) {
                it.change = change;
                it.neighbour = pair[!k];
                it.neighbour_row = rows[!k].rows[backend];
            }
            judge(self, it);
        }
    }
    row_list_free(&rows[0]);
    row_list_free(&rows[1]);
}

static bool draw_wanted(hunt *self, mutant *drawn) {
    for (int attempt = 0; attempt < MAX_DRAWS && has_time(self, DRAWING_SHARE); attempt++)
        if (supply_draw(&self->supply, drawn, &self->dice))
            return true;
    return false;
}

json_t *cliffs_search(const cliff_search *search, worker_set *all, fault *why) {
    hunt self = {.search = search,
                 .all = all,
                 .supply = {search->op, search->templates, search->dtypes},
                 .dice = {.seed = (uint64_t)search->with.seed},
                 .end_ns = (double)clock_ns() + search->budget_s * 1e9,
                 .findings = json_array(),
                 .seen = json_object()};
    int cases = 0;
    for (mutant pair[2]; draw_wanted(&self, &pair[0]);) {
        const size_t known = json_array_size(self.findings);
        pair[1] = mutant_copy(&pair[0]);
        const char *change = mutant_nudge(&pair[1], &self.dice);
        if (change && !supply_wants(&self.supply, &pair[1]))
            change = NULL;
        examine(&self, pair, change);
        cases += change ? 2 : 1;
        if (!search->quiet && json_array_size(self.findings) > known)
            notify("%zu found in %d cases; %.0f s left", json_array_size(self.findings), cases,
                   fmax(self.end_ns - (double)clock_ns(), 0) / 1e9);
        mutant_free(&pair[0]);
        mutant_free(&pair[1]);
    }
    for (int backend = 0; backend < all->count; backend++)
        free(self.distances[backend].values);
    json_decref(self.seen);
    if (cases == 0)
        supply_explain(&self.supply, !has_time(&self, DRAWING_SHARE), why);
    supply_free(&self.supply);
    return json_pack("{si si so}", "cases", cases, "judged", self.judged, "findings",
                     self.findings);
}
