/* A backend and its worker. The worker runs only while it is being asked something. */
#ifndef TOOL_CONTENDER_H
#define TOOL_CONTENDER_H

#include "measure/backend_spec.h"
#include "measure/process.h"
#include "results/results.h"

typedef struct contender {
    backend_spec spec;
    launch how;
    process worker;
    char *host;       /* the program that it started in */
    json_t *greeting; /* its version, its operators, and the thread count in force */
} contender;

typedef enum start_result {
    START_OK,
    START_MISSING,   /* something is not installed */
    START_ELSEWHERE, /* it does not run on this device */
    START_FAILED,
} start_result;

/* Ends any earlier worker first. `timeout_s` is the user's limit on a call, or 0. */
start_result contender_start(contender *who, double timeout_s, fault *why);
void contender_free(contender *who);

bool contender_has_op(const contender *who, const char *op);

/* Takes over `request`. On STATUS_OK, `reply` is the caller's to release. A worker that dies or
 * does not answer in time is gone afterwards. */
cell_status contender_ask(contender *who, json_t *request, double timeout_s, json_t **reply,
                          fault *why);

/* The same in two steps. Between them, a worker that was told to pause itself can be looked at. */
void contender_tell(contender *who, json_t *request);
bool contender_await_pause(const contender *who, double timeout_s);
cell_status contender_hear(contender *who, double timeout_s, json_t **reply, fault *why);

#endif
