#include "measure/rounds.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/stats.h"
#include "measure/guards.h"
#include "model/values.h"
#include "results/times.h"

enum { USUAL_ROUNDS = 40, MAX_ROUNDS = 200, ROUNDS_FOR_RUNS = 20, MAX_COLD_GPU_CALLS = 16 };
static const double SAMPLE_NS = 5e6;
/* Untimed calls precede a sample, because another worker has just had the caches and this one's
 * threads have just woken. Neither matters to a long call. */
static const double WARM_NS = 1e6, LONGEST_WARMED_CALL_NS = 50e6;
/* The limit is steady, so it gets only this share of a backend's time. */
static const double LIMIT_SHARE = 0.4;
/* Rounds before the last are checked as long as checking costs less than this share of the time. */
static const double CHECKING_SHARE = 0.15;
/* A backend has not settled if its early samples take this many times as long as its late ones. */
static const double UNSETTLED_RATIO = 1.15;
/* A long pass of a comparison ends early once a backend has used this multiple of its time. */
static const double MOST_STRETCH = 1.5;
/* If stalls are large but rare, more sets of rounds are run until this many have been seen. */
enum { STALLS_TO_MEASURE = 6, MOST_SETS = 4, MOST_BRIEF_SETS = 2 };

/* A cell that takes a sample in every round. */
typedef struct entrant {
    cell *timed;
    bool is_limit;
} entrant;

typedef struct lineup {
    cell *backends; /* these are checked too */
    int backend_count;
    entrant entrants[MAX_BACKENDS + MAX_ROOFS];
    int entrant_count;
    case_inputs *inputs;
    const settings *with;
} lineup;

static int64_t calls_in(const cell *self, double span_ns) {
    return (int64_t)fmax(1, round(span_ns / fmax(self->times.call_ns, 1)));
}

/* The number of calls doubles, because the first call may have compiled something and says little
 * about the time of the next. */
/* glibc's aligned allocation takes new pages for about a dozen calls before it reuses a block, and
 * their faults can cost many times the call. A comparison needs only each side's fastest calls. */
static void let_heap_settle(cell *self) {
    enum { CALLS = 4, MOST_BATCHES = 5, LONGEST_CALL_NS = 8000000 };
    const settings *with = self->with;
    if (!self->link.fresh || with->warmup >= 0 || with->comparing || with->on_gpu)
        return;
    for (int batch = 0; batch < MOST_BATCHES && self->times.call_ns < LONGEST_CALL_NS; batch++) {
        cell_call(self, CALLS);
        if (!self->times.has_faulted || !cell_ok(self))
            return;
    }
}

static void warm_up(cell *self) {
    const settings *with = self->with;
    if (with->warmup > 0)
        cell_call(self, with->warmup);
    const double enough_ns = fmin(with->time_s * 1e9 / USUAL_ROUNDS, SAMPLE_NS);
    for (int64_t calls = 1; with->warmup < 0 && cell_ok(self); calls *= 2) {
        cell_call(self, calls);
        if (self->times.call_ns * (double)calls >= enough_ns)
            break;
    }
    let_heap_settle(self);
}

/* With a slow backend there are few rounds, and the others take longer samples to use their time.
 */
static int64_t count_rounds(const lineup *all) {
    const settings *with = all->with;
    int64_t rounds = with->rounds ? with->rounds : ROUNDS_FOR_RUNS;
    if (with->runs)
        return rounds < with->runs ? rounds : with->runs;
    if (with->rounds)
        return rounds;
    double sample_ns = fmin(SAMPLE_NS, fmax(with->time_s * 1e9 / USUAL_ROUNDS, 1e6));
    for (int k = 0; k < all->entrant_count; k++) {
        const cell *self = all->entrants[k].timed;
        /* A sweep of the caches takes about as long as a usual sample. */
        const bool is_dear = with->brief && copies_are_swept(&self->link.copies);
        if (cell_ok(self))
            sample_ns = fmax(fmax(sample_ns, self->times.call_ns), is_dear ? SAMPLE_NS : 0);
    }
    return (int64_t)fmin(fmax(with->time_s * 1e9 / sample_ns, STATS_MIN_FOR_INTERVAL), MAX_ROUNDS);
}

static int64_t timed_calls(const cell *self, double sample_ns, int64_t round, int64_t rounds) {
    const settings *with = self->with;
    if (self->times.replays)
        return 1;
    if (with->runs)
        return with->runs / rounds + (round < with->runs % rounds);
    /* With cold caches every batch costs a sweep of them, so a sample has few calls. */
    const int64_t calls = calls_in(self, sample_ns);
    const copy_plan *copies = &self->link.copies;
    const int64_t most = copies_are_swept(copies)          ? copies->count - 1
                         : copies->is_cold && with->on_gpu ? MAX_COLD_GPU_CALLS
                                                           : calls;
    return calls < most ? calls : most;
}

static int64_t warming_calls(const cell *self, double sample_ns) {
    const settings *with = self->with;
    if (self->times.call_ns >= LONGEST_WARMED_CALL_NS)
        return 0;
    if (copies_are_swept(&self->link.copies)) /* on the spare copy, in each batch */
        return 1;
    if (with->warmup == 0 || self->times.replays || with->enduring)
        return 0;
    if (with->comparing)
        return calls_in(self, fmin(WARM_NS, sample_ns / 4));
    /* If all rounds had the same number of calls, a stall on every nth call could always fall on an
     * untimed one. So a third of the rounds have one more. */
    return calls_in(self, fmin(WARM_NS, sample_ns)) +
           (uniform_at(0, self->times.samples.count) < 1.0 / 3);
}

static void take_sample(entrant who, int64_t round, int64_t rounds) {
    cell *self = who.timed;
    const double even_ns = self->with->time_s * 1e9 / (double)rounds;
    const double sample_ns = who.is_limit ? fmin(LIMIT_SHARE * even_ns, SAMPLE_NS) : even_ns;
    cell_take_sample(self, warming_calls(self, sample_ns),
                     timed_calls(self, sample_ns, round, rounds));
}

/* The order rotates, and reverses after each full rotation, so that no cell always follows the same
 * one. With three cells: ABC BCA CAB ACB BAC CBA. */
static entrant entrant_at(const lineup *all, int64_t round, int step) {
    const int count = all->entrant_count;
    const bool backwards = round / count % 2;
    return all->entrants[(round + (backwards ? count - step : step)) % count];
}

/* A worker is paused except while it is timed, so its outputs can be checked after the round. */
static void run_round(const lineup *all, int64_t round, int64_t rounds, bool last) {
    /* The first pass of a comparison has looked for replayed answers, so its later passes change
     * the inputs and check the outputs only in their last round. */
    const bool only_last = all->with->comparing && all->with->trusting;
    const bench_case *c = all->inputs->of;
    bool checked[MAX_BACKENDS] = {false};
    bool changes = !c->op->dear_inputs && !only_last;
    for (int k = 0; k < all->backend_count; k++) {
        const cell *self = &all->backends[k];
        checked[k] =
            last || (!only_last && self->checked.spent_ns < CHECKING_SHARE * self->times.spent_ns);
        changes |= cell_ok(self) && ((checked[k] && !c->own_values) || self->times.replays);
    }
    if (changes)
        case_inputs_change(all->inputs);
    else
        changes = case_inputs_restore(all->inputs);
    for (int k = 0; k < all->backend_count; k++) {
        if (changes)
            cell_update_inputs(&all->backends[k], all->inputs);
        if (checked[k])
            cell_poison(&all->backends[k]);
    }
    for (int step = 0; step < all->entrant_count; step++)
        take_sample(entrant_at(all, round, step), round, rounds);
    for (int k = 0; k < all->backend_count; k++)
        if (checked[k])
            cell_check(&all->backends[k]);
}

/* Whether the first quarter of the samples is clearly slower than the last quarter. */
static bool has_sped_up(const double *samples, size_t count) {
    const size_t quarter = count / 4;
    if (quarter < 3)
        return false;
    double *early = stats_sorted(samples, quarter);
    double *late = stats_sorted(samples + count - quarter, quarter);
    const bool faster =
        stats_quantile(early, quarter, 0.25) > stats_quantile(late, quarter, 0.75) &&
        stats_quantile(early, quarter, 0.5) > UNSETTLED_RATIO * stats_quantile(late, quarter, 0.5);
    free(early);
    free(late);
    return faster;
}

static bool is_overdue(const lineup *all) {
    for (int k = 0; all->with->enduring && k < all->backend_count; k++)
        if (all->backends[k].times.spent_ns > MOST_STRETCH * all->with->time_s * 1e9)
            return true;
    return false;
}

static void add_rounds(const lineup *all, int64_t rounds) {
    bool last = false;
    for (int64_t round = 0; !last; round++) {
        last = round >= rounds - 1 || (round >= 2 && is_overdue(all));
        run_round(all, round, rounds, last);
    }
}

static bool has_rare_stalls(const lineup *all) {
    for (const cell *self = all->backends; self < all->backends + all->backend_count; self++) {
        const stalls found = stalls_in(self->times.samples.values, self->times.samples.count,
                                       (double)self->times.calls, false);
        if (cell_ok(self) && found.factor.value >= LARGE_STALLS && found.rounds < STALLS_TO_MEASURE)
            return true;
    }
    return false;
}

/* Discards any earlier samples. Returns whether every backend had settled. */
static bool run_rounds(const lineup *all, int64_t rounds) {
    for (int k = 0; k < all->entrant_count; k++)
        cell_forget_samples(all->entrants[k].timed);
    add_rounds(all, rounds);
    bool settled = true;
    for (cell *self = all->backends; self < all->backends + all->backend_count; self++) {
        self->times.unsettled =
            cell_ok(self) && has_sped_up(self->times.samples.values, self->times.samples.count);
        settled &= !self->times.unsettled;
    }
    return settled;
}

/* A check after a sample shows only that one of its calls did the work. So single calls are checked
 * too. With poisoned outputs, that finds a backend that skips calls. Without, it finds one that
 * works only when it sees poison. */
static void check_single_call(const lineup *all, audit_start start) {
    case_inputs_change(all->inputs);
    for (cell *self = all->backends; self < all->backends + all->backend_count; self++) {
        cell_update_inputs(self, all->inputs);
        if (self->times.repeats ||
            (start == AUDIT_ON_POISON && self->link.fresh && !self->link.allocates))
            cell_audit(self, start);
    }
}

/* A plug-in might skip one call in many, so as many calls in a row are checked as time allows. */
static void check_consecutive_calls(const lineup *all) {
    enum { MOST_CALLS = 100 };
    for (cell *self = all->backends; self < all->backends + all->backend_count; self++) {
        const double end_ns = (double)clock_ns() + all->with->time_s * 1e9 * CHECKING_SHARE;
        const bool wanted = self->times.repeats && backend_is_plugin(&self->who->spec);
        for (int call = 0;
             wanted && cell_ok(self) && call < MOST_CALLS && (double)clock_ns() < end_ns; call++)
            cell_audit(self, AUDIT_ON_POISON);
    }
}

void rounds_measure(cell *backends, int count, roofline *limit, case_inputs *inputs,
                    const settings *with) {
    lineup all = {.backends = backends, .backend_count = count, .inputs = inputs, .with = with};
    for (int k = 0; k < count; k++)
        all.entrants[all.entrant_count++] = (entrant){.timed = &backends[k]};
    cell *roofs[MAX_ROOFS];
    for (int k = 0, roof_count = roofline_cells(limit, roofs); k < roof_count; k++)
        all.entrants[all.entrant_count++] = (entrant){.timed = roofs[k], .is_limit = true};

    const int guarded = with->trusting ? 0 : count;
    for (int k = 0; k < guarded; k++)
        guard_clock(&backends[k]);
    guard_replays(backends, guarded, inputs);
    for (int k = 0; k < all.entrant_count; k++)
        warm_up(all.entrants[k].timed);

    int64_t rounds = count_rounds(&all);
    if (!run_rounds(&all, rounds) && !with->runs && !with->comparing)
        run_rounds(&all, rounds = count_rounds(&all));
    const int most_sets = with->brief ? MOST_BRIEF_SETS : MOST_SETS;
    for (int set = 1; set < most_sets && !with->runs && !with->rounds && has_rare_stalls(&all);
         set++)
        add_rounds(&all, rounds);

    check_consecutive_calls(&all);
    if (with->trusting)
        return;
    check_single_call(&all, AUDIT_ON_POISON);
    check_single_call(&all, AUDIT_ON_OLD_ANSWER);
    for (cell *self = backends; self < backends + count; self++) {
        guard_clock(self);
        if (cell_ok(self) && backend_is_plugin(&self->who->spec) && !with->on_gpu)
            cell_audit_on_return(self);
    }
}
