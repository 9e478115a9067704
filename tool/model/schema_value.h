/* The arguments of PyTorch's operators other than tensors and choices, in ids and as JSON.
 *
 * A number keeps its Python type, so 2 and 2.0 differ. JSON has no inf, nan or complex numbers, so
 * those are strings: "-inf", "1.0+2.0j". An empty list is written `empty`. In a text, %3E stands
 * for the byte 0x3e, so that any text can be part of an id. */
#ifndef TOOL_MODEL_SCHEMA_VALUE_H
#define TOOL_MODEL_SCHEMA_VALUE_H

#include "model/param.h"

/* A new reference, or null, and `why` then says what the value must be. It changes `text`. */
json_t *schema_value_read(const param_def *param, char *text, fault *why);
void schema_value_write(const param_def *param, const json_t *value, FILE *to);

/* A value of the kind PARAM_SCALAR. The text may start with "number:". */
json_t *schema_scalar_read(const char *text);
void schema_scalar_write(const json_t *value, FILE *to);

#endif
