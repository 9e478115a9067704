#include "measure/rounds.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/stats.h"
#include "measure/guards.h"
#include "model/values.h"
#include "results/times.h"

enum { USUAL_ROUNDS = 40, MAX_ROUNDS = 200, ROUNDS_FOR_RUNS = 20, MAX_COLD_GPU_CALLS = 16 };
static const double BLOCK_NS = 5e6;
/* Another worker has just had the caches, and this one's threads have just woken. */
static const double WARM_NS = 1e6, LONGEST_WARMED_CALL_NS = 50e6;
/* The limit is steady, and so needs less time than a backend. */
static const double LIMIT_SHARE = 0.4;
/* Blocks between the first and the last are checked while that costs this share of the time. */
static const double CHECKING_SHARE = 0.15;
static const double UNSETTLED_RATIO = 1.15;
/* A long pass ends early once stalls have stretched a side's time this much. */
static const double MOST_STRETCH = 1.5;
/* Rare stalls bring further sets of rounds, until they have shown what they cost. */
enum { STALLS_TO_MEASURE = 6, MOST_SETS = 4 };

typedef struct contest {
    cell *cells;
    int count;
    case_inputs *inputs;
    const settings *with;
} contest;

static int64_t calls_in(const cell *self, double span_ns) {
    return (int64_t)fmax(1, round(span_ns / fmax(self->call_ns, 1)));
}

/* Doubling, because the first call may have compiled something and says little about the next. */
static void warm_up(cell *self, const settings *with) {
    if (with->warmup > 0)
        cell_time(self, 0, with->warmup, false);
    const double enough_ns = fmin(with->time_s * 1e9 / USUAL_ROUNDS, BLOCK_NS);
    for (int64_t calls = 1; with->warmup < 0 && cell_ok(self); calls *= 2) {
        cell_time(self, 0, calls, false);
        if (self->call_ns * (double)calls >= enough_ns)
            break;
    }
}

/* A slow backend makes rounds few, and the others' blocks long enough to fill their time. */
static int64_t count_rounds(const contest *all) {
    const settings *with = all->with;
    int64_t rounds = with->rounds ? with->rounds : ROUNDS_FOR_RUNS;
    if (with->runs)
        return rounds < with->runs ? rounds : with->runs;
    if (with->rounds)
        return rounds;
    double block_ns = fmin(BLOCK_NS, fmax(with->time_s * 1e9 / USUAL_ROUNDS, 1e6));
    for (int k = 0; k < all->count; k++)
        if (cell_ok(&all->cells[k]))
            block_ns = fmax(block_ns, all->cells[k].call_ns);
    return (int64_t)fmin(fmax(with->time_s * 1e9 / block_ns, STATS_MIN_FOR_INTERVAL), MAX_ROUNDS);
}

static void run_block(const contest *all, cell *self, int64_t round, int64_t rounds) {
    const int64_t runs = all->with->runs;
    const bool is_limit = self == &all->cells[all->count - 1];
    const double block_ns = all->with->time_s * 1e9 / (double)rounds * (is_limit ? LIMIT_SHARE : 1);
    int64_t calls = runs ? runs / rounds + (round < runs % rounds) : calls_in(self, block_ns);
    /* Each cold lap costs a sweep of the caches. */
    const int64_t most = self->copies > 1                       ? self->copies - 1
                         : all->with->cold && all->with->on_gpu ? MAX_COLD_GPU_CALLS
                                                                : calls;
    calls = self->replays ? 1 : runs || calls < most ? calls : most;
    const bool warms = all->with->warmup != 0 && self->call_ns < LONGEST_WARMED_CALL_NS &&
                       !self->replays && self->copies == 1 && !all->with->enduring;
    const double warm_ns = fmin(WARM_NS, all->with->comparing ? block_ns / 4 : block_ns);
    /* With equal rounds, a stall on every nth call could fall on an untimed one each time. */
    const int64_t shift = !all->with->comparing && uniform_at(0, self->samples.count) < 1.0 / 3;
    cell_time(self, warms ? calls_in(self, warm_ns) + shift : 0, calls, true);
}

/* Workers are paused outside their blocks, so the checks can wait until the round is over. */
static void run_round(const contest *all, int64_t round, int64_t rounds, bool last) {
    const int backends = all->count - 1;
    bool *checked = zeroed((size_t)backends, sizeof *checked);
    /* A comparison's first pass has looked for replays, so later ones check only their last round.
     */
    const bool plain = all->with->comparing && all->with->trusting;
    bool changes = !all->inputs->of->op->dear_inputs && !plain;
    for (int k = 0; k < backends; k++) {
        const cell *self = &all->cells[k];
        checked[k] = last || (!plain && self->checking_ns < CHECKING_SHARE * self->spent_ns);
        changes |= cell_ok(self) && (checked[k] || self->replays);
    }
    if (changes)
        case_inputs_change(all->inputs);
    for (int k = 0; changes && k < backends; k++) {
        cell *self = &all->cells[k];
        cell_update_inputs(self, all->inputs);
        if (checked[k])
            cell_poison(self);
    }
    /* Every other turn runs backwards, so that no cell always follows the same one. */
    const bool backwards = round / all->count % 2;
    for (int step = 0; step < all->count; step++) {
        const int64_t place = round + (backwards ? all->count - step : step);
        run_block(all, &all->cells[place % all->count], round, rounds);
    }
    for (int k = 0; k < backends; k++)
        if (checked[k])
            cell_check(&all->cells[k]);
    free(checked);
}

/* Whether nearly all of the first quarter of the samples is clearly slower than the last. */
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

static bool is_overdue(const contest *all) {
    for (int k = 0; all->with->enduring && k < all->count; k++)
        if (all->cells[k].spent_ns > MOST_STRETCH * all->with->time_s * 1e9)
            return true;
    return false;
}

static void add_rounds(const contest *all, int64_t rounds) {
    bool last = false;
    for (int64_t round = 0; !last; round++) {
        last = round >= rounds - 1 || (round >= 2 && is_overdue(all));
        run_round(all, round, rounds, last);
    }
}

static bool has_rare_stalls(const contest *all) {
    for (const cell *self = all->cells; self < all->cells + all->count - 1; self++) {
        const stalls found =
            stalls_in(self->samples.values, self->samples.count, (double)self->calls, false);
        if (cell_ok(self) && found.factor.value >= LARGE_STALLS && found.rounds < STALLS_TO_MEASURE)
            return true;
    }
    return false;
}

/* Returns whether every backend had settled. */
static bool run_rounds(const contest *all, int64_t rounds) {
    for (int k = 0; k < all->count; k++) {
        cell *self = &all->cells[k];
        self->samples.count = self->laps.count = self->faults.count = 0;
        self->calls = self->longest_lap = 0;
        self->spent_ns = 0;
    }
    add_rounds(all, rounds);
    bool settled = true;
    for (int k = 0; k < all->count - 1; k++) {
        cell *self = &all->cells[k];
        self->unsettled = cell_ok(self) && has_sped_up(self->samples.values, self->samples.count);
        settled &= !self->unsettled;
    }
    return settled;
}

/* A check after a block shows only that some call of it did the work. So two single calls follow:
 * one finds a backend that skips calls, the other one that works only when it sees poison. */
static void audit(const contest *all, bool poison) {
    case_inputs_change(all->inputs);
    for (cell *self = all->cells; self < all->cells + all->count - 1; self++) {
        cell_update_inputs(self, all->inputs);
        if (self->repeats || (poison && self->fresh && !self->allocates))
            cell_audit(self, poison);
    }
}

/* A plug-in might skip one call in many, so it gets as many checked calls in a row as time allows.
 */
static void audit_plugins(const contest *all) {
    enum { MOST_CALLS = 100 };
    for (cell *self = all->cells; self < all->cells + all->count - 1; self++) {
        const double end_ns = (double)clock_ns() + all->with->time_s * 1e9 * CHECKING_SHARE;
        const bool wanted = self->repeats && backend_is_plugin(&self->who->spec);
        for (int call = 0;
             wanted && cell_ok(self) && call < MOST_CALLS && (double)clock_ns() < end_ns; call++)
            cell_audit(self, true);
    }
}

void rounds_measure(cell *cells, int count, case_inputs *inputs, const settings *with) {
    const contest all = {cells, count, inputs, with};
    const int guarded = with->trusting ? 0 : count - 1;
    for (int k = 0; k < guarded; k++)
        guard_clock(&cells[k]);
    guard_replays(cells, guarded, inputs);
    for (int k = 0; k < count; k++)
        warm_up(&cells[k], with);
    int64_t rounds = count_rounds(&all);
    if (!run_rounds(&all, rounds) && !with->runs && !with->comparing)
        run_rounds(&all, rounds = count_rounds(&all));
    for (int set = 1; set < MOST_SETS && !with->runs && !with->rounds && has_rare_stalls(&all);
         set++)
        add_rounds(&all, rounds);
    audit_plugins(&all);
    if (with->trusting)
        return;
    audit(&all, true);
    audit(&all, false);
    for (cell *self = cells; self < cells + guarded; self++) {
        guard_clock(self);
        if (cell_ok(self) && backend_is_plugin(&self->who->spec) && !with->on_gpu)
            cell_audit_on_return(self);
    }
}
