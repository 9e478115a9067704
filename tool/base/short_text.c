#include "base/short_text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"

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
