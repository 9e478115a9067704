#include "core/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[512];

void om_set_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
}

int om_quotable_length(const char *text) {
    int length = (int)strnlen(text, 32);
    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

const char *om_last_error(void) {
    return last_error;
}

const char *om_version(void) {
    return OPMARK_VERSION;
}
