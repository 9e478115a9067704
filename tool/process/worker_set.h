/* All the workers of a run: the backends in the user's order, and then the limit. */
#ifndef TOOL_PROCESS_WORKER_SET
#define TOOL_PROCESS_WORKER_SET

#include "model/settings.h"
#include "process/worker_process.h"

enum { MAX_BACKENDS = 64 };

typedef struct worker_set {
    worker_process workers[MAX_BACKENDS + 1];
    int count;       /* the limit included */
    json_t *missing; /* label -> how to install it, for backends that were left out */
} worker_set;

static inline int worker_set_backends(const worker_set *all) {
    return all->count - 1;
}

/* `specs` are the -b arguments; with none, opmark and every peer. End with worker_set_free either
 * way.
 */
bool worker_set_parse(worker_set *all, const json_t *specs, bool on_gpu, fault *why);

/* Gives each worker a new worker, as some frameworks fix their threads when they start. A
 * framework that is not installed is left out; any other failure is refused. */
bool worker_set_start(worker_set *all, int threads, const settings *with, fault *why);

/* The `backends` of a results file. */
json_t *worker_set_describe(const worker_set *all);

void worker_set_free(worker_set *all);

#endif
