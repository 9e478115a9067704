#include "model/schema_value.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With a point or an exponent, so that it cannot be taken for a whole number. */
static short_text text_of_float(double value) {
    if (!isfinite(value))
        return text_short("%s", isnan(value) ? "nan" : value > 0 ? "inf" : "-inf");
    const short_text text = text_of_real(value);
    return strpbrk(text.text, ".e") ? text : text_short("%s.0", text.text);
}

static json_t *read_real(const char *text) {
    const bool has_sign = *text == '-' || *text == '+';
    if (text[has_sign] == '.' && isalpha((unsigned char)text[has_sign + 1])) /* YAML's -.inf */
        return read_real(text_short("%.*s%s", has_sign, text, text + has_sign + 1).text);
    char *end;
    const double value = strtod(text, &end);
    if (end == text || *end || strpbrk(text, "xX("))
        return NULL;
    return isfinite(value) ? json_real(value) : json_string(text_of_float(value).text);
}

/* As Python writes it: 2j or 1-2j. */
static json_t *read_complex(const char *text) {
    char *end;
    double real = 0, imaginary = strtod(text, &end);
    if (end > text && (*end == '+' || *end == '-')) {
        real = imaginary;
        imaginary = strtod(text = end, &end);
    }
    if (end == text || strcmp(end, "j") != 0 || strpbrk(text, "xX("))
        return NULL;
    return json_sprintf("%s%s%sj", text_of_float(real).text,
                        *text_of_float(imaginary).text == '-' ? "" : "+",
                        text_of_float(imaginary).text);
}

json_t *schema_scalar_read(const char *text) {
    text += text_starts_with(text, "number:") ? strlen("number:") : 0;
    if (text_same_name(text, "true") || text_same_name(text, "false"))
        return json_boolean(text_same_name(text, "true"));
    json_t *value = notation_read_number(NUMBER_INT, text);
    value = value ? value : read_real(text);
    return value ? value : read_complex(text);
}

void schema_scalar_write(const json_t *value, FILE *to) {
    if (json_is_real(value))
        fputs(text_of_float(json_real_value(value)).text, to);
    else
        notation_write_scalar(value, to);
}

static json_t *read_entry(param_kind kind, const char *text) {
    bool truth;
    if (kind == PARAM_BOOL || kind == PARAM_BOOLS)
        return text_to_bool(text, &truth) ? json_boolean(truth) : NULL;
    if (kind == PARAM_INT || kind == PARAM_INTS)
        return notation_read_number(NUMBER_INT, text);
    return kind == PARAM_REAL || kind == PARAM_REALS ? read_real(text) : schema_scalar_read(text);
}

static json_t *read_list(const param_def *param, char *text) {
    const bool bracketed = *text == '(' || *text == '[';
    char *rest = text_same_name(text, "empty") ? NULL : notation_strip_brackets(text);
    json_t *values = json_array();
    while (rest && (*rest || !bracketed)) {
        const char *entry = text_trim(strsep(&rest, param->kind == PARAM_INTS ? ",xX" : ","));
        if (json_array_size(values) == PARAM_LONGEST_LIST ||
            json_array_append_new(values, read_entry(param->kind, entry)) != 0) {
            json_decref(values);
            return NULL;
        }
    }
    const bool is_single = json_array_size(values) == 1;
    for (int k = 1; is_single && k < param->length; k++)
        json_array_append(values, json_array_get(values, 0));
    return values;
}

static json_t *read_text(char *text) {
    char *to = text;
    for (const char *from = text; *from; from++) {
        const bool is_escape =
            *from == '%' && isxdigit((unsigned char)from[1]) && isxdigit((unsigned char)from[2]);
        *to++ = (char)(is_escape ? strtol((char[]){from[1], from[2], '\0'}, NULL, 16) : *from);
        from += is_escape ? 2 : 0;
    }
    return memchr(text, '\0', (size_t)(to - text)) ? NULL : json_stringn(text, (size_t)(to - text));
}

json_t *schema_value_read(const param_def *param, char *text, fault *why) {
    static const char *const expected[PARAM_KIND_COUNT] = {
        [PARAM_BOOL] = "true or false",
        [PARAM_INT] = "a whole number",
        [PARAM_REAL] = "a number",
        [PARAM_SCALAR] = "a number",
        [PARAM_TEXT] = "a text in UTF-8",
        [PARAM_BOOLS] = "values such as true,false",
        [PARAM_INTS] = "whole numbers, such as 0,2,1",
        [PARAM_REALS] = "numbers, such as 1,2.5",
        [PARAM_SCALARS] = "numbers, such as 1,2.5"};
    static const char *const reductions[] = {"none", "mean", "sum"}; /* of a loss, by number */
    for (int k = 0; k < COUNT_OF(reductions) && param->kind == PARAM_INT; k++)
        if (strcmp(param->name, "reduction") == 0 && text_same_name(text, reductions[k]))
            return json_integer(k);
    json_t *value = param->kind == PARAM_TEXT ? read_text(text)
                    : param_is_list(param)    ? read_list(param, text)
                                              : read_entry(param->kind, text);
    if (!value)
        fault_set(why, "%s%s%s",
                  param_is_list(param) ? text_short("up to %d ", PARAM_LONGEST_LIST).text : "",
                  expected[param->kind], param->nullable ? ", or none" : "");
    return value;
}

static void write_text(const param_def *param, const char *text, FILE *to) {
    const bool looks_absent =
        param->nullable && (text_same_name(text, "none") || text_same_name(text, "null"));
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        const bool is_plain = *at < 128 && (isalnum(*at) || strchr("_.,-", *at));
        fprintf(to, is_plain && !(looks_absent && at == (const void *)text) ? "%c" : "%%%02X", *at);
    }
}

void schema_value_write(const param_def *param, const json_t *value, FILE *to) {
    if (json_is_null(value))
        fputs("none", to);
    else if (param->kind == PARAM_TEXT)
        write_text(param, json_string_value(value), to);
    else if (!json_is_array(value))
        schema_scalar_write(value, to);
    else if (json_array_size(value) == 0)
        fputs("empty", to);
    for (size_t k = 0; k < json_array_size(value); k++) {
        fputs(k > 0 ? "," : "", to);
        schema_scalar_write(json_array_get(value, k), to);
    }
}
