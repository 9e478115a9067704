/* A case id in the making. It is checked, and made canonical, by case_parse. */
#ifndef TOOL_DRAFT_H
#define TOOL_DRAFT_H

#include "trace/event.h"

typedef struct draft {
    char id[4096];    /* room for three lists of the highest rank */
    bool approximate; /* the layout is not the call's, or values that affect the time are assumed */
} draft;

PRINTF_LIKE(2) void draft_add(draft *to, const char *format, ...);
void draft_add_list(draft *to, const char *name, const extents *values);

/* Each of these is false, unless the argument is of its kind. */
bool draft_add_number(draft *to, const char *name, const argument *scalar);
bool draft_add_flag(draft *to, const char *name, const argument *scalar);
/* dtype, shape and strides. */
bool draft_add_strided(draft *to, const argument *tensor);
/* dtype and shape, for an operator that takes only row-major tensors. */
bool draft_add_dense(draft *to, const argument *tensor);

#endif
