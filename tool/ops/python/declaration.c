#include "ops/python/declaration.h"

#include <string.h>

/* A user's code says what a parameter means by giving it the usual name. */
static param_role role_of(const param_def *param, const char *declared) {
    if (param->of_schema)
        return !*declared                      ? ROLE_OTHER
               : strcmp(declared, "axis") == 0 ? ROLE_AXIS
                                               : ROLE_MAYBE_SIZE;
    static const param_def usual[] = {{"axis", PARAM_INT, .role = ROLE_AXIS},
                                      {"axes", PARAM_INTS, .role = ROLE_AXES},
                                      {"perm", PARAM_INTS, .role = ROLE_PERMUTATION},
                                      {"strides", PARAM_INTS, .role = ROLE_STRIDES}};
    for (int k = 0; k < COUNT_OF(usual); k++)
        if (param->kind == usual[k].kind && strcmp(param->name, usual[k].name) == 0)
            return usual[k].role;
    return param->kind == PARAM_INT || param->kind == PARAM_INTS ? ROLE_MAYBE_SIZE : ROLE_OTHER;
}

/* The texts stay in the declaration. */
static param_def param_from(const json_t *json) {
    const wire_param_message wire = wire_param_decode(json);
    const size_t count = json_array_size(wire.choices);
    const char **choices = wire.choices ? zeroed(count + 1, sizeof *choices) : NULL;
    for (size_t k = 0; k < count; k++)
        choices[k] = json_string_value(json_array_get(wire.choices, k));
    param_def param = {wire.name,
                       param_kind_named(wire.kind),
                       *wire.fallback ? wire.fallback : NULL,
                       choices,
                       wire.optional,
                       wire.keyword,
                       .of_schema = wire.of_schema,
                       .nullable = wire.nullable,
                       .length = (int)wire.length};
    param.role = role_of(&param, wire.role);
    param.long_list =
        param.kind != PARAM_SHAPE && (param.role == ROLE_OTHER || param.role == ROLE_MAYBE_SIZE);
    return param;
}

static const param_def *params_from(const json_t *list) {
    const size_t count = json_array_size(list);
    param_def *params = zeroed(count + 1, sizeof *params);
    for (size_t k = 0; k < count; k++)
        params[k] = param_from(json_array_get(list, k));
    return params;
}

op_def *operator_declared(python_reference *reference, json_t *declaration) {
    const declaration_message declared = declaration_decode(json_incref(declaration));
    op_def *op = zeroed(1, sizeof *op);
    *op = (op_def){.name = declared.name,
                   .summary = declared.summary,
                   .declaration = declaration,
                   .params = params_from(declared.params),
                   .group = *declared.group ? declared.group : NULL,
                   .generic = *declared.generic ? declared.generic : NULL};
    reference_serve(reference, op);
    return op;
}
