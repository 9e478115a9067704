#include "worker/session.h"

#include <stdlib.h>

#include "base/system.h"
#include "base/ulimits.h"
#include "worker/system.h"

bool session_succeeded(session *self, om_plugin_result result) {
    self->result = result;
    return result == OM_PLUGIN_OK;
}

bool session_went_well(session *self, const char *failure) {
    om_plugin_call *call = &self->given.call;
    if (!failure)
        return true;
    snprintf(call->message, sizeof call->message, "%s", failure);
    return session_succeeded(self, OM_PLUGIN_FAILED);
}

const char *session_unknown_name(session *self) {
    om_plugin_call *call = &self->given.call;
    if (!*call->unknown)
        return NULL;
    snprintf(call->message, sizeof call->message,
             "it asked for '%.63s', but this case of %.100s has no such parameter or tensor",
             call->unknown, self->load.op);
    return call->message;
}

bool session_knew_all_names(session *self) {
    return !session_unknown_name(self) || session_succeeded(self, OM_PLUGIN_FAILED);
}

json_t *session_failure_reply(session *self) {
    const char *message = self->given.call.message;
    fault why;
    fault_set(&why, "%s%s", *message ? message : "the plug-in gave no reason",
              strcmp(message, "out of memory") == 0 ? ulimits_memory_note() : "");
    if (self->context->gpu && strstr(message, "out of memory"))
        return ENCODE(request_failure, .skipped = why.text);
    return self->result == OM_PLUGIN_UNSUPPORTED ? ENCODE(request_failure, .unsupported = why.text)
                                                 : ENCODE(request_failure, .crashed = why.text);
}

static bool has_huge_tensor(const json_t *specs) {
    for (size_t k = 0; k < json_array_size(specs); k++)
        if (wire_tensor_decode(json_array_get(specs, k)).bytes >= HUGE_TENSOR_BYTES)
            return true;
    return false;
}

int64_t session_gpu_bytes_in_use(const session *self) {
    size_t bytes = 0;
    if (self->context->gpu)
        self->context->gpu->memory_in_use(&bytes);
    return (int64_t)bytes;
}

json_t *session_load(session *self, const worker_context *context, json_t *request) {
    const load_request_message load = load_request_decode(request);
    const om_plugin_op *op = call_find_op(context->hosted, &load);
    if (!op)
        return ENCODE(request_failure, .unsupported = "no such operator");
    const bool fragmented = heap_is_fragmented();
    heap_start_case(has_huge_tensor(load.inputs) || has_huge_tensor(load.outputs));
    *self = (session){context, json_incref(request), load,
                      .given.call = {.op = op,
                                     .threads = context->threads,
                                     .device = context->device,
                                     .gpu = context->gpu_services}};
    call_build(&self->given, &load, context->hosted->state_bytes);
    fault why;
    if (!storage_create(&self->tensors, &load, &self->given, context->gpu, &why))
        return ENCODE(request_failure, .skipped = why.text);
    self->gpu_bytes_at_load = session_gpu_bytes_in_use(self);
    return ENCODE(load_reply, .tensors = storage_addresses_of_copies(&self->tensors),
                  .fragmented = fragmented);
}

static bool prepare_on(session *self, int copy) {
    om_plugin_call *call = &self->given.call;
    storage_select(&self->tensors, copy);
    if (!session_went_well(self, storage_restore(&self->tensors, copy)))
        return false;
    self->prepared = true;
    const bool ok = !call->op->prepare || session_succeeded(self, call->op->prepare(call));
    return session_knew_all_names(self) && ok;
}

/* One packed copy of a cold tensor would stay in the cache. So each copy gets a state of its own,
 * unless the plug-in keeps none. */
static bool prepare_other_copies(session *self) {
    om_plugin_call *call = &self->given.call;
    const int last = self->tensors.copies - 1;
    const size_t state_bytes = self->context->hosted->state_bytes;
    if (!self->tensors.has_marked_copies || !call->op->prepare || !call->state)
        return true;
    bool ok = true;
    self->states[last] = call->state;
    self->state_count = 1;
    for (int copy = last - 1; ok && copy >= 0; copy--, self->state_count++) {
        call->state = self->first_states[copy] = state_bytes ? zeroed(state_bytes, 1) : NULL;
        ok = prepare_on(self, copy);
        self->states[copy] = call->state;
    }
    return ok;
}

json_t *session_prepare(session *self, const json_t *request) {
    const json_t *written = prepare_request_decode(request).written;
    /* Not on the command's copy, so a backend that keeps these addresses is found out. */
    const bool ok = session_went_well(self, storage_spread_margins(&self->tensors)) &&
                    session_went_well(self, storage_spread(&self->tensors, written)) &&
                    prepare_on(self, self->tensors.copies - 1) && prepare_other_copies(self);
    return ok ? ENCODE(prepare_reply, .method = self->given.call.method)
              : session_failure_reply(self);
}

static void release(session *self) {
    om_plugin_call *call = &self->given.call;
    if (!self->state_count && call->op->release)
        call->op->release(call);
    for (int copy = self->tensors.copies - self->state_count; copy < self->tensors.copies; copy++) {
        call->state = self->states[copy];
        if (call->op->release)
            call->op->release(call);
        free(self->first_states[copy]);
    }
}

void session_unload(session *self) {
    if (self->prepared)
        release(self);
    storage_free(&self->tensors);
    call_free(&self->given);
    json_decref(self->load_json);
    memset(self, 0, sizeof *self);
    system_return_free_memory();
}
