/* Turns the selected cases into the schedule of a run. */
#include "base/clock.h"
#include "cli/commands.h"
#include "measure/budget.h"
#include "measure/schedule.h"
#include "process/interrupt.h"
#include "process/machine.h"

/* The plan must not depend on which frameworks a machine has, so a run of all of them is taken to
 * have a typical number. A comparison loads each case on three sides in each of its passes. */
static workload workload_of(const options *given, const case_list *cases) {
    enum { TYPICAL_BACKENDS = 4, COMPARED_SIDES = 3, COMPARISON_LOADS = 12 };
    const size_t named = json_array_size(chosen_backends(given));
    const double backends = named ? (double)named : TYPICAL_BACKENDS;
    const double shards = given->part.count ? (double)given->part.count : 1;
    double model_s = 0;
    for (size_t k = 0; k < json_array_size(cases->traces); k++)
        model_s += json_number(json_array_get(cases->traces, k), "total_ns") / 1e9;
    return given->which == FOR_RUN ? (workload){backends, backends, shards, model_s}
                                   : (workload){COMPARISON_LOADS, COMPARED_SIDES, shards, model_s};
}

static void warn_of_fewer_threads(const case_list *cases, int most_threads) {
    size_t index;
    const json_t *model;
    json_array_foreach (cases->traces, index, model)
        if (json_number(model, "threads") > most_threads)
            notify("%s was recorded on %.0f threads, but is replayed on the %d that there are here",
                   json_text(model, "file"), json_number(model, "threads"), most_threads);
}

/* All the shards are planned together, so that they leave out the same cases. */
static json_t *plan_all_shards(run_plan *plan, const case_list *cases, const options *given,
                               fault *why) {
    const int most_threads = given->with.on_gpu ? 1 : machine_default_threads();
    if (!given->quiet && !given->with.on_gpu && json_array_size(given->threads) == 0)
        warn_of_fewer_threads(cases, most_threads);
    json_t *turns = schedule_build(cases, given->threads, most_threads, why);
    if (turns)
        plan->left_out = budget_apply(turns, &given->with, workload_of(given, cases));
    for (size_t k = 0; k < json_array_size(turns); k++)
        plan->by_share |= json_number(json_array_get(turns, k), "time_share") < 1;
    return turns;
}

bool plan_run(run_plan *plan, const options *given, fault *why) {
    case_list cases;
    json_t *all = NULL;
    *plan = (run_plan){.threads = given->threads,
                       .command = given->command,
                       .started_ns = clock_ns(),
                       .part = given->part,
                       .with = given->with,
                       .quiet = given->quiet};
    if (select_cases(&cases, given, why)) {
        plan->cases_hash = run_hash_cases(&cases);
        plan->traces = json_incref(cases.traces);
        all = plan_all_shards(plan, &cases, given, why);
    }
    plan->turns = all && shard_apply(given->part, &cases, why) ? json_array() : NULL;
    for (size_t k = 0; plan->turns && k < json_array_size(all); k++)
        if (json_object_get(cases.by_id, json_text(json_array_get(all, k), "listed")))
            json_array_append(plan->turns, json_array_get(all, k));
    json_decref(all);
    case_list_free(&cases);
    interrupt_watch();
    return plan->turns;
}

void plan_free(run_plan *plan) {
    json_decref(plan->turns);
    json_decref(plan->traces);
    json_decref(plan->left_out);
}
