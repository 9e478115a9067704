#include "measure/cell.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/system.h"
#include "measure/margins.h"
#include "model/elements.h"
#include "process/machine.h"
#include "worker/storage.h"

/* The clock is read once a lap, which must be long enough to make that negligible. */
enum { MIN_LAP_NS = 10000, MAX_LAPS = 1000 };
/* Events are coarser than that, and a gate can hold back only so many launches. */
enum { MIN_GPU_LAP_NS = 100000, MAX_GPU_LAP = 16, MAX_GPU_LAPS = 10000 };

void cell_fail(cell *self, cell_status status, const char *format, ...) {
    if (!cell_ok(self))
        return;
    self->status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->reason.text, sizeof self->reason.text, format, arguments);
    va_end(arguments);
}

static void note_written(cell *self, int tensor, int64_t offset, int64_t bytes) {
    if (cell_ok(self))
        json_array_append_new(self->written,
                              json_pack("[iII]", tensor, (json_int_t)offset, (json_int_t)bytes));
}

static void tell(cell *self, json_t *request) {
    json_object_set(request, "written", self->written);
    worker_tell(self->who, request);
    json_array_clear(self->written);
}

/* Null if the cell has failed, now or before. */
static json_t *ask(cell *self, json_t *request, double timeout_s) {
    if (!cell_ok(self)) {
        json_decref(request);
        return NULL;
    }
    tell(self, request);
    json_t *reply;
    self->status = worker_hear(self->who, timeout_s, &reply, &self->reason);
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
        require_access(self,
                       system_write_memory(self->who->worker.pid, address, from, (size_t)bytes));
}

static void read_worker(cell *self, uint64_t address, void *to, int64_t bytes) {
    if (cell_ok(self))
        require_access(self, system_read_memory(self->who->worker.pid, address, to, (size_t)bytes));
    if (!cell_ok(self))
        memset(to, 0, (size_t)bytes);
}

static json_t *describe_tensors(json_t *list, const case_tensor *tensors, int count) {
    for (const case_tensor *tensor = tensors; tensor < tensors + count; tensor++) {
        const om_tensor *view = &tensor->view;
        json_array_append_new(list, json_pack("{ss so so sI}", "dtype", om_dtype_name(view->dtype),
                                              "shape", json_of_ints(view->shape, view->rank),
                                              "strides", json_of_ints(view->strides, view->rank),
                                              "bytes", (json_int_t)case_tensor_bytes(tensor)));
    }
    return list;
}

static int64_t evict_bytes(void) {
    return 2 * machine_last_cache_bytes();
}

/* One is spare. A case that outgrows the caches evicts itself. */
int cell_copies(const bench_case *c, const settings *with) {
    if (!with->cold || with->on_gpu || c->bytes >= evict_bytes())
        return 1;
    const int64_t span =
        case_total_bytes(c->inputs, c->input_count) + case_total_bytes(c->outputs, c->output_count);
    return (int)fmin(2 + floor((double)evict_bytes() / fmax((double)span, 1)), MAX_COPIES);
}

static json_t *load_request(const cell *self, const bench_case *c, uint64_t seed) {
    json_t *keywords = json_array();
    for (const param_def *param = c->op->params; param->name; param++)
        if (param->keyword && case_has(c, param->name))
            json_array_append_new(keywords, json_string(param->name));
    json_t *tensors = describe_tensors(describe_tensors(json_array(), c->inputs, c->input_count),
                                       c->outputs, c->output_count);
    return json_pack("{ss ss sO so so si sb sI sb si sI}", "do", "load", "op", c->op->name,
                     "params", c->params, "keywords", keywords, "tensors", tensors, "inputs",
                     c->input_count, "fresh", self->fresh, "seed", (json_int_t)(seed >> 1), "cold",
                     self->with->cold, "copies", self->copies, "evict_bytes",
                     (json_int_t)evict_bytes());
}

static void read_addresses(const json_t *reply, int first, uint64_t *addresses) {
    const json_t *all = json_object_get(reply, "tensors");
    for (size_t k = 0; k < CASE_MAX_TENSORS; k++)
        addresses[k] = (uint64_t)json_integer_value(json_array_get(all, (size_t)first + k));
}

static void write_input(cell *self, const bench_case *c, int input, int64_t offset, int64_t bytes) {
    write_worker(self, self->inputs[input] + (uint64_t)offset,
                 (const char *)c->inputs[input].view.data + offset, bytes);
    note_written(self, input, offset, bytes);
}

static void visit_margins(cell *self, bool (*visit)(const guarded_tensor *, fault *)) {
    const bench_case *c = self->loaded;
    for (int k = 0; cell_ok(self) && k < c->input_count + c->output_count; k++) {
        const bool is_input = k < c->input_count;
        const int index = is_input ? k : k - c->input_count;
        const guarded_tensor tensor = {self->who->worker.pid,
                                       is_input ? self->inputs[index] : self->given[index],
                                       is_input ? &c->inputs[index] : &c->outputs[index],
                                       is_input ? "input" : "output", index};
        fault overrun = {0};
        require_access(self, visit(&tensor, &overrun));
        if (*overrun.text)
            cell_fail(self, STATUS_WRONG, "%s", overrun.text);
    }
}

static int64_t stretch_at(int64_t offset, int64_t bytes) {
    return bytes - offset < (int64_t)sizeof(window_bytes) ? bytes - offset
                                                          : (int64_t)sizeof(window_bytes);
}

/* All bits set are NaN in every float type, and no valid bool. As NaN and -1 can be right answers,
 * every other poison is a finite number instead. */
static void poison_given(cell *self) {
    static window_bytes poison;
    memset(&poison, self->poisonings++ % 2 ? 0x7b : 0xff, sizeof poison);
    for (int k = 0; cell_ok(self) && k < self->loaded->output_count; k++) {
        const int64_t bytes = case_tensor_bytes(&self->loaded->outputs[k]);
        for (int64_t offset = 0; offset < bytes; offset += sizeof poison)
            write_worker(self, self->given[k] + (uint64_t)offset, &poison,
                         stretch_at(offset, bytes));
        note_written(self, self->loaded->input_count + k, 0, bytes);
    }
}

/* Only the outputs that the worker keeps have margins. A plug-in starts on those even in a fresh
 * case, so that an overrun is found before it can damage the worker's heap. */
static void call_first(cell *self) {
    self->gives = backend_is_plugin(&self->who->spec) && !self->with->on_gpu;
    self->check_due = true;
    if (!self->fresh || self->gives)
        poison_given(self);
    cell_time(self, 0, 1, false);
    self->gives = false;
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

/* A worker whose heap would change the figures makes way for a new one. */
static json_t *ask_to_load(cell *self, const bench_case *c, uint64_t seed) {
    json_t *reply = ask(self, load_request(self, c, seed), self->timeout_s);
    if (!json_flag(reply, "fragmented"))
        return reply;
    json_decref(reply);
    fault why;
    if (worker_start(self->who, self->with->timeout_s, &why) != START_OK)
        cell_fail(self, STATUS_CRASHED, "the worker did not start again: %s", why.text);
    return ask(self, load_request(self, c, seed), self->timeout_s);
}

void cell_load(cell *self, const bench_case *c, uint64_t seed) {
    if (!cell_ok(self))
        return;
    process_clear_log(&self->who->worker);
    self->loaded = c;
    self->fresh = case_is(c, "out", "fresh");
    self->copies = cell_copies(c, self->with);
    self->written = json_array();
    json_t *reply = ask_to_load(self, c, seed);
    read_addresses(reply, 0, self->inputs);
    read_addresses(reply, c->input_count, self->outputs);
    read_addresses(reply, c->input_count, self->given);
    json_decref(reply);
    for (int k = 0; k < c->input_count && c->inputs[k].view.data; k++)
        write_input(self, c, k, 0, case_tensor_bytes(&c->inputs[k]));
    visit_margins(self, margins_fill);
    if (!cell_ok(self))
        return;

    const int64_t before = system_mark_memory(self->who->worker.pid);
    prepare(self);
    call_first(self);
    if (!cell_ok(self))
        return;
    self->first_call_ns += self->call_ns;
    /* Small outputs can hide in pages that were already resident. */
    const int64_t growth = system_peak_memory(self->who->worker.pid) - before;
    const int64_t outputs = case_total_bytes(c->outputs, c->output_count);
    self->peak_bytes =
        case_total_bytes(c->inputs, c->input_count) + (growth > outputs ? growth : outputs);
    cell_check(self);
}

void cell_unload(cell *self) {
    json_t *reply = NULL;
    fault why;
    if (self->loaded && self->who->worker.pid) {
        const cell_status status =
            worker_ask(self->who, json_pack("{ss}", "do", "unload"), self->timeout_s, &reply, &why);
        if (status != STATUS_OK)
            cell_fail(self, status, "%s", why.text);
    }
    json_decref(reply);
    json_decref(self->written);
    self->written = NULL;
    self->loaded = NULL;
}

void cell_free(cell *self) {
    free(self->samples.values);
    free(self->laps.values);
    free(self->faults.values);
}

void cell_update_inputs(cell *self, const case_inputs *inputs) {
    for (const patch *at = inputs->patches; at < inputs->patches + inputs->patch_count; at++)
        write_input(self, inputs->of, at->input, at->offset, at->bytes);
}

void cell_poison(cell *self) {
    self->check_due = true;
    if (!self->fresh)
        poison_given(self);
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
    visit_margins(self, margins_check);
    for (int input = 0; input < self->loaded->input_count; input++)
        if (!input_is_intact(self, input))
            cell_fail(self, STATUS_WRONG, "it changed its input");
    worker_outputs outputs = {{read_outputs}, self};
    if (cell_ok(self))
        self->loaded->op->check(self->loaded, &outputs.base, &self->checks);
    if (self->checks.unjudged)
        cell_fail(self, STATUS_SKIPPED, "%s", self->checks.reason);
    if (self->checks.wrong)
        cell_fail(self, STATUS_WRONG, "%s%s", self->check_count ? "right at first, but later " : "",
                  self->checks.reason);
    self->check_count++;
    self->check_due = false;
    self->checking_ns += (double)(clock_ns() - start);
}

static int64_t calls_per_lap(const cell *self, int64_t calls, bool record) {
    const double call_ns = fmax(self->call_ns, 1);
    double wanted = fmax(MIN_LAP_NS / call_ns, (double)calls / MAX_LAPS);
    if (self->with->on_gpu && record)
        wanted = fmax(self->with->cold ? 1 : fmin(MIN_GPU_LAP_NS / call_ns, MAX_GPU_LAP),
                      (double)calls / MAX_GPU_LAPS);
    else if (self->with->on_gpu) /* few waits for the device */
        wanted = (double)calls;
    else if (self->copies > 1 && record)
        wanted = self->copies - 1;
    return (int64_t)fmin(ceil(wanted), (double)calls);
}

static json_t *time_request(const cell *self, int64_t warm, int64_t calls, int64_t per_lap,
                            bool record) {
    return json_pack("{ss sI sI sI sb sb sb sb sf}", "do", "time", "warm", (json_int_t)warm,
                     "calls", (json_int_t)calls, "per_lap", (json_int_t)per_lap, "show",
                     self->check_due, "poison", self->auditing, "given", self->gives, "plain",
                     !record, "slowdown", self->who->spec.slowdown);
}

static bool has_laps(const json_t *reply, int64_t count) {
    for (int64_t k = 0; k < count; k++) {
        const json_t *lap = json_array_get(json_object_get(reply, "laps"), (size_t)k);
        if (!json_is_number(lap) || fabs(json_number_value(lap)) > (double)INT64_MAX)
            return false;
    }
    return true;
}

static void time_block(cell *self, int64_t warm, int64_t calls, int64_t per_lap, bool record) {
    /* The limit is on one call; a long block of short ones gets the time that it should take. */
    const double lap_s = self->with->cold || self->with->on_gpu ? 0.05 : 0;
    const double timeout_s = self->timeout_s + 4e-9 * self->call_ns * (double)(warm + calls - 1) +
                             lap_s * (double)calls / (double)per_lap;
    json_t *reply = ask(self, time_request(self, warm, calls, per_lap, record), timeout_s);
    if (!reply)
        return;
    const int64_t laps = (calls + per_lap - 1) / per_lap;
    if (!has_laps(reply, laps)) {
        cell_fail(self, STATUS_CRASHED, "the worker's reply lacks the times of its calls");
        process_end(&self->who->worker, NULL);
        json_decref(reply);
        return;
    }
    if (self->fresh)
        read_addresses(reply, self->loaded->input_count, self->outputs);
    self->ungated = json_flag(reply, "ungated");
    const double faults = fmax(json_number(reply, "faults"), 0);
    double total_ns = 0;
    for (int64_t done = 0; done < calls; done += per_lap) {
        const json_t *lap =
            json_array_get(json_object_get(reply, "laps"), (size_t)(done / per_lap));
        const double lap_ns = fmax(json_number_value(lap), 1);
        total_ns += lap_ns;
        if (record)
            series_add(&self->laps, lap_ns / fmin((double)per_lap, (double)(calls - done)));
    }
    json_decref(reply);
    self->call_ns = total_ns / (double)calls;
    if (record) {
        series_add(&self->samples, self->call_ns);
        /* A cold lap starts with a spare call. */
        series_add(&self->faults, faults / (double)(calls + (self->copies > 1 ? laps : 0)));
        self->calls += calls;
        self->repeats |= warm + calls > 1;
        self->spent_ns += total_ns;
        self->longest_lap = per_lap > self->longest_lap ? per_lap : self->longest_lap;
    }
}

void cell_time(cell *self, int64_t warm, int64_t calls, bool record) {
    time_block(self, warm, calls, calls_per_lap(self, calls, record), record);
}

double cell_time_by_both_clocks(cell *self, int64_t calls) {
    const int64_t start = clock_ns();
    time_block(self, 0, calls, calls, false);
    return (double)(clock_ns() - start);
}

void cell_audit_on_return(cell *self) {
    poison_given(self);
    if (!cell_ok(self))
        return;
    json_t *request = time_request(self, 0, 1, 1, false), *reply;
    json_object_set_new(request, "given", json_true());
    json_object_set_new(request, "freeze", json_true());
    tell(self, request);
    const bool paused = worker_await_pause(self->who, self->timeout_s);
    memcpy(self->outputs, self->given, sizeof self->outputs);
    if (paused)
        cell_check(self);
    if (self->status == STATUS_WRONG)
        fault_set(&self->reason, "its work was not done when it returned: %s",
                  self->checks.wrong ? self->checks.reason : self->reason.text);
    fault why;
    const cell_status status = worker_hear(self->who, paused ? self->timeout_s : 0, &reply, &why);
    if (status != STATUS_OK)
        cell_fail(self, status, "%s", why.text);
    else if (!paused)
        cell_fail(self, STATUS_WRONG, "it kept its worker from pausing");
    json_decref(reply);
}

void cell_audit(cell *self, bool poison) {
    if (poison)
        cell_poison(self);
    self->check_due = self->auditing = true;
    cell_time(self, 0, 1, false);
    self->auditing = false;
    cell_check(self);
}
