#include "base/printable.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void printable_line(FILE *to, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    printable_put(must(length < 0 ? NULL : text), "", to);
    fputc('\n', to);
    free(text);
}

typedef struct json_sink {
    const char *escaped;
    int margin;
    FILE *to;
} json_sink;

/* The code point of a UTF-8 character of `length` bytes. */
static unsigned decode(const char *at, size_t length) {
    unsigned code = (unsigned char)*at & (length > 1 ? 0x7fU >> length : 0xffU);
    for (size_t k = 1; k < length; k++)
        code = code << 6 | (at[k] & 0x3f);
    return code;
}

/* Jansson passes whole characters. It has already escaped the newlines inside strings, so one that
 * arrives here is part of the layout. */
static int put_json_part(const char *part, size_t size, void *context) {
    const json_sink *sink = context;
    for (const char *at = part; at < part + size;) {
        const size_t length = *sink->escaped && strchr(sink->escaped, *at) ? 1 : control_length(at);
        if (*at == '\n')
            fprintf(sink->to, "\n%*s", sink->margin, "");
        else if (length)
            fprintf(sink->to, "\\u%04x", decode(at, length));
        else
            putc_unlocked(*at, sink->to);
        at += length ? length : 1;
    }
    return 0;
}

void printable_json_nested(const json_t *value, size_t flags, const char *escaped, int margin,
                           FILE *to) {
    json_dump_callback(value, put_json_part, &(json_sink){escaped, margin, to}, flags);
}

void printable_json(const json_t *value, size_t flags, const char *escaped, FILE *to) {
    printable_json_nested(value, flags, escaped, 0, to);
}
