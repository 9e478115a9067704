#include "model/param.h"

#include <opmark/core.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/lookup.h"
#include "model/elements.h"

const char *param_dtype_spelling(const char *text) {
    /* Not "float" or "int": NumPy and PyTorch disagree on their widths. */
    static const char *const spellings[][2] = {
        {"f16", "float16"},  {"fp16", "float16"},   {"half", "float16"},   {"bf16", "bfloat16"},
        {"f32", "float32"},  {"fp32", "float32"},   {"single", "float32"}, {"f64", "float64"},
        {"fp64", "float64"}, {"double", "float64"}, {"c64", "complex64"},  {"c128", "complex128"},
        {"i32", "int32"},    {"i64", "int64"},      {"i16", "int16"},      {"long", "int64"}};
    const char *dot = strrchr(text, '.');
    const char *name = dot && dot[1] ? dot + 1 : text;
    for (int k = 0; k < COUNT_OF(spellings); k++)
        if (strcasecmp(name, spellings[k][0]) == 0)
            return spellings[k][1];
    return name;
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

static json_t *parse_number(param_kind kind, const char *text) {
    int64_t whole;
    double real;
    if (kind == PARAM_REAL || kind == PARAM_REALS)
        return text_to_real(text, &real) ? json_real(real) : NULL;
    return text_to_int(text, &whole) && (kind != PARAM_SHAPE || whole >= 0) ? json_integer(whole)
                                                                            : NULL;
}

static char *strip_brackets(char *text) {
    const size_t length = strlen(text);
    if (length < 2 || !((text[0] == '[' && text[length - 1] == ']') ||
                        (text[0] == '(' && text[length - 1] == ')')))
        return text;
    text[length - 1] = '\0';
    return text_trim(text + 1);
}

/* Takes 2x3, 2×3, 2*3, "2, 3", [2,3] and (2,), and () for no entries. */
static json_t *parse_list(param_kind kind, char *text) {
    for (char *times; kind == PARAM_SHAPE && (times = strstr(text, "×"));)
        times[0] = 'x', times[1] = ' ';
    const bool bracketed = *text == '(' || *text == '[';
    char *rest = strip_brackets(text);
    json_t *values = json_array();
    while (rest && (*rest || !bracketed)) {
        const char *entry = text_trim(strsep(&rest, kind == PARAM_SHAPE ? "xX*," : ","));
        if (json_array_size(values) == OM_MAX_RANK ||
            json_array_append_new(values, parse_number(kind, entry)) != 0) {
            json_decref(values);
            return NULL;
        }
    }
    return values;
}

json_t *param_parse(const param_def *param, const char *text, fault *why) {
    static const char *const expected[] = {[PARAM_BOOL] = "true or false",
                                           [PARAM_INT] = "a whole number",
                                           [PARAM_REAL] = "a finite number",
                                           [PARAM_SHAPE] = "up to 32 lengths, such as 2x100x16",
                                           [PARAM_INTS] = "up to 32 whole numbers, such as 0,2,1",
                                           [PARAM_REALS] =
                                               "up to 32 finite numbers, such as 1,2.5"};
    char *copy = must(strdup(text)), *trimmed = text_trim(copy);
    json_t *value;
    bool truth;
    if (param->choices)
        value = parse_choice(param, trimmed, why);
    else if (param->kind == PARAM_BOOL)
        value = text_to_bool(trimmed, &truth) ? json_boolean(truth) : NULL;
    else if (param_is_list(param))
        value = parse_list(param->kind, trimmed);
    else
        value = parse_number(param->kind, trimmed);
    if (!value && !param->choices)
        fault_set(why, "%s is '%.80s', but must be %s", param->name, text, expected[param->kind]);
    free(copy);
    return value;
}

static void print_scalar(const json_t *value, FILE *to) {
    if (json_is_integer(value))
        fprintf(to, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        fputs(text_of_real(json_real_value(value)).text, to);
    else if (json_is_string(value))
        fputs(json_string_value(value), to);
    else
        fputs(json_is_true(value) ? "true" : "false", to);
}

void param_print(const param_def *param, const json_t *value, FILE *to) {
    if (!param_is_list(param)) {
        print_scalar(value, to);
        return;
    }
    if (json_array_size(value) == 0)
        fputs("()", to);
    for (size_t k = 0; k < json_array_size(value); k++) {
        if (k > 0)
            fputc(param->kind == PARAM_SHAPE ? 'x' : ',', to);
        print_scalar(json_array_get(value, k), to);
    }
}
