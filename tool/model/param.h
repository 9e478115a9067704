/* An operator's parameters, as text in ids and suites, and as JSON values everywhere else. */
#ifndef TOOL_PARAM_H
#define TOOL_PARAM_H

#include "model/notation.h"

typedef enum param_kind {
    PARAM_BOOL,
    PARAM_INT,
    PARAM_REAL,
    PARAM_CHOICE,
    PARAM_DTYPE, /* a choice that also takes spellings such as fp32 and torch.half */
    PARAM_SHAPE, /* lengths, written 2x3x4 */
    PARAM_INTS,  /* written 0,2,1 */
    PARAM_REALS,
    PARAM_TENSOR, /* written int64:8x16@1,8:0..100; see tensor_param.h */
    PARAM_TENSORS,
    /* Only in PyTorch's schemas: */
    PARAM_BOOLS,
    PARAM_SCALAR, /* a bool, or a whole, real or complex number, which keeps its type */
    PARAM_SCALARS,
    PARAM_TEXT,
    PARAM_KIND_COUNT
} param_kind;

enum { PARAM_LONGEST_LIST = 1 << 16 };

/* By a name such as "ints". PARAM_KIND_COUNT if there is none. */
param_kind param_kind_named(const char *name);

/* What a parameter means for the operator's first shape parameter. `opmark cliffs` draws values by
 * it. */
typedef enum param_role {
    ROLE_OTHER,
    ROLE_AXIS,
    ROLE_AXES,
    ROLE_PERMUTATION,
    ROLE_STRIDES,
    ROLE_MAYBE_SIZE, /* whole numbers of a user's operator, which may set the size of tensors */
} param_role;

typedef struct param_def {
    const char *name;
    param_kind kind;
    const char *fallback; /* the default, as text; null if there is none */
    const char *const *choices;
    bool optional; /* may be absent although it has no default */
    bool keyword;  /* Python plug-ins receive it; the others only describe the tensors */
    param_role role;
    const char *meaning; /* a phrase for the docs; may be null */
    bool long_list; /* it may have more than OM_MAX_RANK numbers, so case_ints cannot read it */

    bool of_schema; /* it is an argument of a PyTorch operator; see schema_value.h */
    bool nullable;  /* it may be `none` */
    int length;     /* a single number stands for a list of so many, as in int[2] */
    bool unparsed;  /* its value stays text, as its type depends on the overload */
} param_def;

/* Of numbers. */
static inline bool param_is_list(const param_def *param) {
    return param->kind == PARAM_SHAPE || param->kind == PARAM_INTS || param->kind == PARAM_REALS ||
           param->kind == PARAM_BOOLS || param->kind == PARAM_SCALARS;
}

static inline bool param_is_tensor(const param_def *param) {
    return param->kind == PARAM_TENSOR || param->kind == PARAM_TENSORS;
}

/* A new reference, or null. */
json_t *param_parse(const param_def *param, const char *text, fault *why);
void param_print(const param_def *param, const json_t *value, FILE *to);

#endif
