/* All the workers of a run: one per backend, and two that measure the machine's limits. */
#ifndef TOOL_PROCESS_WORKER_SET_H
#define TOOL_PROCESS_WORKER_SET_H

#include "model/settings.h"
#include "process/worker_process.h"

enum { MAX_BACKENDS = 64 };

/* A worker holds one case at a time, so each limit has its own. Either may be without a process
 * until a case needs it. */
typedef struct limit_workers {
    worker_process memory, compute;
} limit_workers;

typedef struct worker_set {
    worker_process workers[MAX_BACKENDS]; /* in the user's order */
    int count;
    limit_workers limits;
    json_t *missing; /* label -> how to install it, for backends that were left out */
} worker_set;

/* `specs` are the -b arguments; with none, the backends are opmark and every peer. Call
 * worker_set_free whether or not this succeeds. */
bool worker_set_parse(worker_set *all, const json_t *specs, bool on_gpu, fault *why);

/* Starts a new process for each backend, because some frameworks fix their thread count when they
 * start. A framework that is not installed is left out; any other failure is an error. */
bool worker_set_start(worker_set *all, int threads, const settings *with, fault *why);

/* Ends the workers, and sets the thread count and the cores with which they will start again. */
void worker_set_place(worker_set *all, int threads, const settings *with);

/* The thread count that was set last. */
static inline int worker_set_threads(const worker_set *all) {
    return all->limits.memory.how.threads;
}

/* The `backends` of a results file, as a new reference. */
json_t *worker_set_describe(const worker_set *all);
/* The `gpu` of a results file, as a borrowed reference; null on the CPU. */
json_t *worker_set_gpu(const worker_set *all);

void worker_set_free(worker_set *all);

#endif
