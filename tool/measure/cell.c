#include "measure/cell.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "case/elements.h"

/* The clock is read once a lap, which must be long enough to make that negligible. */
enum { MIN_LAP_NS = 10000, MAX_LAPS = 1000 };

void cell_fail(cell *self, cell_status status, const char *format, ...) {
    if (!cell_ok(self))
        return;
    self->status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->reason.text, sizeof self->reason.text, format, arguments);
    va_end(arguments);
}

/* Null if the cell has failed, now or before. */
static json_t *ask(cell *self, json_t *request, double timeout_s) {
    if (!cell_ok(self)) {
        json_decref(request);
        return NULL;
    }
    json_t *reply;
    self->status = contender_ask(self->who, request, timeout_s, &reply, &self->reason);
    return reply;
}

static void require_access(cell *self, bool granted) {
    if (granted)
        return;
    const bool forbidden = errno == EPERM || errno == ENOSYS;
    cell_fail(self, STATUS_CRASHED, "cannot reach the worker's memory: %s%s", strerror(errno),
              forbidden ? "; opmark needs process_vm_readv and process_vm_writev on its children"
                        : "");
}

static void write_worker(cell *self, uint64_t address, const void *from, int64_t bytes) {
    if (cell_ok(self))
        require_access(self, process_write(&self->who->worker, address, from, (size_t)bytes));
}

static void read_worker(cell *self, uint64_t address, void *to, int64_t bytes) {
    if (cell_ok(self))
        require_access(self, process_read(&self->who->worker, address, to, (size_t)bytes));
    if (!cell_ok(self))
        memset(to, 0, (size_t)bytes);
}

static json_t *describe_tensors(const case_tensor *tensors, int count) {
    json_t *list = json_array();
    for (const case_tensor *tensor = tensors; tensor < tensors + count; tensor++) {
        const om_tensor *view = &tensor->view;
        json_array_append_new(list, json_pack("{ss so so sI}", "dtype", om_dtype_name(view->dtype),
                                              "shape", json_of_ints(view->shape, view->rank),
                                              "strides", json_of_ints(view->strides, view->rank),
                                              "bytes", (json_int_t)case_tensor_bytes(tensor)));
    }
    return list;
}

static json_t *load_request(const bench_case *c, uint64_t seed, bool fresh) {
    json_t *keywords = json_array();
    for (const param_def *param = c->op->params; param->name; param++)
        if (param->keyword && case_has(c, param->name))
            json_array_append_new(keywords, json_string(param->name));
    return json_pack("{ss ss sO so so so sb sI}", "do", "load", "op", c->op->name, "params",
                     c->params, "keywords", keywords, "inputs",
                     describe_tensors(c->inputs, c->input_count), "outputs",
                     describe_tensors(c->outputs, c->output_count), "fresh", fresh, "seed",
                     (json_int_t)(seed >> 1));
}

static void read_addresses(const json_t *reply, const char *key, uint64_t *addresses) {
    for (size_t k = 0; k < CASE_MAX_TENSORS; k++)
        addresses[k] = (uint64_t)json_integer_value(json_array_get(json_object_get(reply, key), k));
}

static void prepare(cell *self) {
    const int64_t start = clock_ns();
    json_t *reply = ask(self, json_pack("{ss}", "do", "prepare"), self->timeout_s);
    self->first_call_ns = self->prepare_ns = (double)(clock_ns() - start);
    self->allocates = !self->fresh && json_flag(reply, "allocates");
    self->fresh |= self->allocates;
    snprintf(self->method, sizeof self->method, "%s", json_text(reply, "method"));
    json_decref(reply);
}

void cell_load(cell *self, const bench_case *c, uint64_t seed) {
    if (!cell_ok(self))
        return;
    process_clear_log(&self->who->worker);
    self->loaded = c;
    self->fresh = case_is(c, "out", "fresh");
    json_t *reply = ask(self, load_request(c, seed, self->fresh), self->timeout_s);
    read_addresses(reply, "inputs", self->inputs);
    read_addresses(reply, "outputs", self->outputs);
    json_decref(reply);
    for (int k = 0; k < c->input_count && c->inputs[k].view.data; k++)
        write_worker(self, self->inputs[k], c->inputs[k].view.data,
                     case_tensor_bytes(&c->inputs[k]));
    if (!cell_ok(self))
        return;

    const int64_t before = process_mark_memory(&self->who->worker);
    prepare(self);
    cell_poison(self);
    cell_time(self, 0, 1, false);
    if (!cell_ok(self))
        return;
    self->first_call_ns += self->call_ns;
    /* Small outputs can hide in pages that were already resident. */
    const int64_t growth = process_peak_memory(&self->who->worker) - before;
    const int64_t outputs = case_total_bytes(c->outputs, c->output_count);
    self->peak_bytes =
        case_total_bytes(c->inputs, c->input_count) + (growth > outputs ? growth : outputs);
    cell_check(self);
}

void cell_unload(cell *self) {
    json_t *reply = NULL;
    fault why;
    if (self->loaded && self->who->worker.pid) {
        const cell_status status = contender_ask(self->who, json_pack("{ss}", "do", "unload"),
                                                 self->timeout_s, &reply, &why);
        if (status != STATUS_OK)
            cell_fail(self, status, "%s", why.text);
    }
    json_decref(reply);
    self->loaded = NULL;
}

void cell_free(cell *self) {
    free(self->samples.values);
    free(self->laps.values);
}

void cell_update_inputs(cell *self, const stimulus *inputs) {
    for (const patch *at = inputs->patches; at < inputs->patches + inputs->patch_count; at++)
        write_worker(self, self->inputs[at->input] + (uint64_t)at->offset,
                     (const char *)inputs->of->inputs[at->input].view.data + at->offset, at->bytes);
}

static int64_t stretch_at(int64_t offset, int64_t bytes) {
    return bytes - offset < (int64_t)sizeof(window_bytes) ? bytes - offset
                                                          : (int64_t)sizeof(window_bytes);
}

/* All bits set: NaN in every float type, and no valid bool. */
void cell_poison(cell *self) {
    static window_bytes poison;
    self->check_due = true;
    if (!poison.at[0])
        memset(&poison, 0xff, sizeof poison);
    for (int k = 0; cell_ok(self) && !self->fresh && k < self->loaded->output_count; k++) {
        const int64_t bytes = case_tensor_bytes(&self->loaded->outputs[k]);
        for (int64_t offset = 0; offset < bytes; offset += sizeof poison)
            write_worker(self, self->outputs[k] + (uint64_t)offset, &poison,
                         stretch_at(offset, bytes));
    }
}

static bool input_is_intact(cell *self, int input) {
    const case_tensor *tensor = &self->loaded->inputs[input];
    const int64_t bytes = case_tensor_bytes(tensor);
    window_bytes theirs;
    for (int64_t offset = 0; offset < bytes; offset += sizeof theirs) {
        const int64_t length = stretch_at(offset, bytes);
        read_worker(self, self->inputs[input] + (uint64_t)offset, &theirs, length);
        if (memcmp(&theirs, (const char *)tensor->view.data + offset, (size_t)length) != 0)
            return false;
    }
    return true;
}

typedef struct worker_outputs {
    readback base;
    cell *of;
} worker_outputs;

static void read_outputs(readback *base, int output, int64_t first, int64_t count, void *to) {
    cell *self = ((worker_outputs *)base)->of;
    const int64_t size = (int64_t)om_dtype_size(self->loaded->outputs[output].view.dtype);
    read_worker(self, self->outputs[output] + (uint64_t)(first * size), to, count * size);
}

void cell_check(cell *self) {
    if (!cell_ok(self) || !self->loaded->op->check)
        return;
    const int64_t start = clock_ns();
    for (int input = 0; input < self->loaded->input_count; input++)
        if (!input_is_intact(self, input))
            cell_fail(self, STATUS_WRONG, "it changed its input");
    worker_outputs outputs = {{read_outputs}, self};
    if (cell_ok(self))
        self->loaded->op->check(self->loaded, &outputs.base, &self->checks);
    if (self->checks.wrong)
        cell_fail(self, STATUS_WRONG, "%s%s", self->check_count ? "right at first, but later " : "",
                  self->checks.reason);
    self->check_count++;
    self->check_due = false;
    self->checking_ns += (double)(clock_ns() - start);
}

static void add_value(series *to, double value) {
    *APPEND(to->values, to->count) = value;
}

static int64_t calls_per_lap(const cell *self, int64_t calls) {
    const double wanted = fmax(MIN_LAP_NS / fmax(self->call_ns, 1), (double)calls / MAX_LAPS);
    return (int64_t)fmin(ceil(wanted), (double)calls);
}

void cell_time(cell *self, int64_t warm, int64_t calls, bool record) {
    const int64_t per_lap = calls_per_lap(self, calls);
    /* The limit is on one call; a long block of short ones gets the time that it should take. */
    const double timeout_s = self->timeout_s + 4e-9 * self->call_ns * (double)(warm + calls - 1);
    json_t *reply = ask(self,
                        json_pack("{ss sI sI sI sb sb}", "do", "time", "warm", (json_int_t)warm,
                                  "calls", (json_int_t)calls, "per_lap", (json_int_t)per_lap,
                                  "show", self->check_due, "poison", self->auditing),
                        timeout_s);
    if (!reply)
        return;
    if (self->fresh)
        read_addresses(reply, "outputs", self->outputs);
    double total_ns = 0;
    for (int64_t done = 0; done < calls; done += per_lap) {
        const json_t *lap =
            json_array_get(json_object_get(reply, "laps"), (size_t)(done / per_lap));
        const double lap_ns = fmax(json_number_value(lap), 1);
        total_ns += lap_ns;
        if (record)
            add_value(&self->laps, lap_ns / fmin((double)per_lap, (double)(calls - done)));
    }
    json_decref(reply);
    self->call_ns = total_ns / (double)calls;
    if (record) {
        add_value(&self->samples, self->call_ns);
        self->calls += calls;
        self->repeats |= warm + calls > 1;
        self->spent_ns += total_ns;
        self->longest_lap = per_lap > self->longest_lap ? per_lap : self->longest_lap;
    }
}

void cell_audit(cell *self, bool poison) {
    if (poison)
        cell_poison(self);
    self->check_due = self->auditing = true;
    cell_time(self, 0, 1, false);
    self->auditing = false;
    cell_check(self);
}
