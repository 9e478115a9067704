#include "measure/case_run.h"

#include <stdlib.h>

#include "measure/memory.h"
#include "measure/roofline.h"
#include "measure/rounds.h"
#include "measure/row.h"
#include "measure/variant_run.h"
#include "model/cost.h"

participants participants_of(worker_set *all) {
    participants everyone = {.count = all->count, .limits = &all->limits};
    for (int k = 0; k < all->count; k++)
        everyone.backends[k] = &all->workers[k];
    return everyone;
}

static void open_cell(cell *self, worker_process *who, const bench_case *c, const settings *with) {
    *self = (cell){.who = who,
                   .with = with,
                   .timeout_s = with->timeout_s > 0 ? with->timeout_s : case_timeout_s(c)};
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

static void measure(bench_case *c, const participants *who, cell *cells, roofline *limit,
                    const settings *with) {
    case_inputs inputs = {.of = c};
    memory_skip_unaffordable(c, cells, who->count, with);
    if (any_ok(cells, who->count) && !case_inputs_create(&inputs, c, with->seed))
        memory_skip_all(c, cells, who->count);
    if (any_ok(cells, who->count))
        case_inputs_vary(&inputs, copies_plan(c, with).count);

    for (int k = 0; k < who->count; k++)
        cell_load_copies(&cells[k], &inputs);
    if (any_ok(cells, who->count)) {
        if (who->limits)
            roofline_load(limit, c, who->limits, with);
        rounds_measure(cells, who->count, limit, &inputs, with);
        roofline_unload(limit, c);
    }
    for (int k = 0; k < who->count; k++)
        cell_unload(&cells[k]);
    case_inputs_free(&inputs);
}

/* A model has too many cases to look for tricks in the built-in backends on each of them. */
static settings settings_for(const participants *who, const settings *given) {
    bool has_plugin = false;
    for (int k = 0; k < who->count; k++)
        has_plugin |= backend_is_plugin(&who->backends[k]->spec);
    settings with = *given;
    with.trusting |= with.brief && !has_plugin;
    return with;
}

row_list case_run(bench_case *c, const participants *who, const settings *given) {
    const settings chosen = settings_for(who, given), *with = &chosen;
    cell *cells = zeroed((size_t)who->count, sizeof *cells);
    for (int k = 0; k < who->count; k++)
        open_cell(&cells[k], who->backends[k], c, with);
    roofline limit = {0};
    measure(c, who, cells, &limit, with);
    variants_run(c, cells, who->count, with);

    row_list rows = {0};
    for (int k = 0; k < who->count; k++) {
        result_row *row = APPEND(rows.rows, rows.count);
        *row = row_of_cell(c, &cells[k]);
        roofline_put(&limit, c, row);
        cell_free(&cells[k]);
    }
    roofline_free(&limit);
    free(cells);
    return rows;
}

row_list case_run_turn(const json_t *turn, const participants *who, const settings *with,
                       fault *why) {
    bench_case c;
    row_list rows = {0};
    if (case_parse(&c, json_text(turn, "case"), why))
        rows = case_run(&c, who, with);
    FOR_EACH_ROW (row, &rows)
        row_add_missing(row, json_object_get(turn, "entry"));
    case_free(&c);
    return rows;
}
