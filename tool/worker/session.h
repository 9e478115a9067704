/* One case in a native worker. Each function answers the request of its name.
 * python/opmark/worker/session.py does the same for a Python worker. */
#ifndef TOOL_WORKER_SESSION_H
#define TOOL_WORKER_SESSION_H

#include "worker/storage.h"

/* What outlives a case. */
typedef struct worker_context {
    const om_plugin *hosted;
    int threads;
    om_device device;
    const gpu_tools *gpu;                     /* null on the CPU */
    const struct om_plugin_gpu *gpu_services; /* the part of it that backends may use */
} worker_context;

typedef struct session {
    const worker_context *context;
    json_t *load_json; /* null unless a case is loaded */
    load_request_message load;
    time_request_message timing; /* the request in hand */
    owned_call given;
    storage tensors;
    bool prepared;
    int latest;  /* the copy of the latest call; the calls take the copies in descending order */
    int checked; /* the copy of the latest sample that was checked */
    /* A plug-in that may have packed a cold tensor is prepared once per copy. Then `state_count` is
     * not 0. `states` are its own, and `first_states` the memory that they started as. */
    void *states[MAX_COPIES], *first_states[MAX_COPIES];
    int state_count;
    bool renews;             /* the calls in hand get newly allocated results */
    bool ungated, throttled; /* see time_reply */
    int64_t gpu_bytes_at_load;
    bool skipped;            /* a cold call did not do its work */
    om_plugin_result result; /* of the step that failed */
    double restoring_ns, clock_cost_ns;
} session;

json_t *session_load(session *self, const worker_context *context, json_t *request);
json_t *session_prepare(session *self, const json_t *request);
json_t *session_time(session *self, const json_t *request);
void session_unload(session *self);

/* If the backend has asked for a name that the case lacks, a sentence that says so; otherwise null.
 * It allocates nothing, so a handler of crashes may call it. */
const char *session_unknown_name(session *self);

/* For the session's own files. Each of the first three returns whether the request can go on. */
bool session_succeeded(session *self, om_plugin_result result);
/* For the worker's own steps, which return null or what went wrong. */
bool session_went_well(session *self, const char *failure);
bool session_knew_all_names(session *self);
json_t *session_failure_reply(session *self);
/* By all processes; 0 on the CPU. */
int64_t session_gpu_bytes_in_use(const session *self);

#endif
