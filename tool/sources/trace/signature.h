/* The different calls of a trace: each name with its arguments is kept once, and is matched to a
 * case only when that is needed. */
#ifndef TOOL_SOURCES_TRACE_SIGNATURE_H
#define TOOL_SOURCES_TRACE_SIGNATURE_H

#include "sources/coverage.h"
#include "sources/trace/id_builder.h"

enum { MAX_SIGNATURES = 2000000 };

typedef struct signature {
    const char *text; /* JSON, as python/opmark/worker/operators/aten/traced.py reads it */
    const char *name;
    int32_t form; /* a number for its name and its arguments' types, with all floats alike */

    /* Set by signature_match. */
    bool matched;
    bool wraps;       /* the operator only calls others */
    bool needs_inner; /* only the calls within it show its arguments */
    char *id;         /* of the case that would replay it, or null */
    json_t *tags;     /* what that case had to guess; may be null */

    /* Set by signature_has_case. */
    bool checked;
    double least_ns; /* no CPU does the case's work in less time */

    call_total replayed; /* the calls that have become this case */
} signature;

/* Starts as zeros. */
typedef struct signature_table {
    signature **all;
    size_t count;
    json_t *by_text, *names, *forms; /* each maps a text to its number */
    id_builder text, id;
    const char *float_type; /* of the latest tensor of floats; a trace gives a list no dtype */
    bool trains;            /* there is a backward pass */
    char *no_pytorch;       /* what to install, once a call could not be matched for lack of it */
} signature_table;

void signatures_free(signature_table *table);

/* Looks up the number of a text in an object. A new text gets the next number. */
int32_t number_of(json_t **table, const char *text);

/* The number of the call's signature. */
bool signature_add(signature_table *table, const event *call, int32_t *number, fault *why);
/* The signature of `outer` together with the calls within it. */
signature *signature_with_inner(signature_table *table, const signature *outer,
                                const signature *const *inner, int count);

void signature_match(signature_table *table, signature *call);
/* For a signature that has been matched. Drops its id if that is no case that can run. */
bool signature_has_case(signature *call);

#endif
