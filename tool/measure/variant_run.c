#include "measure/variant_run.h"

#include <stdlib.h>
#include <string.h>

#include "model/case.h"

/* A plug-in gets a tiny variant on new inputs until so many elements have been checked, because a
 * few can be right by chance. */
enum { ENOUGH_ELEMENTS = 256, MOST_CALLS = 64 };

/* The parameter that a change such as "axis=1/reverse=true" starts with. */
static const param_def *first_changed(const op_def *op, const char *changes) {
    char *name = must(strndup(changes, strcspn(changes, "=")));
    fault unused;
    const param_def *param = op_param(op, name, &unused);
    free(name);
    return param;
}

static bool changes_only_data(const op_def *op, const char *changes) {
    const param_def *param = first_changed(op, changes);
    return param && param->kind == PARAM_CHOICE && !param->keyword && !strchr(changes, '/');
}

/* A worker that is still there has raised an error, which misleads nobody. */
static bool has_declined(const cell *once, const op_def *op, const char *changes) {
    const bool may_raise = op->guess_variants || !changes_only_data(op, changes);
    return once->status == STATUS_UNSUPPORTED ||
           (may_raise && once->status != STATUS_WRONG && once->who->worker.pid);
}

typedef struct variant {
    const char *changes;
    bench_case c;
    case_inputs inputs;
    bool is_case, has_inputs;
} variant;

/* Parameters that do not go together make no case. Inputs are made when a backend needs them. */
static void variant_start(variant *self, const bench_case *of, const char *changes) {
    fault unused;
    *self = (variant){changes, .inputs.of = &self->c};
    self->is_case = case_vary(&self->c, of, of->op, changes, &unused) && !self->c.lost &&
                    strcmp(self->c.id, of->id) != 0;
}

static void variant_free(variant *self) {
    case_inputs_free(&self->inputs);
    case_free(&self->c);
}

/* Returns false if the backend declined it. */
static bool try_variant(variant *self, cell *timed) {
    if (!self->is_case || !cell_ok(timed))
        return true;
    if (!self->has_inputs) {
        case_inputs_free(&self->inputs);
        self->has_inputs = case_inputs_create(&self->inputs, &self->c, timed->with->seed);
    }
    if (!self->has_inputs) {
        cell_fail(timed, STATUS_SKIPPED, "cannot check it with %s: no memory", self->changes);
        return true;
    }
    settings warm = *timed->with;
    warm.cold = false;
    cell once = {.who = timed->who, .with = &warm, .timeout_s = timed->timeout_s};
    cell_load(&once, &self->c, self->inputs.seed);
    const int64_t elements = self->c.elements;
    const bool repeats = backend_is_plugin(&timed->who->spec) && !self->c.op->dear_inputs;
    for (int calls = 1; repeats && cell_ok(&once) && elements > 0 && calls < MOST_CALLS &&
                        calls * elements < ENOUGH_ELEMENTS;
         calls++) {
        case_inputs_change(&self->inputs);
        cell_update_inputs(&once, &self->inputs);
        cell_audit(&once, true);
    }
    cell_unload(&once);
    const bool declined = !cell_ok(&once) && has_declined(&once, self->c.op, self->changes);
    if (!cell_ok(&once) && !declined)
        cell_fail(timed, once.status, "with %s: %s", self->changes, once.reason.text);
    if (once.status == STATUS_WRONG)
        timed->checks = once.checks;
    return !declined;
}

/* Leaves out the changes of all keywords but number `kept`, and counts them. To be freed. */
static char *with_one_keyword(const op_def *op, const char *changes, int kept, int *keywords) {
    char *copy = must(strdup(changes)), *left = zeroed(strlen(changes) + 2, 1), *end = left;
    *keywords = 0;
    for (char *rest = copy; rest;) {
        const char *change = strsep(&rest, "/");
        const param_def *param = first_changed(op, change);
        if (!param || !param->keyword || (*keywords)++ == kept)
            end += sprintf(end, "%s%s", end > left ? "/" : "", change);
    }
    free(copy);
    return left;
}

/* A plug-in that declines one parameter might still ignore another. So it gets the variant again
 * with one keyword changed at a time, and with none. */
static void try_in_parts(const bench_case *c, const char *changes, cell *timed) {
    for (int kept = 0, keywords = 0; kept <= keywords; kept++) {
        char *fewer = with_one_keyword(c->op, changes, kept, &keywords);
        variant part;
        variant_start(&part, c, fewer);
        if (strcmp(fewer, changes) != 0)
            try_variant(&part, timed);
        variant_free(&part);
        free(fewer);
    }
}

void variants_run(const bench_case *c, cell *cells, int count, const settings *with) {
    for (size_t k = 0; k < json_array_size(c->variants) && !with->trusting; k++) {
        const char *changes = json_string_value(json_array_get(c->variants, k));
        variant whole;
        variant_start(&whole, c, changes);
        for (cell *self = cells; self < cells + count; self++) {
            const bool is_due =
                backend_is_plugin(&self->who->spec) || changes_only_data(c->op, changes);
            if (is_due && !try_variant(&whole, self))
                try_in_parts(c, changes, self);
        }
        variant_free(&whole);
    }
}
