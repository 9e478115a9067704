/* Short strings that are returned by value, and numbers formatted as such. Nothing is allocated. */
#ifndef TOOL_BASE_SHORT_TEXT_H
#define TOOL_BASE_SHORT_TEXT_H

#include "base/macros.h"

/* For numbers and fixed words. Ids, labels and paths have no length limit: use text_format. */
typedef struct short_text {
    char text[40];
} short_text;

/* A text that does not fit ends in "...". */
PRINTF_LIKE(1) short_text text_short(const char *format, ...);
/* The shortest form that reads back as the same double. */
short_text text_of_real(double value);
/* Three significant figures, or all digits before the point. From a million on it has the form
 * 6e14, so that no figure is too wide for its column. */
short_text text_of_figure(double value);
short_text text_of_time(double nanoseconds);
short_text text_of_bytes(double bytes);
/* In GF, TF or PF, and in at most 7 characters. */
short_text text_of_flop_rate(double gflop_per_s);
/* As a percentage, which is 6e14% if it is huge, or "-" for NaN. */
short_text text_of_share(double share);
/* "1 cell" or "2 cells". */
short_text text_of_count(double count, const char *noun);

#endif
