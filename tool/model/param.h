/* An operator's parameters, as text in ids and suites, and as JSON values everywhere else. */
#ifndef TOOL_PARAM_H
#define TOOL_PARAM_H

#include <stdio.h>

#include "base/text.h"

typedef enum param_kind {
    PARAM_BOOL,
    PARAM_INT,
    PARAM_REAL,
    PARAM_CHOICE,
    PARAM_DTYPE, /* a choice that also takes spellings such as fp32 and torch.half */
    PARAM_SHAPE, /* lengths, written 2x3x4 */
    PARAM_INTS,  /* written 0,2,1 */
    PARAM_REALS,
} param_kind;

/* What a parameter means for the operator's first shape parameter. `opmark cliffs` draws values by
 * it. */
typedef enum param_role {
    ROLE_OTHER,
    ROLE_AXIS,
    ROLE_AXES,
    ROLE_PERMUTATION,
    ROLE_STRIDES,
} param_role;

typedef struct param_def {
    const char *name;
    param_kind kind;
    const char *fallback; /* the default, as text; null if there is none */
    const char *const *choices;
    bool optional; /* may be absent although it has no default */
    bool keyword;  /* plug-ins receive it; the others only describe the tensors */
    param_role role;
    const char *meaning; /* a phrase for the docs; may be null */
} param_def;

static inline bool param_is_list(const param_def *param) {
    return param->kind >= PARAM_SHAPE;
}

/* A new reference, or null. */
json_t *param_parse(const param_def *param, const char *text, fault *why);
void param_print(const param_def *param, const json_t *value, FILE *to);

/* NumPy's name for another spelling of a dtype; else the text itself, without a module prefix. */
const char *param_dtype_spelling(const char *text);

#endif
