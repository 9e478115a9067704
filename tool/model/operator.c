#include "model/operator.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"

static const op_def **registered;
static size_t registered_count;
static const aten_library *aten;

void op_set_aten(const aten_library *library) {
    aten = library;
}

bool op_has_aten(fault *why) {
    return aten ? aten->start(why) : REFUSE(why, "this command takes no ATen cases");
}

json_t *op_match_call(const json_t *event, fault *why) {
    return op_has_aten(why) ? aten->match(event, why) : NULL;
}

void op_register(const op_def *op) {
    *APPEND(registered, registered_count) = op;
}

const op_def *op_at(int index) {
    return (size_t)index < registered_count ? registered[index] : NULL;
}

/* Both searches look for the exact name before they look for the nearest, which costs more: a large
 * suite comes here for every case. */
const op_def *op_find(const char *name, fault *why) {
    const op_def *op;
    for (int index = 0; (op = op_at(index)); index++)
        if (text_same_name(name, op->name))
            return op;
    if (aten && (strchr(name, '.') || strstr(name, "::")))
        return aten->find(name, why);
    lookup search = lookup_start(name);
    for (int index = 0; (op = op_at(index)); index++)
        lookup_matches(&search, op->name);
    lookup_explain(&search, "operator", why);
    return NULL;
}

/* A function in a Python plug-in has underscores for the dots. */
static void add_spellings(json_t *names, const char *name) {
    json_array_append_new(names, json_string(name));
    if (!strchr(name, '.'))
        return;
    char *function = must(strdup(name));
    for (char *dot; (dot = strchr(function, '.'));)
        *dot = '_';
    json_append_text(names, function);
}

json_t *op_names(const op_def *op) {
    json_t *names = json_array();
    add_spellings(names, op->name);
    if (strcmp(op_group(op), op->name) != 0)
        add_spellings(names, op->group);
    if (op->generic)
        add_spellings(names, op->generic);
    return names;
}

bool op_is_among(const char *name, const json_t *operators) {
    fault unused;
    const op_def *op = op_find(name, &unused);
    json_t *names = op ? op_names(op) : json_pack("[s]", name);
    bool found = false;
    for (size_t k = 0; k < json_array_size(names); k++)
        for (size_t listed = 0; listed < json_array_size(operators); listed++)
            found |= json_equal(json_array_get(names, k), json_array_get(operators, listed));
    json_decref(names);
    return found;
}

const param_def *op_param(const op_def *op, const char *name, fault *why) {
    for (const param_def *param = op->params; param->name; param++) /* there may be both N and n */
        if (strcmp(name, param->name) == 0)
            return param;
    for (const param_def *param = op->params; param->name; param++)
        if (text_same_name(name, param->name))
            return param;
    lookup search = lookup_start(name);
    for (const param_def *param = op->params; param->name; param++)
        if (!strchr(param->name, '.')) /* those of variants */
            lookup_matches(&search, param->name);
    lookup_explain(&search, "parameter", why);
    fault_set(why, "%s: %s", op->name, why->text);
    return NULL;
}

const char *op_find_dtype(const char *name, fault *why) {
    lookup search = lookup_start(param_dtype_spelling(name));
    for (int index = 0; op_at(index); index++) {
        const param_def *dtype = op_param(op_at(index), "dtype", why);
        for (const char *const *choice = dtype ? dtype->choices : NULL; choice && *choice; choice++)
            if (lookup_matches(&search, *choice))
                return *choice;
    }
    search.overflowed = true; /* list no dtypes, since the list would repeat each many times */
    lookup_explain(&search, "dtype", why);
    return NULL;
}

void verdict_fail(verdict *result, const char *format, ...) {
    if (result->wrong)
        return;
    result->wrong = true;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result->reason, sizeof result->reason, format, arguments);
    va_end(arguments);
}
