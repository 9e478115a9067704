/* A case id in the making. It is checked, and made canonical, by case_parse. */
#ifndef TOOL_TRACE_ID_BUILDER
#define TOOL_TRACE_ID_BUILDER

#include "sources/trace/event.h"

typedef struct id_builder {
    char id[4096];    /* room for three lists of the highest rank */
    bool approximate; /* the layout is not the call's, or values that affect the time are assumed */
} id_builder;

PRINTF_LIKE(2) void id_add(id_builder *to, const char *format, ...);
void id_add_list(id_builder *to, const char *name, const extents *values);

/* Each of these is false, unless the argument is of its kind. */
bool id_add_number(id_builder *to, const char *name, const argument *scalar);
bool id_add_flag(id_builder *to, const char *name, const argument *scalar);
/* dtype, shape and strides. */
bool id_add_strided(id_builder *to, const argument *tensor);
/* dtype and shape, for an operator that takes only row-major tensors. */
bool id_add_dense(id_builder *to, const argument *tensor);

#endif
