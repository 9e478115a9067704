#include "ops/python/reference.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "model/case.h"
#include "model/elements.h"
#include "process/machine.h"

static python_reference *reference_of(const bench_case *c) {
    return (python_reference *)c->op->context;
}

python_reference *reference_new(const char *name, const char *label, bool verbose) {
    python_reference *self = zeroed(1, sizeof *self);
    self->process = (worker_process){{BACKEND_REFERENCE, must(strdup(label)), must(strdup(name))},
                                     {1, machine_first_core(1), verbose}};
    self->lost = json_object();
    self->seeds = json_object();
    return self;
}

void reference_free(python_reference *self) {
    worker_free(&self->process);
    json_decref(self->lost);
    json_decref(self->seeds);
    json_decref(self->filled);
    free(self);
}

static cell_status request_of(python_reference *self, json_t *request, json_t **reply, fault *why) {
    static const double timeout_s = 600;
    *reply = NULL;
    if (self->process.worker.pid || worker_start(&self->process, 0, why) == START_OK)
        return worker_ask(&self->process, request, timeout_s, reply, why);
    json_decref(request);
    return STATUS_CRASHED;
}

json_t *reference_ask(python_reference *self, request_action what, json_t *fields, fault *why) {
    json_t *reply;
    request_of(self, request_to(what, fields), &reply, why);
    return reply;
}

/* Null if the Python code has failed, now or earlier in this case, and `failure` then says why. */
static json_t *ask(const bench_case *c, request_action what, reference_request_message request) {
    python_reference *self = reference_of(c);
    fault why;
    if (*self->failure.text)
        return NULL;
    request.op = c->op->name;
    request.params = json_incref(c->params);
    request.definition = json_incref(c->op->source);
    json_t *reply, *fields = reference_request_encode(request);
    if (request_of(self, request_to(what, fields), &reply, &why) == STATUS_SKIPPED)
        self->failure = why;
    else if (!reply)
        fault_set(&self->failure, "%s fails on this case: %s", self->process.spec.label, why.text);
    return reply;
}

static bool require_access(python_reference *self, bool granted) {
    if (!granted)
        fault_set(&self->failure, "cannot reach the memory of %s: %s", self->process.spec.label,
                  strerror(errno));
    return granted;
}

static void read_axes(const json_t *list, int64_t *values) {
    for (size_t axis = 0; axis < OM_MAX_RANK; axis++)
        values[axis] = json_integer_value(json_array_get(list, axis));
}

static bool add_tensor(bench_case *c, const wire_tensor_message *wire, tensor_role role,
                       fault *why) {
    int64_t shape[OM_MAX_RANK], strides[OM_MAX_RANK];
    read_axes(wire->shape, shape);
    read_axes(wire->strides, strides);
    const tensor_spec spec = {wire->name,
                              wire->updated ? TENSOR_UPDATED : role,
                              dtype_named(wire->dtype),
                              (int)json_array_size(wire->shape),
                              shape,
                              strides,
                              .form = wire->in_list      ? TENSOR_IN_LIST
                                      : wire->empty_list ? TENSOR_EMPTY_LIST
                                                         : TENSOR_SINGLE,
                              .absent = wire->absent,
                              .marks = {wire->constant, wire->cold, wire->varied, wire->optional}};
    if (spec.dtype == OM_DTYPE_COUNT)
        return REFUSE(why, "%s of %s has the unsupported dtype %s", wire->name, c->op->name,
                      wire->dtype);
    if (!case_add_tensor(c, &spec, why))
        return false;
    if (role == TENSOR_OUTPUT)
        return true;
    case_tensor *input = &c->inputs[c->input_count - 1];
    input->group = input->span > 0 ? input->span : 1; /* Python draws whole inputs only */
    if (wire->touched > 0 && wire->touched < input->touched)
        input->touched = wire->touched;
    if (wire->updated)
        c->outputs[input->twin].touched = input->touched;
    return true;
}

static bool add_tensors(bench_case *c, const json_t *list, tensor_role role, fault *why) {
    for (size_t k = 0; k < json_array_size(list); k++) {
        const wire_tensor_message wire = wire_tensor_decode(json_array_get(list, k));
        if (!add_tensor(c, &wire, role, why))
            return false;
    }
    return true;
}

/* Of dense float64 copies, which a broadcast tensor needs in full. */
static double widened_bytes(const case_tensor *tensors, int count) {
    double elements = 0;
    for (const case_tensor *tensor = tensors; tensor < tensors + count; tensor++)
        elements += fmax((double)tensor->span, (double)om_tensor_elements(&tensor->view));
    return elements * sizeof(double);
}

static bool set_figures(bench_case *c, const describe_reply_message *reply, fault *why) {
    /* The reference process holds so many copies of each tensor while it measures the noise. */
    enum { INPUT_COPIES = 4, OUTPUT_COPIES = 12 };
    c->check_bytes = (int64_t)fmin(INPUT_COPIES * widened_bytes(c->inputs, c->input_count) +
                                       OUTPUT_COPIES * widened_bytes(c->outputs, c->output_count),
                                   0x1p60);
    if (reply->check_bytes > 0)
        c->check_bytes = reply->check_bytes;
    if (reply->bytes)
        c->bytes = (int64_t)fmin(fmax(json_number_value(reply->bytes), 0), 0x1p60);
    c->flops = fmax(reply->flops, 0);
    c->limit = c->input_count > 0 && !reply->only_writes ? LIMIT_COPY : LIMIT_FILL;
    c->flops_dtype = dtype_named(reply->flops_dtype);
    return !*reply->flops_dtype || c->flops_dtype != OM_DTYPE_COUNT ||
           REFUSE(why, "the flops of %s have the unsupported dtype %s", c->op->name,
                  reply->flops_dtype);
}

static bool take_description(bench_case *c, const describe_reply_message *reply, fault *why) {
    if (*reply->refused)
        return REFUSE(why, "%s", reply->refused);
    if (reply->params) {
        json_object_clear(c->params);
        json_object_update(c->params, reply->params);
    }
    c->call = json_incref(reply->call);
    c->note = text_short("%s", reply->note);
    c->tf32 = reply->tf32;
    c->own_values = reply->own_values;
    snprintf(c->checked, sizeof c->checked, "%s", reply->checked);
    return add_tensors(c, reply->inputs, TENSOR_INPUT, why) &&
           add_tensors(c, reply->outputs, TENSOR_OUTPUT, why) && set_figures(c, reply, why);
}

/* A case is described several times in a run. One that is lost is remembered, since it may have
 * ended the process, which takes seconds to start again. */
static bool describe(bench_case *c, fault *why) {
    python_reference *self = reference_of(c);
    char *params = must(json_dumps(c->params, JSON_COMPACT | JSON_SORT_KEYS));
    char *key = text_format("%s%s", c->op->name, params);
    fault_set(&self->failure, "%s", json_text(self->lost, key));
    json_t *json = ask(c, DO_describe, (reference_request_message){0});
    self->filled_case = NULL;
    if (!json) {
        c->lost = must(strdup(self->failure.text));
        json_object_set_new(self->lost, key, text_to_json(c->lost));
    }
    const describe_reply_message reply = describe_reply_decode(json);
    const bool ok = !json || take_description(c, &reply, why);
    json_decref(json);
    free(params);
    free(key);
    return ok;
}

static uint64_t address_at(const json_t *addresses, int index) {
    return (uint64_t)json_integer_value(json_array_get(addresses, (size_t)index));
}

static void make_inputs(const bench_case *c, uint64_t seed) {
    python_reference *self = reference_of(c);
    json_decref(self->filled);
    self->filled = ask(c, DO_fill, (reference_request_message){.seed = (int64_t)(seed >> 1)});
    self->filled_case = c;
    self->filled_seed = seed;
    json_object_set_new(self->seeds, c->id, json_integer((json_int_t)seed));
}

/* After a failure, backends get zeros until the next check ends the case. */
static void fill(const bench_case *c, int input, int64_t first, int64_t count, uint64_t seed) {
    (void)first, (void)count;
    python_reference *self = reference_of(c);
    void *data = c->inputs[input].view.data;
    const size_t bytes = (size_t)case_tensor_bytes(&c->inputs[input]);
    if (c != self->filled_case || seed != self->filled_seed)
        make_inputs(c, seed);
    const uint64_t address = address_at(fill_reply_decode(self->filled).inputs, input);
    if (!self->filled ||
        !require_access(self, system_read_memory(self->process.worker.pid, address, data, bytes)))
        memset(data, 0, bytes);
}

/* Copies a backend's output to the reference process. */
static void pass_on(const bench_case *c, readback *outputs, int output) {
    static unsigned char piece[128 << 10];
    python_reference *self = reference_of(c);
    const case_tensor *tensor = &c->outputs[output];
    const int64_t size = (int64_t)om_dtype_size(tensor->view.dtype);
    const int64_t step = (int64_t)sizeof piece / size;
    const uint64_t address = address_at(fill_reply_decode(self->filled).outputs, output);
    for (int64_t first = 0; first < tensor->span && !*self->failure.text; first += step) {
        const int64_t count = tensor->span - first < step ? tensor->span - first : step;
        outputs->read(outputs, output, first, count, piece);
        require_access(self, system_write_memory(self->process.worker.pid,
                                                 address + (uint64_t)(first * size), piece,
                                                 (size_t)(count * size)));
    }
}

static void check(const bench_case *c, readback *outputs, verdict *result) {
    /* The process has turned to another case since it drew the inputs, or there are none. */
    if (c != reference_of(c)->filled_case)
        make_inputs(c,
                    (uint64_t)json_integer_value(json_object_get(reference_of(c)->seeds, c->id)));
    for (int k = 0; k < c->output_count; k++)
        pass_on(c, outputs, k);
    if (!result->memo)
        result->memo = ++reference_of(c)->cells;
    json_t *json = ask(c, DO_check, (reference_request_message){.cell = (int64_t)result->memo});
    const check_reply_message reply = check_reply_decode(json);
    result->error = fmax(result->error, reply.error);
    result->undecided = reply.undecided;
    snprintf(result->checked, sizeof result->checked, "%s", reply.checked);
    if (*reply.mismatch)
        verdict_fail(result, "%s", reply.mismatch);
    if (!json) {
        verdict_fail(result, "%s", reference_of(c)->failure.text);
        result->wrong = false;
        result->unjudged = true;
    }
    json_decref(json);
}

static void guess_variants(bench_case *c) {
    json_t *reply = ask(c, DO_variants, (reference_request_message){0});
    c->variants = json_incref(variants_reply_decode(reply).variants);
    json_decref(reply);
}

void reference_serve(python_reference *self, op_def *op) {
    op->context = self;
    op->describe = describe;
    op->fill = fill;
    op->check = check;
    op->guess_variants = guess_variants;
    op->dear_inputs = true;
}
