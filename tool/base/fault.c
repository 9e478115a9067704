#include "base/fault.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/controls.h"
#include "base/ulimits.h"
#include "base/utf8.h"

/* A message that is too long loses its middle, because the cause usually follows a long id or path.
 * Nothing is allocated for one that fits, so this can also report that memory has run out. */
static void format_message(char *text, size_t size, const char *format, va_list arguments) {
    static const char gap[] = " [...] ";
    va_list again;
    va_copy(again, arguments);
    const int length = vsnprintf(text, size, format, arguments);
    char *whole;
    if (length >= (int)size && vasprintf(&whole, format, again) >= 0) {
        const char *tail = whole + length - (size / 2 - sizeof gap);
        while ((*tail & 0xc0) == 0x80) /* the middle of a UTF-8 character */
            tail++;
        text[size / 2] = '\0';
        const size_t head = strlen(utf8_mend(text));
        snprintf(text + head, size - head, "%s%s", gap, tail);
        free(whole);
    }
    va_end(again);
    utf8_mend(text);
}

void fault_set(fault *why, const char *format, ...) {
    fault next;
    va_list arguments;
    va_start(arguments, format);
    format_message(next.text, sizeof next.text, format, arguments);
    va_end(arguments);
    *why = next;
}

void notify(const char *format, ...) {
    char text[2 * sizeof(fault)];
    va_list arguments;
    va_start(arguments, format);
    format_message(text, sizeof text, format, arguments);
    va_end(arguments);
    fputs("opmark: ", stderr);
    printable_put(text, "\n\t", stderr);
    fputc('\n', stderr);
}

void *must(void *allocated) {
    if (!allocated) {
        notify("out of memory%s", ulimits_memory_note());
        exit(2);
    }
    return allocated;
}

void *zeroed(size_t count, size_t size) {
    return must(calloc(count ? count : 1, size));
}

void *grown(void *items, size_t count, size_t size) {
    const bool full = (count & (count - 1)) == 0; /* the capacity is the next power of two */
    return must(full ? realloc(items, (count ? 2 * count : 1) * size) : items);
}
