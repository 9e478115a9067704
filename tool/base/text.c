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

short_text text_short(const char *format, ...) {
    short_text result;
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    if (length >= (int)sizeof result.text) {
        result.text[sizeof result.text - sizeof "..."] = '\0';
        memcpy(result.text + strlen(utf8_mend(result.text)), "...", sizeof "...");
    }
    return result;
}

short_text text_of_real(double value) {
    for (int digits = 15;; digits++) {
        const short_text result = text_short("%.*g", digits, value);
        if (digits == 17 || strtod(result.text, NULL) == value)
            return result;
    }
}

short_text text_of_figure(double value) {
    return text_short("%.*f", value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2, value);
}

static short_text scaled(double value, const char *const *units) {
    for (; value >= 999.5 && units[1]; units++)
        value /= 1000;
    return text_short("%s %s", text_of_figure(value).text, *units);
}

short_text text_of_time(double nanoseconds) {
    return scaled(nanoseconds, NAMES("ns", "µs", "ms", "s"));
}

short_text text_of_bytes(double bytes) {
    return bytes < 1000 ? text_short("%.0f B", bytes)
                        : scaled(bytes, NAMES("B", "kB", "MB", "GB", "TB", "PB", "EB"));
}

short_text text_of_share(double share) {
    return isfinite(share) ? text_short("%.*f%%", fabs(share) < 0.0995, 100 * share)
                           : text_short("-");
}

short_text text_of_count(double count, const char *noun) {
    return text_short("%.0f %s%s", count, noun, count == 1 ? "" : "s");
}
