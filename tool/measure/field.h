/* All the contenders of a run: the backends in the user's order, and then the limit. */
#ifndef TOOL_FIELD_H
#define TOOL_FIELD_H

#include "measure/contender.h"
#include "measure/settings.h"

enum { MAX_BACKENDS = 64 };

typedef struct field {
    contender contenders[MAX_BACKENDS + 1];
    int count;       /* the limit included */
    json_t *missing; /* label -> how to install it, for backends that were left out */
} field;

/* `specs` are the -b arguments; with none, opmark and every peer. End with field_free either way.
 */
bool field_parse(field *all, const json_t *specs, bool on_gpu, fault *why);

/* Gives each contender a new worker, as some frameworks fix their threads when they start. A
 * framework that is not installed is left out; any other failure is refused. */
bool field_start(field *all, int threads, const settings *with, fault *why);

/* The `backends` of a results file. */
json_t *field_describe(const field *all);

void field_free(field *all);

#endif
