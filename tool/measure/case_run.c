#include "measure/case_run.h"

#include <stdlib.h>
#include <string.h>

#include "measure/memory.h"
#include "measure/rounds.h"
#include "measure/row.h"
#include "measure/variant_run.h"
#include "process/interrupt.h"

static bool describe_limit(bench_case *c, fault *why) {
    const int64_t bytes = case_int(c, "bytes");
    return (strcmp(c->op->name, "fill") == 0 ||
            case_add_input(c, OM_UINT8, 1, &bytes, NULL, why)) &&
           case_add_output(c, OM_UINT8, 1, &bytes, why);
}

/* A copy that reads half of the case's bytes and writes the other half, or a fill of them all. */
static void make_limit_case(bench_case *limit, const bench_case *c) {
    static const param_def params[] = {{"bytes", PARAM_INT}, {0}};
    static const op_def ops[] = {[LIMIT_COPY] = {"copy", "", params, .describe = describe_limit},
                                 [LIMIT_FILL] = {"fill", "", params, .describe = describe_limit}};
    fault unused;
    case_start(limit, &ops[c->limit]);
    json_object_set_new(limit->params, "bytes",
                        json_integer(c->limit == LIMIT_COPY ? c->bytes / 2 : c->bytes));
    case_finish(limit, &unused);
}

static void enter(cell *self, worker_process *who, const bench_case *c, const settings *with) {
    /* Several times what the slowest framework takes for a byte. */
    const double scaled_s = 30 + 1e-7 * (double)c->bytes;
    *self = (cell){
        .who = who, .with = with, .timeout_s = with->timeout_s > 0 ? with->timeout_s : scaled_s};
    fault why;
    if (!worker_has_op(who, c->op->name))
        cell_fail(self, STATUS_UNSUPPORTED, "it has no %s", c->op->name);
    else if (c->lost)
        cell_fail(self, STATUS_SKIPPED, "%s", c->lost);
    else if (!who->worker.pid && worker_start(who, with->timeout_s, &why) != START_OK)
        cell_fail(self, STATUS_CRASHED, "the worker did not start again: %s", why.text);
}

static bool any_ok(const cell *cells, int count) {
    for (int k = 0; k < count; k++)
        if (cell_ok(&cells[k]))
            return true;
    return false;
}

static void measure(bench_case *c, cell *cells, int count, const settings *with) {
    const int backends = count - 1;
    case_inputs inputs = {.of = c};
    memory_skip_unaffordable(c, cells, backends, with);
    if (any_ok(cells, backends) && !case_inputs_create(&inputs, c, with->seed))
        memory_skip_all(c, cells, backends);

    for (int k = 0; k < backends; k++)
        cell_load(&cells[k], c, inputs.seed);
    bench_case limit;
    make_limit_case(&limit, c);
    settings for_limit = *with;
    for_limit.timeout_s = 0;
    if (any_ok(cells, backends)) {
        enter(&cells[backends], cells[backends].who, &limit, &for_limit);
        if (with->comparing)
            cell_fail(&cells[backends], STATUS_SKIPPED, "not wanted");
        cell_load(&cells[backends], &limit, 0);
        rounds_measure(cells, count, &inputs, with);
    }
    for (int k = 0; k < count; k++)
        cell_unload(&cells[k]);
    cells[backends].with = with;
    case_free(&limit);
    case_inputs_free(&inputs);
}

json_t *case_run(bench_case *c, worker_process *workers, int count, const settings *with) {
    const int backends = count - 1;
    cell *cells = zeroed((size_t)count, sizeof *cells);
    for (int k = 0; k < backends; k++)
        enter(&cells[k], &workers[k], c, with);
    cells[backends].who = &workers[backends];
    measure(c, cells, count, with);
    if (c->op->guess_variants && !c->variants && !with->trusting && any_ok(cells, backends))
        c->op->guess_variants(c);
    variants_run(c, cells, backends, with);

    json_t *rows = json_array();
    for (int k = 0; k < backends; k++)
        json_array_append_new(rows, row_of(c, &cells[k], &cells[backends]));
    if (!cell_ok(&cells[backends]) && !with->comparing && !interrupted())
        notify("no limit for %s: %s", c->id, cells[backends].reason.text);
    for (int k = 0; k < count; k++)
        cell_free(&cells[k]);
    free(cells);
    return rows;
}

json_t *case_run_turn(const json_t *turn, worker_process *workers, int count, const settings *with,
                      fault *why) {
    bench_case c;
    json_t *rows =
        case_parse(&c, json_text(turn, "case"), why) ? case_run(&c, workers, count, with) : NULL;
    for (size_t k = 0; k < json_array_size(rows); k++)
        json_object_update_missing(json_array_get(rows, k), json_object_get(turn, "entry"));
    case_free(&c);
    return rows;
}

json_t *case_run_alone(bench_case *c, worker_process *who, worker_process *limit,
                       const settings *with) {
    worker_process pair[] = {*who, *limit};
    json_t *rows = case_run(c, pair, COUNT_OF(pair), with);
    *who = pair[0];
    *limit = pair[1];
    return rows;
}
