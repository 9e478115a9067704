#ifndef TOOL_TEXT_H
#define TOOL_TEXT_H

#include <jansson.h>
#include <stdint.h>

#include "base/fault.h"

/* A list of names that ends with a null. */
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

PRINTF_LIKE(1) __attribute__((returns_nonnull)) char *text_format(const char *format, ...);

/* Cuts white space from both ends, in place. */
char *text_trim(char *text);
bool text_ends_with(const char *text, const char *ending);

/* Equal but for letter case, and for '-' against '_'. */
bool text_same_name(const char *a, const char *b);

/* The whole text must be the number. */
bool text_to_int(const char *text, int64_t *value);
bool text_to_real(const char *text, double *value);
bool text_to_bool(const char *text, bool *value);

/* A JSON string from any bytes: what is not UTF-8 is mended, as by utf8_mend. */
json_t *text_to_json(const char *text);

/* A member that is a string, else "". */
const char *json_text(const json_t *object, const char *key);
/* A member that is a number, else NaN. */
double json_number(const json_t *object, const char *key);
bool json_flag(const json_t *object, const char *key);
/* A member, which `make` creates if it is not there yet. */
json_t *json_member_or_new(json_t *object, const char *key, json_t *(*make)(void));

typedef struct short_text {
    char text[40];
} short_text;

PRINTF_LIKE(1) short_text text_short(const char *format, ...);
/* The shortest form that reads back as the same double. */
short_text text_of_real(double value);
/* Three significant figures, without an exponent. */
short_text text_of_figure(double value);
short_text text_of_time(double nanoseconds);
short_text text_of_bytes(double bytes);

#endif
