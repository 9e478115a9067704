/* Turns the selected cases into the schedule of a run. */
#include "cli/commands.h"
#include "measure/schedule.h"
#include "process/interrupt.h"
#include "process/machine.h"

bool plan_run(run_plan *plan, const options *given, fault *why) {
    case_list cases;
    json_t *all = NULL;
    *plan = (run_plan){.threads = given->threads,
                       .command = given->command,
                       .part = given->part,
                       .with = given->with,
                       .quiet = given->quiet};
    if (select_cases(&cases, given, why)) {
        plan->cases_hash = run_hash_cases(&cases);
        plan->traces = json_incref(cases.traces);
        all = schedule_build(&cases, given->threads,
                             given->with.on_gpu ? 1 : machine_default_threads(), why);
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
}
