#include "measure/run.h"

#include <time.h>

#include "measure/interrupt.h"
#include "measure/machine.h"
#include "measure/progress.h"
#include "measure/trial.h"

typedef struct run {
    const run_plan *plan;
    field *all;
    results_writer *results;
    progress progress;
    fault *why;
} run;

static bool asks_for(const json_t *entry, int threads, int cores) {
    const json_t *counts = json_object_get(entry, "threads");
    for (size_t k = 0; k < json_array_size(counts); k++) {
        const json_int_t count = json_integer_value(json_array_get(counts, k));
        if (threads == (count < cores ? count : cores))
            return true;
    }
    return !counts && threads == 1;
}

void run_add_default_threads(const case_list *cases, json_t *threads) {
    const int cores = machine_cores();
    const char *id;
    const json_t *entry;
    for (int count = 1; count <= cores; count++) {
        json_object_foreach (cases->by_id, id, entry) {
            if (asks_for(entry, count, cores)) {
                json_array_append_new(threads, json_integer(count));
                break;
            }
        }
    }
}

typedef bool case_visitor(run *self, bench_case *c, const json_t *entry);

/* Each listed case, and after it its backward pass, unless that is listed itself. */
static bool visit_cases(run *self, int threads, case_visitor *visit) {
    const int cores = machine_cores();
    const char *id;
    const json_t *entry;
    json_t *listed = self->plan->cases->by_id;
    bool ok = true;
    json_object_foreach (listed, id, entry) {
        if (self->plan->suites_choose_threads && !asks_for(entry, threads, cores))
            continue;
        bench_case c, backward = {0};
        ok = case_parse(&c, id, self->why) && visit(self, &c, entry);
        if (ok && c.op->backward)
            ok = case_vary(&backward, &c, op_find(c.op->backward, self->why), "", self->why) &&
                 (json_object_get(listed, backward.id) || visit(self, &backward, entry));
        case_free(&c);
        case_free(&backward);
        if (!ok || interrupted())
            break;
    }
    return ok;
}

static bool count_case(run *self, bench_case *c, const json_t *entry) {
    (void)entry;
    self->progress.cases++;
    self->progress.bytes += (double)c->bytes;
    return true;
}

static bool measure_case(run *self, bench_case *c, const json_t *entry) {
    if (interrupted())
        return true;
    progress_show(&self->progress, c->id);
    json_t *rows = trial_run(c, self->all->contenders, self->all->count, &self->plan->with);
    for (size_t k = 0; k < json_array_size(rows); k++)
        json_object_update_missing(json_array_get(rows, k), (json_t *)entry);
    const bool ok = interrupted() || results_append(self->results, rows, self->why);
    json_decref(rows);
    self->progress.cases_done++;
    self->progress.bytes_done += (double)c->bytes;
    return ok;
}

static json_t *header(const run_plan *plan, const field *all) {
    char started[32];
    const time_t now = time(NULL);
    strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", gmtime(&now));
    const settings *with = &plan->with;
    return json_pack("[{ss si ss ss sO sI so so sO s{sO sf sI sI sI}}]", "type", "run", "format",
                     RESULTS_FORMAT, "version", om_version(), "started", started, "command",
                     plan->command, "seed", (json_int_t)with->seed, "machine", machine_describe(),
                     "backends", field_describe(all), "missing", all->missing, "settings",
                     "threads", plan->threads, "time_s", with->time_s, "warmup",
                     (json_int_t)with->warmup, "runs", (json_int_t)with->runs, "rounds",
                     (json_int_t)with->rounds);
}

bool run_all(const run_plan *plan, field *all, results_writer *results, fault *why) {
    /* Warming, checking and the limit add about half to the time that is asked for. */
    const double case_s = plan->with.runs ? 0.1 : 1.5 * plan->with.time_s * (all->count - 1);
    run self = {plan, all, results, {.case_s = case_s, .silent = plan->quiet}, why};
    json_t *first_line = header(plan, all);
    bool ok = results_append(results, first_line, why);
    json_decref(first_line);
    for (size_t k = 0; ok && k < json_array_size(plan->threads); k++)
        ok = visit_cases(&self, (int)json_integer_value(json_array_get(plan->threads, k)),
                         count_case);
    for (size_t k = 0; ok && k < json_array_size(plan->threads) && !interrupted(); k++) {
        const int threads = (int)json_integer_value(json_array_get(plan->threads, k));
        ok = (k == 0 || field_start(all, threads, &plan->with, why) || interrupted()) &&
             visit_cases(&self, threads, measure_case);
    }
    progress_clear(&self.progress);
    return ok;
}
