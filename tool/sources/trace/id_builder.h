/* Builds a case id of any length from the arguments of a call. case_parse checks it afterwards, and
 * makes it canonical. */
#ifndef TOOL_TRACE_ID_BUILDER_H
#define TOOL_TRACE_ID_BUILDER_H

#include "model/operator.h"
#include "sources/trace/event.h"

/* Starts as zeros, and can build one id after another. Free `id` in the end. */
typedef struct id_builder {
    const op_def *op;
    char *id;
    size_t length, capacity;
    const char
        *guess; /* a tag such as "guessed-scale", if the call does not show all of the case */
} id_builder;

void id_start(id_builder *to, const op_def *op);
void id_put(id_builder *to, char letter);
PRINTF_LIKE(2) void id_add(id_builder *to, const char *format, ...);
void id_add_list(id_builder *to, const char *name, const extents *values);

/* Each of these returns false if the argument is not of its kind. */
bool id_add_number(id_builder *to, const char *name, const argument *scalar);
/* Adds dtype, shape and strides. */
bool id_add_strided(id_builder *to, const argument *tensor);
/* Adds dtype and shape, for an operator that takes only row-major tensors. False for any other. */
bool id_add_dense(id_builder *to, const argument *tensor);

#endif
