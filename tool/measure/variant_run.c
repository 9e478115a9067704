#include "measure/variant_run.h"

#include <stdlib.h>
#include <string.h>

#include "model/case.h"
#include "model/variant_list.h"

/* A plug-in gets a tiny variant on new inputs until so many elements have been checked, because a
 * few can be right by chance. */
enum { ENOUGH_ELEMENTS = 256 };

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

/* If the worker is still running, the backend has raised an error. That is a way to decline a
 * variant, as it gives no wrong answer. */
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

/* If the changed parameters do not go together, `is_case` is false. Inputs are made when a backend
 * needs them. */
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

static bool needs_more_calls(const cell *once, const bench_case *c, int calls) {
    if (!cell_ok(once) || !backend_is_plugin(&once->who->spec) || c->op->dear_inputs)
        return false;
    const bool too_few = c->elements > 0 && calls * c->elements < ENOUGH_ELEMENTS;
    return calls < MOST_VARIANT_CALLS && (too_few || once->checked.found.undecided);
}

static void check_on_new_inputs(cell *loaded, case_inputs *inputs) {
    case_inputs_change(inputs);
    cell_update_inputs(loaded, inputs);
    cell_audit(loaded, AUDIT_ON_POISON);
}

/* Returns false if the backend declined it. */
static bool run_variant(variant *self, cell *timed) {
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
    if (self->c.op->guess_variants) /* its reference process tells the backends apart by this */
        once.checked.found.memo = timed->checked.found.memo;
    cell_load(&once, &self->c, self->inputs.seed);
    for (int calls = 1; needs_more_calls(&once, &self->c, calls); calls++)
        check_on_new_inputs(&once, &self->inputs);
    cell_unload(&once);
    const bool declined = !cell_ok(&once) && has_declined(&once, self->c.op, self->changes);
    if (!cell_ok(&once) && !declined)
        cell_fail(timed, once.status, "with %s: %s", self->changes, once.reason.text);
    if (once.status == STATUS_WRONG)
        timed->checked.found = once.checked.found;
    return !declined;
}

/* Different changes can make the same case. `tried` holds, by id, whether the backend took each
 * one that it has had. Returns false if it declined this one. */
static bool try_variant(variant *self, cell *timed, json_t *tried) {
    if (!self->is_case || !cell_ok(timed))
        return true;
    if (!json_object_get(tried, self->c.id))
        json_object_set_new(tried, self->c.id, json_boolean(run_variant(self, timed)));
    return json_flag(tried, self->c.id);
}

/* Returns the changes without those of keyword parameters, except for keyword number `kept`. It
 * counts the keywords among them. The caller frees the text. */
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
static void try_in_parts(const bench_case *c, const char *changes, cell *timed, json_t *tried) {
    for (int kept = 0, keywords = 0; kept <= keywords; kept++) {
        char *fewer = with_one_keyword(c->op, changes, kept, &keywords);
        variant part;
        variant_start(&part, c, fewer);
        if (strcmp(fewer, changes) != 0)
            try_variant(&part, timed, tried);
        variant_free(&part);
        free(fewer);
    }
}

/* An output of a few elements can be close to the right one by chance. So a plug-in gets the case
 * itself on new inputs, for as long as its checks so far leave a doubt. */
static void settle_doubt(bench_case *c, cell *timed) {
    if (!cell_ok(timed) || !timed->checked.found.undecided)
        return;
    case_inputs inputs;
    settings warm = *timed->with;
    warm.cold = false;
    cell again = {.who = timed->who, .with = &warm, .timeout_s = timed->timeout_s};
    again.checked.found = timed->checked.found;
    if (case_inputs_create(&inputs, c, ~timed->with->seed)) {
        cell_load(&again, c, inputs.seed);
        for (int calls = 1;
             cell_ok(&again) && again.checked.found.undecided && calls < 2 * MOST_VARIANT_CALLS;
             calls++)
            check_on_new_inputs(&again, &inputs);
        cell_unload(&again);
    }
    case_inputs_free(&inputs);
    timed->checked.found = again.checked.found;
    if (!cell_ok(&again))
        cell_fail(timed, again.status, "%s", again.reason.text);
}

/* Returns whether there is a plug-in left to give variants to. */
static bool settle_doubts(bench_case *c, cell *cells, int count) {
    bool any = false;
    for (cell *timed = cells; timed < cells + count; timed++)
        if (backend_is_plugin(&timed->who->spec)) {
            settle_doubt(c, timed);
            any |= cell_ok(timed);
        }
    return any;
}

void variants_run(bench_case *c, cell *cells, int count, const settings *with) {
    if (with->trusting || (c->op->guess_variants && !settle_doubts(c, cells, count)))
        return;
    if (c->op->guess_variants && !c->variants)
        c->op->guess_variants(c);
    json_t *variants = c->op->guess_variants ? json_incref(c->variants) : variants_of(c);
    json_t *tried = json_array();
    for (int k = 0; k < count; k++)
        json_array_append_new(tried, json_object());
    for (size_t number = 0; number < json_array_size(variants); number++) {
        const char *changes = json_string_value(json_array_get(variants, number));
        variant whole;
        variant_start(&whole, c, changes);
        for (int k = 0; k < count; k++) {
            json_t *its_own = json_array_get(tried, (size_t)k);
            const bool is_due = backend_is_plugin(&cells[k].who->spec) ||
                                (!c->op->guess_variants && changes_only_data(c->op, changes));
            if (is_due && !try_variant(&whole, &cells[k], its_own))
                try_in_parts(c, changes, &cells[k], its_own);
        }
        variant_free(&whole);
    }
    json_decref(tried);
    json_decref(variants);
}
