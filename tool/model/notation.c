#include "model/notation.h"

#include <string.h>
#include <strings.h>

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

json_t *notation_read_number(number_kind kind, const char *text) {
    int64_t whole;
    double real;
    if (kind == NUMBER_REAL)
        return text_to_real(text, &real) ? json_real(real) : NULL;
    return text_to_int(text, &whole) && (kind != NUMBER_LENGTH || whole >= 0) ? json_integer(whole)
                                                                              : NULL;
}

char *notation_strip_brackets(char *text) {
    const size_t length = strlen(text);
    if (length < 2 || !((text[0] == '[' && text[length - 1] == ']') ||
                        (text[0] == '(' && text[length - 1] == ')')))
        return text;
    text[length - 1] = '\0';
    return text_trim(text + 1);
}

json_t *notation_read_list(number_kind kind, char *text, size_t most_entries) {
    for (char *times; kind == NUMBER_LENGTH && (times = strstr(text, "×"));)
        times[0] = 'x', times[1] = ' ';
    const bool bracketed = *text == '(' || *text == '[';
    char *rest = notation_strip_brackets(text);
    json_t *values = json_array();
    while (rest && (*rest || !bracketed)) {
        const char *entry = text_trim(strsep(&rest, kind == NUMBER_LENGTH ? "xX*," : ","));
        if (json_array_size(values) == most_entries ||
            json_array_append_new(values, notation_read_number(kind, entry)) != 0) {
            json_decref(values);
            return NULL;
        }
    }
    return values;
}

void notation_write_scalar(const json_t *value, FILE *to) {
    if (json_is_integer(value))
        fprintf(to, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        fputs(text_of_real(json_real_value(value)).text, to);
    else if (json_is_string(value))
        fputs(json_string_value(value), to);
    else
        fputs(json_is_true(value) ? "true" : "false", to);
}

void notation_write_list(const json_t *values, char separator, FILE *to) {
    if (json_array_size(values) == 0)
        fputs("()", to);
    for (size_t k = 0; k < json_array_size(values); k++) {
        if (k > 0)
            fputc(separator, to);
        notation_write_scalar(json_array_get(values, k), to);
    }
}
