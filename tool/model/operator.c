#include "model/operator.h"

#include <stdarg.h>

#include "base/lookup.h"

static const op_def **registered;
static size_t registered_count;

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
    lookup search = lookup_start(name);
    for (int index = 0; (op = op_at(index)); index++)
        lookup_matches(&search, op->name);
    lookup_explain(&search, "operator", why);
    return NULL;
}

const param_def *op_param(const op_def *op, const char *name, fault *why) {
    for (const param_def *param = op->params; param->name; param++)
        if (text_same_name(name, param->name))
            return param;
    lookup search = lookup_start(name);
    for (const param_def *param = op->params; param->name; param++)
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
