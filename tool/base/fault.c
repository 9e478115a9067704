#include "base/fault.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/printable.h"
#include "base/ulimits.h"
#include "base/utf8.h"

void fault_set(fault *why, const char *format, ...) {
    fault next;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(next.text, sizeof next.text, format, arguments);
    va_end(arguments);
    utf8_mend(next.text);
    *why = next;
}

void notify(const char *format, ...) {
    char text[2 * sizeof(fault)]; /* not allocated, as this also reports a lack of memory */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fputs("opmark: ", stderr);
    printable_put(utf8_mend(text), "\n\t", stderr);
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
