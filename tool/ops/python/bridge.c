#include "ops/python/bridge.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/checksum.h"
#include "base/system.h"
#include "model/case.h"
#include "model/elements.h"
#include "process/machine.h"
#include "process/worker_process.h"

static const double REFERENCE_TIMEOUT_S = 600;

typedef struct python_operator {
    op_def op;
    worker_process reference;
    json_t *declared;
    json_t *filled; /* the latest fill_reply */
    fault failure;  /* it costs the case in hand, and no backend is to blame */
} python_operator;

static python_operator *operator_of(const bench_case *c) {
    return (python_operator *)c->op->context;
}

/* Null if the Python code has failed, now or earlier in this case, and `failure` then says why. */
static json_t *ask(const bench_case *c, request_action what, uint64_t seed) {
    python_operator *self = operator_of(c);
    worker_process *reference = &self->reference;
    json_t *reply = NULL;
    fault why;
    if (*self->failure.text)
        return NULL;
    if (reference->worker.pid || worker_start(reference, 0, &why) == START_OK) {
        json_t *fields = ENCODE(reference_request, .params = json_incref(c->params),
                                .seed = (int64_t)(seed >> 1));
        worker_ask(reference, request_to(what, fields), REFERENCE_TIMEOUT_S, &reply, &why);
    }
    if (!reply)
        fault_set(&self->failure, "%s fails on this case: %s", reference->spec.name, why.text);
    return reply;
}

static bool require_access(python_operator *self, bool granted) {
    if (!granted)
        fault_set(&self->failure, "cannot reach the memory of %s: %s", self->reference.spec.name,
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
                              .absent = wire->absent};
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
    if (reply->bytes)
        c->bytes = (int64_t)fmin(fmax(json_number_value(reply->bytes), 0), 0x1p60);
    c->flops = fmax(reply->flops, 0);
    c->limit = c->input_count > 0 ? LIMIT_COPY : LIMIT_FILL;
    c->flops_dtype = dtype_named(reply->flops_dtype);
    return !*reply->flops_dtype || c->flops_dtype != OM_DTYPE_COUNT ||
           REFUSE(why, "the flops of %s have the unsupported dtype %s", c->op->name,
                  reply->flops_dtype);
}

static bool describe(bench_case *c, fault *why) {
    python_operator *self = operator_of(c);
    self->failure.text[0] = '\0';
    json_t *json = ask(c, DO_describe, 0);
    if (!json) {
        c->lost = must(strdup(self->failure.text));
        return true;
    }
    const describe_reply_message reply = describe_reply_decode(json);
    const bool ok = add_tensors(c, reply.inputs, TENSOR_INPUT, why) &&
                    add_tensors(c, reply.outputs, TENSOR_OUTPUT, why) &&
                    set_figures(c, &reply, why);
    json_decref(json);
    return ok;
}

static uint64_t address_at(const json_t *addresses, int index) {
    return (uint64_t)json_integer_value(json_array_get(addresses, (size_t)index));
}

static void make_inputs(const bench_case *c, uint64_t seed) {
    json_decref(operator_of(c)->filled);
    operator_of(c)->filled = ask(c, DO_fill, seed);
}

/* After a failure, backends get zeros until the next check ends the case. */
static void fill(const bench_case *c, int input, int64_t first, int64_t count, uint64_t seed) {
    (void)first, (void)count;
    python_operator *self = operator_of(c);
    void *data = c->inputs[input].view.data;
    const size_t bytes = (size_t)case_tensor_bytes(&c->inputs[input]);
    if (input == 0)
        make_inputs(c, seed);
    const uint64_t address = address_at(fill_reply_decode(self->filled).inputs, input);
    if (!self->filled ||
        !require_access(self, system_read_memory(self->reference.worker.pid, address, data, bytes)))
        memset(data, 0, bytes);
}

/* Copies a backend's output to the reference process. */
static void pass_on(const bench_case *c, readback *outputs, int output) {
    static unsigned char piece[128 << 10];
    python_operator *self = operator_of(c);
    const case_tensor *tensor = &c->outputs[output];
    const int64_t size = (int64_t)om_dtype_size(tensor->view.dtype);
    const int64_t step = (int64_t)sizeof piece / size;
    const uint64_t address = address_at(fill_reply_decode(self->filled).outputs, output);
    for (int64_t first = 0; first < tensor->span && !*self->failure.text; first += step) {
        const int64_t count = tensor->span - first < step ? tensor->span - first : step;
        outputs->read(outputs, output, first, count, piece);
        require_access(self, system_write_memory(self->reference.worker.pid,
                                                 address + (uint64_t)(first * size), piece,
                                                 (size_t)(count * size)));
    }
}

static void check(const bench_case *c, readback *outputs, verdict *result) {
    if (c->input_count == 0)
        make_inputs(c, 0);
    for (int k = 0; k < c->output_count; k++)
        pass_on(c, outputs, k);
    json_t *json = ask(c, DO_check, 0);
    const check_reply_message reply = check_reply_decode(json);
    result->error = fmax(result->error, reply.error);
    if (*reply.mismatch)
        verdict_fail(result, "%s", reply.mismatch);
    if (!json) {
        verdict_fail(result, "%s", operator_of(c)->failure.text);
        result->wrong = false;
        result->unjudged = true;
    }
    json_decref(json);
}

static void guess_variants(bench_case *c) {
    json_t *reply = ask(c, DO_variants, 0);
    c->variants = json_incref(variants_reply_decode(reply).variants);
    json_decref(reply);
}

/* Python code says what a parameter means by giving it the usual name. */
static param_role role_of(const param_def *param) {
    static const param_def usual[] = {{"axis", PARAM_INT, .role = ROLE_AXIS},
                                      {"axes", PARAM_INTS, .role = ROLE_AXES},
                                      {"perm", PARAM_INTS, .role = ROLE_PERMUTATION},
                                      {"strides", PARAM_INTS, .role = ROLE_STRIDES}};
    for (int k = 0; k < COUNT_OF(usual); k++)
        if (param->kind == usual[k].kind && strcmp(param->name, usual[k].name) == 0)
            return usual[k].role;
    return param->kind == PARAM_INT || param->kind == PARAM_INTS ? ROLE_MAYBE_SIZE : ROLE_OTHER;
}

/* The texts stay in the declaration. */
static param_def param_from(const json_t *json) {
    const wire_param_message wire = wire_param_decode(json);
    const size_t count = json_array_size(wire.choices);
    const char **choices = wire.choices ? zeroed(count + 1, sizeof *choices) : NULL;
    for (size_t k = 0; k < count; k++)
        choices[k] = json_string_value(json_array_get(wire.choices, k));
    param_def param = {wire.name,
                       param_kind_named(wire.kind),
                       *wire.fallback ? wire.fallback : NULL,
                       choices,
                       wire.optional,
                       wire.keyword};
    param.role = role_of(&param);
    param.long_list =
        param.kind != PARAM_SHAPE && (param.role == ROLE_OTHER || param.role == ROLE_MAYBE_SIZE);
    return param;
}

static const param_def *params_from(const json_t *list) {
    static const char *const outs[] = {"given", "fresh", NULL};
    const size_t count = json_array_size(list);
    param_def *params = zeroed(count + 2, sizeof *params);
    for (size_t k = 0; k < count; k++)
        params[k] = param_from(json_array_get(list, k));
    params[count] = (param_def){"out", PARAM_CHOICE, "given", outs};
    return params;
}

static bool start_reference(worker_process *reference, const char *path, fault *why) {
    if (worker_start(reference, 0, why) != START_OK)
        return REFUSE(why, "%s: %s", path, why->text);
    const char *name = declaration_decode(reference->greeting).name;
    return !op_find(name, why) ||
           REFUSE(why, "%s defines %s, but opmark has an operator of that name already", path,
                  name);
}

const json_t *custom_operator_load(const char *path, bool verbose, fault *why) {
    python_operator *self = zeroed(1, sizeof *self);
    self->reference = (worker_process){{BACKEND_REFERENCE, must(strdup(path)), must(strdup(path))},
                                       {1, machine_first_core(1), verbose}};
    if (!start_reference(&self->reference, path, why)) {
        worker_free(&self->reference);
        free(self);
        return NULL;
    }
    /* The first declaration outlives the process, which a failure may end. */
    self->declared = json_incref(self->reference.greeting);
    const declaration_message declared = declaration_decode(self->declared);
    self->op = (op_def){.name = declared.name,
                        .summary = "",
                        .params = params_from(declared.params),
                        .context = self,
                        .origin = json_pack("{so so*}", "file", text_to_json(path), "checksum",
                                            checksum_of_file(path)),
                        .describe = describe,
                        .fill = fill,
                        .check = check,
                        .guess_variants = guess_variants,
                        .dear_inputs = true};
    op_register(&self->op);
    return self->declared;
}
