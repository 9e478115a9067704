/* What the command knows about an operator. Each file tool/ops/NAME.c exports `NAME_ops`, an array
 * that ends with an empty entry; the build finds it there. */
#ifndef TOOL_MODEL_OPERATOR
#define TOOL_MODEL_OPERATOR

#include "model/bench_case.h"
#include "model/readback.h"

typedef struct verdict {
    bool wrong;
    bool unjudged; /* the reference failed, for `reason`, and no backend is to blame */
    double error;  /* the largest, relative to the size of the reference */
    double ulps;   /* the same in units of the output's last place, where that means something */
    char reason[320];
    uint64_t memo;  /* the operator's own; kept from one check of a cell to the next */
    double kept[8]; /* the operator's own too, for values that it follows from check to check */
    bool undecided; /* another call's outputs could show a fault that these checks only suggest */
} verdict;

typedef struct variant_list variant_list;

struct op_def {
    const char *name;
    const char *summary;
    const param_def *params; /* in the order of the id; ends with an empty entry */
    const void *variant;     /* tells apart operators that share their functions */
    const char *backward;    /* an operator with the same parameters, run after each case of this */

    /* Checks the parameters, puts them in canonical form, and adds the tensors. */
    bool (*describe)(bench_case *c, fault *why);
    /* Fills `count` elements of an input's buffer from `first` on, in whole groups. */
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
};

/* The parameters that many operators share. */
#define OUT_PARAM \
    { "out", PARAM_CHOICE, "given", NAMES("given", "fresh") }
#define STRIDES_PARAM \
    { "strides", PARAM_INTS, .optional = true }
#define GRAD_PARAM \
    { "grad", PARAM_CHOICE, "ones", NAMES("ones", "normal") }

/* Adds a user's operator, which must outlive all cases. */
void op_register(const op_def *op);
/* Null after the last. */
const op_def *op_at(int index);
const op_def *op_find(const char *name, fault *why);
const param_def *op_param(const op_def *op, const char *name, fault *why);
/* The proper name of a dtype that some operator takes. */
const char *op_find_dtype(const char *name, fault *why);

/* Marks a result wrong, unless it already is: the first reason is the most useful one. */
PRINTF_LIKE(2) void verdict_fail(verdict *result, const char *format, ...);

#endif
