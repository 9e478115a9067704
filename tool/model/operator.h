/* The declaration of an operator, and the registry of all operators.
 * docs/internals/adding-an-operator.md explains each field by an example. */
#ifndef TOOL_MODEL_OPERATOR_H
#define TOOL_MODEL_OPERATOR_H

#include "model/bench_case.h"
#include "model/readback.h"

/* What the checks of one cell have found. */
/* The most calls that a variant gets, even while its verdict is `undecided`. */
enum { MOST_VARIANT_CALLS = 64 };

typedef struct verdict {
    bool wrong;
    bool unjudged; /* the reference failed, for `reason`, and no backend is to blame */
    double error;  /* the largest, relative to the size of the reference */
    double ulps;   /* the same in units of the output's last place, where that means something */
    char reason[320];
    uint64_t memo;     /* the operator's own; kept from one check of a cell to the next */
    double kept[8];    /* the operator's own too, for values that it follows from check to check */
    char checked[128]; /* if not "", it replaces the case's `checked` */
    bool undecided; /* another call's outputs could show a fault that these checks only suggest */
} verdict;

typedef struct variant_list variant_list; /* see model/variant_list.h */
typedef struct aten_mapping aten_mapping; /* see sources/trace/aten_mapping.h */

/* For an operator that one of the original benchmarks has: how their output formats show its cases.
 * Each function may be null, and then the format shows the parameters of the id. */
typedef struct upstream_def {
    /* MXNet opperf's "inputs", in its order. The format adds the other parameters of the id, except
     * those that are null here. */
    json_t *(*opperf_inputs)(const bench_case *c);
    /* The name in PyTorch's spectral benchmark, whose format has no other operators. */
    const char *(*spectral_name)(const bench_case *c);
} upstream_def;

struct op_def {
    const char *name;
    const char *summary;     /* one short line */
    const param_def *params; /* in the order of the id; ends with an empty entry */
    const void *context;     /* the operator's own, to tell apart those that share functions */
    const char *backward;    /* an operator with the same parameters, run after each case of this */
    const char *definition;  /* for the docs: what it computes, and what its tensors hold */

    /* A backend can have an operator under any of three names. The last two may be null. */
    const char *group;   /* without the overload, as in "aten.add"; rows have this name */
    const char *generic; /* of all the operators of its kind, such as "aten" */
    /* If set, the operator only stands for these, and each case becomes one of the first that takes
     * its parameters. Ends with null. */
    const op_def *const *overloads;

    const json_t *declaration; /* of an operator that is defined in Python; see model/protocol.h */
    json_t *source; /* if set, every request to its reference process has this as `definition` */
    json_t *origin; /* the `file` and `checksum` of a user's operator; null for a built-in one */

    /* Checks the parameters, puts them in canonical form, and adds the tensors. */
    bool (*describe)(bench_case *c, fault *why);
    /* Fills `count` elements of an input's buffer from `first` on, in whole groups. May be null if
     * every input has a domain. */
    void (*fill)(const bench_case *c, int input, int64_t first, int64_t count, uint64_t seed);
    /* Compares the outputs with a reference that shares no code with the library. */
    void (*check)(const bench_case *c, readback *outputs, verdict *result);

    /* Adds the variants that only this operator can choose, and sets the base of the others. May be
     * null. variant_list.h explains variants. */
    void (*add_variants)(const bench_case *c, variant_list *list);
    /* Changes such as "alpha=0.3", one per range of a number in which implementations take another
     * path or tend to fail. Each becomes a variant. May be null. */
    const char *const *regimes;
    /* Adds variants that are guesses at what a user's operator takes. A backend may raise an error
     * on one, and one that the reference cannot judge is left out. */
    void (*guess_variants)(bench_case *c);
    bool dear_inputs; /* they can only be made whole, so they change only before a check */

    /* Lists of cases. Each text is an entry of a suite without its braces and its `op`, such as
     * "shape: [7, 3x4], reverse: true". A backward pass needs none: it follows its forward pass. */
    const char *const *examples;   /* small ones that every backend with this operator must run */
    const char *const *edge_cases; /* small ones that reach every branch; a peer may decline some */
    const char *const *benchmarks; /* large ones for the suite `all`, unless it has some already */

    const aten_mapping *aten; /* the calls in a trace that become its cases; may be null */
    upstream_def upstream;
};

/* The parameters that many operators share. */
#define OUT_PARAM                                                                    \
    {                                                                                \
        "out", PARAM_CHOICE, "given", NAMES("given", "fresh"),                       \
            .meaning = "Whether the output is allocated beforehand, or by each call" \
    }
#define STRIDES_PARAM                                                                       \
    {                                                                                       \
        "strides", PARAM_INTS,                                                              \
            .optional = true, .role = ROLE_STRIDES,                                         \
            .meaning = "The strides of the first input, in elements; by default, row-major" \
    }
#define GRAD_PARAM                                                         \
    {                                                                      \
        "grad", PARAM_CHOICE, "ones", NAMES("ones", "normal"),             \
            .meaning = "The values of the gradient that the pass is given" \
    }

/* The operator must outlive all cases. tool/ops/built_in.c registers the built-in ones. */
void op_register(const op_def *op);
/* In the order of registration. Null after the last. */
const op_def *op_at(int index);
const op_def *op_find(const char *name, fault *why);

/* PyTorch's operators, of which there are too many to register. */
typedef struct aten_library {
    bool (*start)(fault *why);
    const op_def *(*find)(const char *name, fault *why);
    json_t *(*match)(const json_t *event, fault *why);
} aten_library;

/* From now on op_find passes it the names that have a namespace, such as "aten.mm". */
void op_set_aten(const aten_library *library);
/* Whether there is a PyTorch. If not, `why` says what to install. */
bool op_has_aten(fault *why);
/* What PyTorch's schemas make of a call in a profiler's trace. A new reference, or null. */
json_t *op_match_call(const json_t *event, fault *why);

static inline const char *op_group(const op_def *op) {
    return op->group ? op->group : op->name;
}

/* The names under which a backend can have the operator, best first, as a new array. */
json_t *op_names(const op_def *op);
/* Whether a backend with these operators, an array of names, has the one of this name. */
bool op_is_among(const char *name, const json_t *operators);

const param_def *op_param(const op_def *op, const char *name, fault *why);
/* The proper name of a dtype that some operator takes. */
const char *op_find_dtype(const char *name, fault *why);

/* Marks a result wrong, unless it already is: the first reason is the most useful one. */
PRINTF_LIKE(2) void verdict_fail(verdict *result, const char *format, ...);

#endif
