/* One case in a native worker. Each function answers the request of its name. */
#ifndef TOOL_SESSION_H
#define TOOL_SESSION_H

#include "worker/storage.h"

typedef struct session {
    json_t *request; /* the one that loaded the case */
    backend_call call;
    storage tensors;
    void *fresh_outputs[BACKEND_MAX_TENSORS];
    bool fresh, prepared;
    bool renews, poisons; /* what the block in hand does to outputs before each call */
    bool ungated;
    bool watches_copies, skipped; /* under --cold, whether each call writes its own outputs */
} session;

/* `call` has been given the operator, the threads and the device. */
json_t *session_load(session *self, json_t *request);
json_t *session_prepare(session *self, const json_t *request);
json_t *session_time(session *self, const json_t *request);
void session_unload(session *self);

#endif
