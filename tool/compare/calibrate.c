#include "compare/calibrate.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "compare/live.h"
#include "measure/case_run.h"
#include "process/fork_server.h"
#include "process/interrupt.h"
#include "process/machine.h"

typedef struct tally {
    int runs, failed_runs; /* a run fails if some case is called slower */
    int cases, verdicts[OUTCOME_COUNT];
    int covered; /* intervals that held the true ratio */
} tally;

typedef struct tallies {
    tally live, plain;
} tallies;

static pid_t start_neighbour(void) {
    const size_t half = 2 * (size_t)machine_last_cache_bytes();
    const pid_t parent = getpid(), pid = fork();
    if (pid != 0)
        return pid;
    char *volatile memory = zeroed(2, half);
    for (int turn = 0; getppid() == parent; turn ^= 1)
        memcpy(memory + turn * half, memory + !turn * half, half);
    _exit(0);
}

static bool count_live(const run_plan *plan, worker_set *sides, double threshold, tally *into,
                       fault *why) {
    const double truth = 1 + sides->workers[SIDE_NEW].spec.slowdown;
    json_t *comparison = compare_live(plan, sides, threshold, NULL, why);
    bool ok = comparison;
    size_t index;
    const json_t *entry;
    json_array_foreach (json_object_get(comparison, "cases"), index, entry) {
        if (!json_object_get(entry, "ratio"))
            ok = REFUSE(why, "%s: %s", json_text(entry, "case"), json_text(entry, "reason"));
        into->cases++;
        into->covered +=
            json_number(entry, "ratio_low") <= truth && truth <= json_number(entry, "ratio_high");
    }
    for (outcome each = 0; each < OUTCOME_COUNT; each++)
        into->verdicts[each] += comparison_count(comparison, outcome_name(each));
    into->runs++;
    into->failed_runs += comparison_has_slowdown(comparison);
    json_decref(comparison);
    return ok;
}

/* The mean of one long sample, as a simple script would measure it. */
static double time_alone(const run_plan *plan, worker_set *sides, int side, const json_t *turn,
                         fault *why) {
    settings with = plan->with;
    with.comparing = with.trusting = true;
    with.rounds = 1;
    const participants alone = {.backends = {&sides->workers[side]}, .count = 1};
    row_list rows = case_run_turn(turn, &alone, &with, why);
    const double mean = rows.count ? rows.rows[0].mean_ns : NAN;
    row_list_free(&rows);
    return mean;
}

static bool count_plain(const run_plan *plan, worker_set *sides, double threshold, tally *into,
                        fault *why) {
    const int slower_before = into->verdicts[SLOWER];
    size_t index;
    const json_t *turn;
    json_array_foreach (plan->turns, index, turn) {
        if (interrupted() ||
            !worker_set_start(sides, (int)json_number(turn, "threads"), &plan->with, why))
            return false;
        const double base_ns = time_alone(plan, sides, SIDE_BASE, turn, why);
        const double ratio = time_alone(plan, sides, SIDE_NEW, turn, why) / base_ns;
        into->verdicts[outcome_of((estimate){ratio, ratio, ratio}, threshold)]++;
        into->cases++;
    }
    into->runs++;
    into->failed_runs += into->verdicts[SLOWER] > slower_before;
    return true;
}

static bool count_runs(const run_plan *plan, const calibration *wanted, int64_t runs,
                       double slowdown, tallies *into, fault *why) {
    run_plan silent = *plan;
    silent.quiet = true;
    bool ok = true;
    for (int64_t run = 0; ok && run < runs && !interrupted(); run++) {
        static worker_set sides;
        if (!plan->quiet)
            notify("%s sides, run %lld of %lld", slowdown > 0 ? "unequal" : "identical",
                   (long long)run + 1, (long long)runs);
        silent.with.seed = plan->with.seed ^ run;
        silent.started_ns = clock_ns();
        fork_servers_end();
        ok = live_sides(&sides, wanted->base, wanted->new, &silent, why);
        sides.workers[SIDE_NEW].spec.slowdown = slowdown;
        ok = ok && count_live(&silent, &sides, wanted->threshold, &into->live, why) &&
             (wanted->compare_only ||
              count_plain(&silent, &sides, wanted->threshold, &into->plain, why));
        worker_set_free(&sides);
    }
    return ok && !interrupted();
}

static void put_counts(FILE *to, const char *what, int live, int live_of, int plain, int plain_of) {
    fprintf(to, "  %-34s %14s %22s\n", what, text_short("%d of %d", live, live_of).text,
            plain < 0 || plain_of == 0 ? "-" : text_short("%d of %d", plain, plain_of).text);
}

static void put_tallies(FILE *to, const char *title, const tallies *counted) {
    const tally *live = &counted->live, *plain = &counted->plain;
    if (live->runs == 0)
        return;
    fprintf(to, "\n%-36s %14s %22s\n", title, "compare", "one after the other");
    put_counts(to, "runs that exit 1", live->failed_runs, live->runs, plain->failed_runs,
               plain->runs);
    for (outcome each = 0; each < OUTCOME_COUNT; each++)
        put_counts(to, text_short("cases called %s", outcome_name(each)).text, live->verdicts[each],
                   live->cases, each == INCONCLUSIVE ? -1 : plain->verdicts[each], plain->cases);
    put_counts(to, "intervals that hold the true ratio", live->covered, live->cases, -1, 0);
}

bool calibrate(const run_plan *plan, const calibration *wanted, FILE *to, fault *why) {
    const pid_t neighbour = wanted->neighbour ? start_neighbour() : 0;
    if (neighbour < 0)
        return REFUSE(why, "cannot start a neighbour");
    tallies identical = {{0}}, slowed = {{0}};
    const bool ok = count_runs(plan, wanted, wanted->identical_runs, 0, &identical, why) &&
                    count_runs(plan, wanted, wanted->slowed_runs, wanted->slowdown, &slowed, why);
    if (neighbour) {
        kill(neighbour, SIGKILL);
        waitpid(neighbour, NULL, 0);
    }
    if (!ok)
        return false;
    fprintf(to, "%zu cases per run, a threshold of %g%%, %g s per side, %s\n",
            json_array_size(plan->turns), 100 * wanted->threshold, plan->with.time_s,
            neighbour ? "beside a busy neighbour" : "with no neighbour added");
    put_tallies(to, "Identical sides", &identical);
    put_tallies(to, text_short("A slowdown of %g%%", 100 * wanted->slowdown).text, &slowed);
    return true;
}
