/* Helpers for strings, and for reading JSON objects. */
#ifndef TOOL_TEXT_H
#define TOOL_TEXT_H

#include <jansson.h>
#include <stdint.h>

#include "base/fault.h"
#include "base/short_text.h"

/* A new string of any length. The caller frees it. */
PRINTF_LIKE(1) __attribute__((returns_nonnull)) char *text_format(const char *format, ...);
/* Appends `more` to an allocated string, after `separator` unless the string is still empty. */
void text_extend(char **text, const char *separator, const char *more);
/* Joins a JSON array of strings. The caller frees the result. */
char *text_join(const json_t *strings, const char *separator);

/* Removes white space from both ends, in place. */
char *text_trim(char *text);
bool text_starts_with(const char *text, const char *start);
/* Ignores letter case, as it is mostly used for the extensions of files. */
bool text_ends_with(const char *text, const char *ending);

/* Compares while ignoring letter case, and treats '-' and '_' as equal. */
bool text_same_name(const char *a, const char *b);

/* These fail unless the whole text is the value. */
bool text_to_int(const char *text, int64_t *value);
bool text_to_real(const char *text, double *value);
bool text_to_bool(const char *text, bool *value);

/* A JSON string from any bytes. Invalid UTF-8 is replaced, as by utf8_mend. */
json_t *text_to_json(const char *text);

/* The member if it is a string, and otherwise "". */
const char *json_text(const json_t *object, const char *key);
/* The member if it is a number, and otherwise NaN. */
double json_number(const json_t *object, const char *key);
bool json_flag(const json_t *object, const char *key);
/* A member, which `make` creates if it is not there yet. */
json_t *json_member_or_new(json_t *object, const char *key, json_t *(*make)(void));
/* Appends an allocated string to an array, and frees it. */
void json_append_text(json_t *array, char *text);

#endif
