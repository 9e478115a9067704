#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/utf8.h"

char *text_format(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return must(length < 0 ? NULL : text);
}

void text_extend(char **text, const char *separator, const char *more) {
    char *longer = text_format("%s%s%s", *text, **text ? separator : "", more);
    free(*text);
    *text = longer;
}

char *text_join(const json_t *strings, const char *separator) {
    char *text = must(strdup(""));
    for (size_t k = 0; k < json_array_size(strings); k++)
        text_extend(&text, separator, json_string_value(json_array_get(strings, k)));
    return text;
}

char *text_trim(char *text) {
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

bool text_starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

bool text_ends_with(const char *text, const char *ending) {
    const size_t length = strlen(text), tail = strlen(ending);
    return length >= tail && strcasecmp(text + length - tail, ending) == 0;
}

static int folded(char letter) {
    return letter == '_' ? '-' : tolower((unsigned char)letter);
}

bool text_same_name(const char *a, const char *b) {
    while (*a && folded(*a) == folded(*b))
        a++, b++;
    return !*a && !*b;
}

bool text_to_int(const char *text, int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return end != text && !*end && errno == 0;
}

bool text_to_real(const char *text, double *value) {
    char *end;
    *value = strtod(text, &end);
    /* strtod reads hexadecimal, and would take the shape 0x10 for 16. */
    return end != text && !*end && isfinite(*value) && !strpbrk(text, "xX");
}

bool text_to_bool(const char *text, bool *value) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (int k = 0; k < COUNT_OF(words); k++) {
        *value = k % 2;
        if (strcasecmp(text, words[k]) == 0)
            return true;
    }
    return false;
}

json_t *text_to_json(const char *text) {
    json_t *string = json_string(text);
    if (string)
        return string;
    char *mended = utf8_mend(must(strdup(text)));
    string = json_string(mended);
    free(mended);
    return string;
}

const char *json_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double json_number(const json_t *object, const char *key) {
    const json_t *member = json_object_get(object, key);
    return json_is_number(member) ? json_number_value(member) : NAN;
}

bool json_flag(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

json_t *json_member_or_new(json_t *object, const char *key, json_t *(*make)(void)) {
    if (!json_object_get(object, key))
        json_object_set_new(object, key, make());
    return json_object_get(object, key);
}

void json_append_text(json_t *array, char *text) {
    json_array_append_new(array, text_to_json(text));
    free(text);
}
