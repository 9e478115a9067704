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

/* Such as 6e14. */
static short_text with_exponent(double value) {
    const short_text usual = text_short("%.0e", value);
    const int digits = (int)strcspn(usual.text, "e");
    return text_short("%.*se%ld", digits, usual.text, strtol(usual.text + digits + 1, NULL, 10));
}

short_text text_of_figure(double value) {
    if (isfinite(value) && value >= 999999.5)
        return with_exponent(value);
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

short_text text_of_flop_rate(double gflop_per_s) {
    if (gflop_per_s >= 999.5e6)
        return text_short(">999 PF");
    return gflop_per_s >= 9999.5 ? scaled(gflop_per_s, NAMES("GF", "TF", "PF"))
                                 : text_short("%s GF", text_of_figure(gflop_per_s).text);
}

short_text text_of_share(double share) {
    const double percent = 100 * share;
    if (!isfinite(percent))
        return text_short("-");
    return fabs(percent) >= 99999.5 ? text_short("%s%%", with_exponent(percent).text)
                                    : text_short("%.*f%%", fabs(share) < 0.0995, percent);
}

short_text text_of_count(double count, const char *noun) {
    return text_short("%.0f %s%s", count, noun, count == 1 ? "" : "s");
}
