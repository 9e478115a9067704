#include "ops/python/aten.h"

#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "ops/python/declaration.h"

typedef struct found_op {
    char *name; /* as it was asked for */
    const op_def *op;
} found_op;

static struct {
    python_reference *reference;
    json_t *pythons; /* those that -b names */
    bool has_started;
    fault failure; /* why it could not */
    found_op *found;
    size_t found_count;
} aten;

bool aten_start_process(python_reference *reference, const char *needed_by, fault *why) {
    worker_process *who = &reference->process;
    for (size_t k = 0; k < json_array_size(aten.pythons); k++) {
        who->spec.python = must(strdup(json_string_value(json_array_get(aten.pythons, k))));
        if (worker_start(who, 0, why) == START_OK)
            return true;
        free(who->spec.python);
        who->spec.python = NULL;
    }
    const start_result result = worker_start(who, 0, why);
    if (result == START_MISSING)
        fault_set(why,
                  "%s need PyTorch and NumPy, and no Python with both was found; run "
                  "`pip install torch numpy`, or name a Python with -b torch@PYTHON",
                  needed_by);
    else if (result != START_OK)
        fault_set(why, "%s need PyTorch, which does not start: %s", needed_by, why->text);
    return result == START_OK;
}

static bool start(fault *why) {
    if (!aten.has_started && !*aten.failure.text)
        aten.has_started = aten_start_process(aten.reference, "ATen cases", &aten.failure);
    return aten.has_started || REFUSE(why, "%s", aten.failure.text);
}

/* The parameters of all the overloads. They stay text until a case has chosen its overload. */
static const param_def *united_params(const op_def *const *overloads) {
    param_def *params = NULL;
    size_t count = 0;
    for (const op_def *const *op = overloads; *op; op++) {
        for (const param_def *param = (*op)->params; param->name; param++) {
            size_t k = 0;
            while (k < count && strcmp(params[k].name, param->name) != 0)
                k++;
            if (k == count)
                *APPEND(params, count) = *param;
            if (param_is_list(param)) /* in a suite, `dim: [0, 1]` is then one value */
                params[k].kind = param->kind;
            params[k].unparsed = true;
        }
    }
    *APPEND(params, count) = (param_def){0};
    return params;
}

static const op_def *operator_of(const json_t *declarations) {
    const size_t count = json_array_size(declarations);
    if (count == 1)
        return operator_declared(aten.reference, json_array_get(declarations, 0));
    const op_def **overloads = zeroed(count + 1, sizeof(op_def *));
    for (size_t k = 0; k < count; k++)
        overloads[k] = operator_declared(aten.reference, json_array_get(declarations, k));
    op_def *group = zeroed(1, sizeof *group);
    *group = (op_def){.name = op_group(overloads[0]),
                      .summary = "",
                      .params = united_params(overloads),
                      .generic = overloads[0]->generic,
                      .overloads = overloads};
    return group;
}

static void explain_unknown(const char *name, const json_t *names, fault *why) {
    lookup search = lookup_start(name);
    for (size_t k = 0; k < json_array_size(names); k++)
        lookup_matches(&search, json_string_value(json_array_get(names, k)));
    lookup_explain(&search, "operator", why);
}

static const op_def *ask_for(const char *name, fault *why) {
    json_t *json =
        reference_ask(aten.reference, DO_find, ENCODE(reference_request, .op = name), why);
    const find_reply_message reply = find_reply_decode(json);
    const op_def *op = reply.overloads ? operator_of(reply.overloads) : NULL;
    if (*reply.refused)
        fault_set(why, "%s", reply.refused);
    else if (json && !op)
        explain_unknown(name, reply.names, why);
    json_decref(json);
    return op;
}

static const op_def *find(const char *name, fault *why) {
    for (const found_op *known = aten.found; known < aten.found + aten.found_count; known++)
        if (strcmp(known->name, name) == 0)
            return known->op;
    const op_def *op = start(why) ? ask_for(name, why) : NULL;
    if (op)
        *APPEND(aten.found, aten.found_count) = (found_op){must(strdup(name)), op};
    return op;
}

static json_t *match(const json_t *event, fault *why) {
    json_t *request = ENCODE(reference_request, .event = json_deep_copy(event));
    json_t *reply = reference_ask(aten.reference, DO_match, request, why);
    json_t *found = json_incref(match_reply_decode(reply).found);
    json_decref(reply);
    return found;
}

void aten_enable(const json_t *backends, bool verbose) {
    static const aten_library library = {start, find, match};
    if (aten.reference)
        return;
    aten.reference = reference_new("aten", "PyTorch's reference", verbose);
    aten.pythons = json_array();
    size_t torches = 0;
    for (size_t k = 0; k < json_array_size(backends); k++) {
        backend_spec spec;
        if (!backend_spec_parse(&spec, json_string_value(json_array_get(backends, k)), &(fault){0}))
            continue;
        if (spec.python) /* PyTorch's own first; a plug-in's Python may have it too */
            json_array_insert_new(
                aten.pythons,
                text_starts_with(spec.name, "torch") ? torches++ : json_array_size(aten.pythons),
                json_string_nocheck(spec.python));
        backend_spec_free(&spec);
    }
    op_set_aten(&library);
}
