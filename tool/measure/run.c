#include "measure/run.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "base/waiting.h"
#include "measure/case_run.h"
#include "measure/progress.h"
#include "model/values.h"
#include "process/interrupt.h"
#include "process/machine.h"

uint64_t run_hash_cases(const case_list *cases) {
    uint64_t sum = 0;
    for (void *at = json_object_iter(cases->by_id); at;
         at = json_object_iter_next(cases->by_id, at))
        sum += hash_text(0, json_object_iter_key(at));
    return sum;
}

settings turn_settings(const run_plan *plan, const json_t *turn) {
    settings with = plan->with;
    with.time_s *= json_number(turn, "time_share");
    with.brief = json_object_get(json_object_get(turn, "entry"), "count");
    with.gap_bytes = (int64_t)json_number(turn, "gap_bytes");
    return with;
}

bool run_is_overdue(const run_plan *plan) {
    const double budget_s = plan->with.budget_s;
    return budget_s > 0 && (double)(clock_ns() - plan->started_ns) > budget_s * 1e9;
}

/* Only the settings that apply are added, so that a plain run keeps its plan's name. */
static void add_plan_settings(const run_plan *plan, json_t *how) {
    const settings *with = &plan->with;
    if (with->budget_s > 0)
        json_object_set_new(how, "budget_s", json_real(with->budget_s));
    if (with->on_gpu)
        json_object_set_new(how, "tf32", json_boolean(with->tf32));
    if (with->all_cases)
        json_object_set_new(how, "all_cases", json_true());
    if (plan->by_share)
        json_object_set_new(how, "by_share", json_true());
}

/* A name that all the shards of one job share. */
static short_text name_plan(const run_plan *plan, const worker_set *all, const json_t *how) {
    json_t *labels = json_array();
    for (int k = 0; k < all->count; k++)
        json_array_append_new(labels, json_string_nocheck(all->workers[k].spec.label));
    /* The names in stored results include this label too. */
    json_array_append_new(labels, json_string_nocheck(all->limits.memory.spec.label));
    const short_text name = results_plan_name(plan->cases_hash, plan->with.seed, how, labels);
    json_decref(labels);
    return name;
}

json_t *run_header(const run_plan *plan, const worker_set *all) {
    char started[32];
    const time_t now = time(NULL);
    strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", gmtime(&now));
    const settings *with = &plan->with;
    json_t *how =
        json_pack("{sO sf sI sI sI ss sb sf sI}", "threads", plan->threads, "time_s", with->time_s,
                  "warmup", (json_int_t)with->warmup, "runs", (json_int_t)with->runs, "rounds",
                  (json_int_t)with->rounds, "device", settings_device(with), "cold", with->cold,
                  "timeout_s", with->timeout_s, "max_memory", (json_int_t)with->max_memory);
    add_plan_settings(plan, how);
    json_t *line = json_pack(
        "{ss si ss ss sO sI so so sO so ss sI sO*}", "type", "run", "format", RESULTS_FORMAT,
        "version", om_version(), "started", started, "command", plan->command, "seed",
        (json_int_t)with->seed, "machine", machine_describe(), "backends", worker_set_describe(all),
        "missing", all->missing, "settings", how, "plan", name_plan(plan, all, how).text, "cases",
        (json_int_t)json_array_size(plan->turns), "gpu", worker_set_gpu(all));
    if (plan->part.count)
        json_object_set_new(line, "shard",
                            json_pack("{sI sI}", "index", (json_int_t)plan->part.index, "count",
                                      (json_int_t)plan->part.count));
    if (json_array_size(plan->traces))
        json_object_set(line, "traces", plan->traces);
    if (plan->left_out)
        json_object_set(line, "left_out", plan->left_out);
    for (int k = 0; op_at(k); k++)
        if (op_at(k)->origin)
            json_object_set(json_member_or_new(line, "operator_files", json_object), op_at(k)->name,
                            op_at(k)->origin);
    return line;
}

static bool is_finished(const json_t *finished, const json_t *turn) {
    char *key = results_turn_key(turn);
    const bool found = json_object_get(finished, key);
    free(key);
    return found;
}

static bool take_turn(const run_plan *plan, worker_set *all, const json_t *turn,
                      results_writer *results, fault *why) {
    const int threads = (int)json_number(turn, "threads");
    if (threads != worker_set_threads(all) && !worker_set_start(all, threads, &plan->with, why))
        return interrupted();
    waiting before[MAX_BACKENDS] = {{0}};
    for (int k = 0; k < all->count; k++)
        before[k] = waiting_of(all->workers[k].worker.pid);
    const participants everyone = participants_of(all);
    const settings with = turn_settings(plan, turn);
    row_list rows = case_run_turn(turn, &everyone, &with, why);
    for (size_t k = 0; k < rows.count; k++) {
        result_row *row = &rows.rows[k];
        const double share = waiting_share(before[k], waiting_of(all->workers[k].worker.pid),
                                           row->mean_ns * row->calls);
        if (row_ok(row) && share >= 0.005)
            row->waited = round(1000 * share) / 1000;
    }
    const bool ok = interrupted() || (rows.count > 0 && results_append_rows(results, &rows, why));
    row_list_free(&rows);
    return ok;
}

bool run_all(run_plan *plan, worker_set *all, const json_t *finished, results_writer *results,
             fault *why) {
    progress so_far = {.silent = plan->quiet};
    size_t index;
    const json_t *turn;
    json_array_foreach (plan->turns, index, turn) {
        so_far.cases += !is_finished(finished, turn);
        so_far.expected_s += is_finished(finished, turn) ? 0 : json_number(turn, "seconds");
    }
    bool ok = true;
    json_array_foreach (plan->turns, index, turn) {
        if (!ok || plan->is_cut_short || interrupted() || is_finished(finished, turn))
            continue;
        progress_show(&so_far, json_text(turn, "case"));
        ok = take_turn(plan, all, turn, results, why);
        so_far.cases_done++;
        so_far.expected_done_s += json_number(turn, "seconds");
        plan->is_cut_short = run_is_overdue(plan) && so_far.cases_done < so_far.cases;
    }
    progress_clear(&so_far);
    if (ok && plan->is_cut_short && !interrupted())
        notify("--budget has run out with %s to go; with -o, --resume continues the run",
               text_of_count((double)(so_far.cases - so_far.cases_done), "case").text);
    return ok;
}
