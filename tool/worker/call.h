/* Builds what a native backend is given from a `load` request. */
#ifndef TOOL_WORKER_CALL_H
#define TOOL_WORKER_CALL_H

#include <opmark/plugin.h>

#include "model/protocol.h"

/* Owns the arrays that `call` points to. Names and texts are borrowed from the request. */
typedef struct owned_call {
    om_plugin_call call;
    om_tensor *tensors; /* the inputs, then the outputs that are not updated inputs */
    om_plugin_param *params;
    om_plugin_argument *arguments;
    void *state;
} owned_call;

/* `call` already holds its operator, threads and device. The tensors' `data` stays null. */
void call_build(owned_call *self, const load_request_message *request, size_t state_bytes);
/* The backend's operator under the first of the case's names that it has, or null. */
const om_plugin_op *call_find_op(const om_plugin *hosted, const load_request_message *request);

void call_free(owned_call *self);

#endif
