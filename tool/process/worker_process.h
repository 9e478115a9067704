/* A backend and its worker. The worker runs only while it is being asked something. */
#ifndef TOOL_PROCESS_WORKER_PROCESS_H
#define TOOL_PROCESS_WORKER_PROCESS_H

#include "model/row.h"
#include "process/backend_spec.h"
#include "process/process.h"

typedef struct worker_process {
    backend_spec spec;
    launch how;
    process worker;
    char *host;       /* the program that it started in */
    json_t *greeting; /* its version, its operators, and the thread count in force */
    json_t *imports;  /* the modules that it takes from a fork server */
} worker_process;

typedef enum start_result {
    START_OK,
    START_MISSING,   /* something is not installed */
    START_ELSEWHERE, /* it does not run on this device */
    START_FAILED,
} start_result;

/* Ends any earlier worker first. `timeout_s` is the user's limit on a call, or 0. */
start_result worker_start(worker_process *who, double timeout_s, fault *why);
void worker_free(worker_process *who);

bool worker_has_op(const worker_process *who, const char *op);

/* Takes over `request`. On STATUS_OK, `reply` is the caller's to release. A worker that dies or
 * does not answer in time is gone afterwards. */
cell_status worker_ask(worker_process *who, json_t *request, double timeout_s, json_t **reply,
                       fault *why);

/* The same in two steps. Between them, a worker that was told to pause itself can be looked at. */
void worker_tell(worker_process *who, json_t *request);
bool worker_await_pause(const worker_process *who, double timeout_s);
cell_status worker_hear(worker_process *who, double timeout_s, json_t **reply, fault *why);

#endif
