/* How numbers, lists and dtypes are written in an id. */
#ifndef TOOL_MODEL_NOTATION_H
#define TOOL_MODEL_NOTATION_H

#include <stdio.h>

#include "base/text.h"

typedef enum number_kind { NUMBER_INT, NUMBER_LENGTH, NUMBER_REAL } number_kind;

/* Both return a new reference, or null if the text is not of that form. */
json_t *notation_read_number(number_kind kind, const char *text);
/* Takes "2,3", "[2, 3]", "(2,)" and "()"; for lengths also 2x3, 2×3 and 2*3. It changes `text`. */
json_t *notation_read_list(number_kind kind, char *text, size_t most_entries);

/* What stands between "[]" or "()", or else the whole text. It changes `text`. */
char *notation_strip_brackets(char *text);

/* A number, a bool or a string. */
void notation_write_scalar(const json_t *value, FILE *to);
void notation_write_list(const json_t *values, char separator, FILE *to);

/* NumPy's name for another spelling of a dtype; else the text itself, without a module prefix. */
const char *param_dtype_spelling(const char *text);

#endif
