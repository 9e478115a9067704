#include "worker/session.h"

#include <opmark/cuda.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/system.h"
#include "base/text.h"
#include "model/channel.h"
#include "worker/system.h"

static json_t *failure(const session *self) {
    return channel_answer(self->call.unsupported ? "unsupported" : "crashed", self->call.message);
}

static bool gpu_did(session *self, const char *complaint) {
    return !complaint || BACKEND_REFUSE(&self->call, "%.500s", complaint);
}

/* Where the command finds the tensors. */
static json_t *addresses(const session *self) {
    json_t *list = json_array();
    for (int k = 0; k < self->tensors.count; k++) {
        const bool moved = k >= self->tensors.inputs && self->renews && !self->call.gpu;
        const void *at = moved ? self->fresh_outputs[k - self->tensors.inputs]
                               : self->tensors.tensors[k].copies[0];
        json_array_append_new(list, json_integer((json_int_t)(uintptr_t)at));
    }
    return list;
}

static bool has_huge_tensor(const json_t *request) {
    size_t index;
    const json_t *spec;
    json_array_foreach (json_object_get(request, "tensors"), index, spec)
        if (json_number(spec, "bytes") >= HUGE_TENSOR_BYTES)
            return true;
    return false;
}

json_t *session_load(session *self, json_t *request) {
    const bool fragmented = heap_is_fragmented();
    heap_start_case(has_huge_tensor(request));
    self->request = json_incref(request);
    self->fresh = json_flag(request, "fresh");
    self->call.params = json_object_get(request, "params");
    self->call.seed = (uint64_t)json_integer_value(json_object_get(request, "seed"));
    fault why;
    if (!storage_create(&self->tensors, &self->call, request, &why))
        return channel_answer("skipped", why.text);
    self->call.input_count = self->tensors.inputs;
    self->call.output_count = self->tensors.count - self->tensors.inputs;
    storage_select(&self->tensors, &self->call, self->tensors.count, 0);
    return json_pack("{so sb}", "tensors", addresses(self), "fragmented", fragmented);
}

json_t *session_prepare(session *self, const json_t *request) {
    fault why;
    if (!storage_spread(&self->tensors, json_object_get(request, "written"), &why))
        return channel_answer("crashed", why.text);
    /* On a copy that is never checked, so a backend that keeps these addresses is found out. */
    storage_select(&self->tensors, &self->call, self->tensors.count, self->tensors.copies - 1);
    self->prepared = self->call.unsupported = true;
    if (self->call.op->prepare && !self->call.op->prepare(&self->call))
        return failure(self);
    self->call.unsupported = false;
    return channel_answer("method", self->call.message);
}

static void free_output(session *self, int output) {
    if (self->call.gpu)
        om_cuda_free(self->call.device.index, self->fresh_outputs[output]);
    else
        om_free(self->fresh_outputs[output]);
    self->fresh_outputs[output] = NULL;
}

static bool renew_outputs(session *self) {
    for (int k = 0; k < self->call.output_count; k++) {
        const size_t bytes = self->tensors.tensors[self->tensors.inputs + k].bytes;
        void **output = &self->fresh_outputs[k];
        free_output(self, k);
        if (!self->call.gpu)
            *output = om_alloc(bytes);
        else if (om_cuda_alloc(self->call.device.index, bytes, output) != OM_OK)
            return BACKEND_REFUSE(&self->call, "%s", om_last_error());
        if (!(self->call.outputs[k].data = *output))
            return BACKEND_REFUSE(&self->call, "out of memory");
        if (self->poisons && self->call.gpu)
            self->call.gpu->plain_move(*output, NULL, bytes);
        else if (self->poisons)
            memset(*output, 0xff, bytes);
    }
    return true;
}

static bool repeat(session *self, int64_t calls) {
    bool (*const run)(backend_call *) = self->call.op->run;
    while (calls-- > 0)
        if ((self->renews && !renew_outputs(self)) || !run(&self->call))
            return false;
    return true;
}

static bool call_on_copy(session *self, int64_t copy) {
    storage_select(&self->tensors, &self->call, self->tensors.count, (int)copy);
    return repeat(self, 1);
}

/* The last copy only brings the code back. The last call is on the copy that the command checks. */
static bool time_cold_lap(session *self, int64_t calls, double *ns) {
    const int timed = self->watches_copies ? (int)calls : 0;
    storage_mark_outputs(&self->tensors, timed);
    storage_evict((size_t)json_number(self->request, "evict_bytes"));
    bool ok = call_on_copy(self, self->tensors.copies - 1);
    const int64_t start = clock_ns();
    while (ok && calls-- > 0)
        ok = call_on_copy(self, calls);
    *ns = (double)(clock_ns() - start);
    self->skipped |= ok && storage_has_marks(&self->tensors, timed);
    return ok;
}

/* A lap that waits for the device runs into the gate, and is then done again without one. */
static bool time_gpu_lap(session *self, int64_t calls, bool plain, double *ns) {
    const gpu_tools *gpu = self->call.gpu;
    const bool cold = !plain && json_flag(self->request, "cold");
    for (*ns = -1; *ns < 0; self->ungated |= *ns < 0) {
        if (!gpu_did(self, gpu->begin_lap(cold, !plain && !self->ungated)))
            return false;
        const bool ran = repeat(self, calls);
        const char *complaint = gpu->end_lap(ns);
        if (!ran || !gpu_did(self, complaint))
            return false;
    }
    return true;
}

static bool time_lap(session *self, int64_t calls, bool plain, double slowdown, double *ns) {
    if (self->call.gpu)
        return time_gpu_lap(self, calls, plain, ns);
    if (self->tensors.copies > 1 && !plain)
        return time_cold_lap(self, calls, ns);
    const int64_t start = clock_ns();
    const bool ok = repeat(self, calls);
    int64_t end = clock_ns();
    for (const int64_t due = end + (int64_t)((double)(end - start) * slowdown); end < due;)
        end = clock_ns();
    *ns = (double)(end - start);
    return ok;
}

static json_int_t page_faults(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

json_t *session_time(session *self, const json_t *request) {
    const int64_t per_lap = (int64_t)json_number(request, "per_lap");
    const bool plain = json_flag(request, "plain"), freezes = json_flag(request, "freeze");
    const double slowdown = json_number(request, "slowdown");
    fault why;
    if (!storage_spread(&self->tensors, json_object_get(request, "written"), &why))
        return channel_answer("crashed", why.text);
    self->poisons = json_flag(request, "poison");
    self->renews = self->fresh && !json_flag(request, "given");
    self->watches_copies = json_flag(request, "show") && !self->fresh;
    storage_select(&self->tensors, &self->call, self->tensors.count, 0);
    bool ok = repeat(self, (int64_t)json_number(request, "warm"));
    json_t *laps = json_array();
    const json_int_t faults_before = page_faults();
    for (int64_t left = (int64_t)json_number(request, "calls"); ok && left > 0; left -= per_lap) {
        double ns = 0;
        ok = time_lap(self, left < per_lap ? left : per_lap, plain, slowdown, &ns);
        if (ok && freezes)
            kill(getpid(), SIGSTOP);
        json_array_append_new(laps, json_real(ns));
    }
    const json_int_t faults = page_faults() - faults_before;
    if (ok && json_flag(request, "show") && !storage_collect(&self->tensors, &self->call, &why))
        ok = gpu_did(self, why.text);
    json_t *reply = !ok ? failure(self)
                    : self->skipped
                        ? channel_answer("wrong", "it left some copies of its output unwritten")
                        : json_pack("{sO sI so sb}", "laps", laps, "faults", faults, "tensors",
                                    addresses(self), "ungated", self->ungated);
    json_decref(laps);
    return reply;
}

void session_unload(session *self) {
    if (self->prepared && self->call.op->release)
        self->call.op->release(&self->call);
    for (int k = 0; k < self->call.output_count; k++)
        free_output(self, k);
    storage_free(&self->tensors);
    json_decref(self->request);
    memset(self, 0, sizeof *self);
    system_return_free_memory();
}
