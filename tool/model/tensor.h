/* One tensor of a case: its name, its layout and the values that it may hold. */
#ifndef TOOL_MODEL_TENSOR_H
#define TOOL_MODEL_TENSOR_H

#include <opmark/core.h>

#include "base/fault.h"

typedef enum tensor_role {
    TENSOR_INPUT, /* read only */
    TENSOR_OUTPUT,
    TENSOR_UPDATED, /* read, then overwritten in place */
} tensor_role;

typedef enum tensor_form {
    TENSOR_SINGLE,
    TENSOR_IN_LIST,    /* consecutive tensors of one name form the list */
    TENSOR_EMPTY_LIST, /* stands for a list without entries, and counts as absent */
} tensor_form;

typedef enum domain_kind {
    DOMAIN_CUSTOM, /* the operator's `fill` makes the values */
    DOMAIN_BITS,   /* any bit pattern, for operators that only move data */
    DOMAIN_NORMAL, /* the standard normal distribution */
    DOMAIN_RANGE,  /* uniform on [low, high); whole numbers for an integer dtype, as in indices */
    DOMAIN_MASK,   /* 0 or 1, equally likely */
} domain_kind;

/* The values that an input holds. */
typedef struct value_domain {
    domain_kind kind;
    double low, high;
} value_domain;

/* How a model uses a tensor. */
typedef struct tensor_marks {
    bool constant; /* an input that keeps its values for the whole case, as a frozen weight does */
    bool cold;     /* an input that each call reads from memory, not from a cache */
    bool varied;   /* an input whose values decide the time, so that calls must not repeat them */
    bool optional; /* an output that only a backward pass reads, and that may be left unwritten */
} tensor_marks;

/* What an operator says about a tensor. The fields after `shape` may be left zero. */
typedef struct tensor_spec {
    const char *name;
    tensor_role role;
    om_dtype dtype;
    int rank;
    const int64_t *shape;
    const int64_t *strides; /* in elements, none negative; null means dense and row-major */
    value_domain domain;
    tensor_form form;
    bool absent; /* an optional tensor that this case lacks; only its name, role and form count */
    tensor_marks marks;
} tensor_spec;

enum { TENSOR_NAME_BYTES = 64, NO_TENSOR = -1 };

typedef struct case_tensor {
    om_tensor view;  /* for an input, `data` is the command's own copy while the case runs */
    int64_t span;    /* elements in its buffer, those between strides included; 0 if absent */
    int64_t touched; /* elements that one call reads or writes; by default all of them */
    int64_t group;   /* elements that can only be filled together, such as a row of probabilities */
    char name[TENSOR_NAME_BYTES];
    tensor_role role;
    tensor_form form;
    int index; /* its position, if it is in a list */
    bool absent;
    value_domain domain;
    tensor_marks marks;
    /* An updated tensor is both an input, which holds its initial values, and an output. Each of
     * the two has the other's position here. Any other tensor has NO_TENSOR. */
    int twin;
} case_tensor;

/* Checks the spec. Sets every field but `index`. */
bool tensor_init(case_tensor *tensor, const tensor_spec *spec, fault *why);

typedef struct tensor_label {
    char text[TENSOR_NAME_BYTES + 16];
} tensor_label;

/* For messages: "weight", or "tensors[3]". */
tensor_label tensor_label_of(const case_tensor *tensor);

/* Whether a position in the buffer of an output holds an element, and is not a gap between them. */
bool tensor_has_element_at(const case_tensor *output, int64_t position);

static inline int64_t case_tensor_bytes(const case_tensor *tensor) {
    return tensor->span * (int64_t)om_dtype_size(tensor->view.dtype);
}

static inline int64_t case_total_bytes(const case_tensor *tensors, int count) {
    int64_t bytes = 0;
    for (int k = 0; k < count; k++)
        bytes += case_tensor_bytes(&tensors[k]);
    return bytes;
}

#endif
