#include "model/param.h"

#include <opmark/core.h>
#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "model/elements.h"
#include "model/schema_value.h"
#include "model/tensor_param.h"

static const struct {
    const char *name;
    number_kind numbers;
    const char *expected; /* for a list, this follows its longest length */
} kinds[PARAM_KIND_COUNT] = {
    [PARAM_BOOL] = {"bool", .expected = "true or false"},
    [PARAM_INT] = {"int", NUMBER_INT, "a whole number"},
    [PARAM_REAL] = {"real", NUMBER_REAL, "a finite number"},
    [PARAM_CHOICE] = {"choice"},
    [PARAM_DTYPE] = {"dtype"},
    [PARAM_SHAPE] = {"shape", NUMBER_LENGTH, "lengths, such as 2x100x16"},
    [PARAM_INTS] = {"ints", NUMBER_INT, "whole numbers, such as 0,2,1"},
    [PARAM_REALS] = {"reals", NUMBER_REAL, "finite numbers, such as 1,2.5"},
    [PARAM_TENSOR] = {"tensor"},
    [PARAM_TENSORS] = {"tensors"},
    [PARAM_BOOLS] = {"bools"},
    [PARAM_SCALAR] = {"scalar"},
    [PARAM_SCALARS] = {"scalars"},
    [PARAM_TEXT] = {"text"},
};

param_kind param_kind_named(const char *name) {
    param_kind kind = 0;
    while (kind < PARAM_KIND_COUNT && strcmp(kinds[kind].name, name) != 0)
        kind++;
    return kind;
}

static json_t *parse_choice(const param_def *param, const char *text, fault *why) {
    lookup search = lookup_start(param->kind == PARAM_DTYPE ? param_dtype_spelling(text) : text);
    for (const char *const *choice = param->choices; *choice; choice++)
        if (lookup_matches(&search, *choice))
            return json_string(*choice);
    lookup_explain(&search, param->name, why);
    if (param->kind == PARAM_DTYPE && dtype_named(search.typed) != OM_DTYPE_COUNT)
        fault_set(why, "%s is %s, but this operator takes %s", param->name, search.typed,
                  search.valid);
    else if (param->kind == PARAM_DTYPE && !strstr(why->text, "(valid"))
        fault_set(why, "%s (this operator takes %s)", why->text, search.valid);
    return NULL;
}

static json_t *parse_tensors(const param_def *param, const char *text, fault *why) {
    json_t *value = param->kind == PARAM_TENSOR
                        ? tensor_param_read(text, param->of_schema, why)
                        : tensor_param_read_list(text, param->of_schema, why);
    if (value && json_object_size(value) == 0 && !param->fallback) {
        json_decref(value);
        value = NULL;
        fault_set(why, "this tensor cannot be absent");
    }
    if (!value)
        fault_set(why, "%s is '%.80s', but %s", param->name, text, why->text);
    return value;
}

/* `trimmed` is a copy of `text` that may be changed. */
static json_t *parse_numbers(const param_def *param, const char *text, char *trimmed, fault *why) {
    const size_t most = param->long_list ? PARAM_LONGEST_LIST : OM_MAX_RANK;
    const number_kind numbers = kinds[param->kind].numbers;
    json_t *value;
    bool truth;
    if (param->kind == PARAM_BOOL)
        value = text_to_bool(trimmed, &truth) ? json_boolean(truth) : NULL;
    else if (param_is_list(param))
        value = notation_read_list(numbers, trimmed, most);
    else
        value = notation_read_number(numbers, trimmed);
    if (!value)
        fault_set(why, "%s is '%.80s', but must be %s%s", param->name, text,
                  param_is_list(param) ? text_short("up to %zu ", most).text : "",
                  kinds[param->kind].expected);
    return value;
}

static json_t *parse_typed(const param_def *param, const char *text, char *trimmed, fault *why) {
    if (param_is_tensor(param))
        return parse_tensors(param, trimmed, why);
    if (param->nullable && (text_same_name(trimmed, "none") || text_same_name(trimmed, "null")))
        return json_null();
    if (param->choices)
        return parse_choice(param, trimmed, why);
    if (!param->of_schema)
        return parse_numbers(param, text, trimmed, why);
    json_t *value = schema_value_read(param, trimmed, why);
    if (!value)
        fault_set(why, "%s is '%.80s', but must be %s", param->name, text, why->text);
    return value;
}

json_t *param_parse(const param_def *param, const char *text, fault *why) {
    char *copy = must(strdup(text)), *trimmed = text_trim(copy);
    json_t *value =
        param->unparsed ? text_to_json(trimmed) : parse_typed(param, text, trimmed, why);
    free(copy);
    return value;
}

void param_print(const param_def *param, const json_t *value, FILE *to) {
    if (param_is_tensor(param))
        tensor_param_write(value, to);
    else if (param->of_schema)
        schema_value_write(param, value, to);
    else if (param_is_list(param))
        notation_write_list(value, param->kind == PARAM_SHAPE ? 'x' : ',', to);
    else
        notation_write_scalar(value, to);
}
