#include "ops/python/bridge.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "model/case.h"
#include "model/elements.h"
#include "process/machine.h"
#include "process/worker_process.h"

static const double REFEREE_TIMEOUT_S = 600;

typedef struct custom {
    op_def op;
    worker_process referee;
    json_t *declared;
    json_t *made;  /* the addresses of the latest inputs, and of room for a backend's outputs */
    fault failure; /* it costs the case in hand, and no backend is to blame */
} custom;

static custom *custom_of(const bench_case *c) {
    return (custom *)c->op->variant;
}

/* Null if the user's code has failed, now or earlier in this case, and `failure` then says why. */
static json_t *ask(const bench_case *c, const char *action, uint64_t seed) {
    custom *self = custom_of(c);
    worker_process *referee = &self->referee;
    json_t *reply = NULL;
    fault why;
    if (*self->failure.text)
        return NULL;
    if (referee->worker.pid || worker_start(referee, 0, &why) == START_OK)
        worker_ask(referee,
                   json_pack("{ss sO sI}", "do", action, "params", c->params, "seed",
                             (json_int_t)(seed >> 1)),
                   REFEREE_TIMEOUT_S, &reply, &why);
    if (!reply)
        fault_set(&self->failure, "%s fails on this case: %s", referee->spec.name, why.text);
    return reply;
}

static bool require_access(custom *self, bool granted) {
    if (!granted)
        fault_set(&self->failure, "cannot reach the memory of %s: %s", self->referee.spec.name,
                  strerror(errno));
    return granted;
}

static bool add_tensors(bench_case *c, const json_t *specs, bool inputs, fault *why) {
    if (json_array_size(specs) > CASE_MAX_TENSORS)
        return REFUSE(why, "%s has more than %d %s, the limit", c->op->name, CASE_MAX_TENSORS,
                      inputs ? "inputs" : "outputs");
    size_t index;
    const json_t *spec;
    json_array_foreach (specs, index, spec) {
        const json_t *lengths = json_object_get(spec, "shape");
        const om_dtype dtype = dtype_named(json_text(spec, "dtype"));
        const int rank = (int)json_array_size(lengths);
        int64_t shape[OM_MAX_RANK] = {0};
        if (dtype == OM_DTYPE_COUNT)
            return REFUSE(why, "%s has a tensor of the unsupported dtype %s", c->op->name,
                          json_text(spec, "dtype"));
        for (int axis = 0; axis < rank && axis < OM_MAX_RANK; axis++)
            shape[axis] = json_integer_value(json_array_get(lengths, (size_t)axis));
        if (!(inputs ? case_add_input(c, dtype, rank, shape, NULL, why)
                     : case_add_output(c, dtype, rank, shape, why)))
            return false;
        if (inputs && c->inputs[index].span > 0)
            c->inputs[index].group = c->inputs[index].span;
    }
    return true;
}

static bool describe(bench_case *c, fault *why) {
    custom *self = custom_of(c);
    self->failure.text[0] = '\0';
    json_t *reply = ask(c, "describe", 0);
    if (!reply) {
        c->lost = must(strdup(self->failure.text));
        return true;
    }
    const bool ok = add_tensors(c, json_object_get(reply, "inputs"), true, why) &&
                    add_tensors(c, json_object_get(reply, "outputs"), false, why);
    if (json_number(reply, "bytes") >= 0)
        c->bytes = (int64_t)json_number(reply, "bytes");
    if (json_number(reply, "flops") > 0)
        c->flops = json_number(reply, "flops");
    c->limit = c->input_count > 0 ? LIMIT_COPY : LIMIT_FILL;
    /* The referee holds so many float64 copies of each tensor while it measures the noise. */
    for (int k = 0; k < c->input_count; k++)
        c->check_bytes += 4 * c->inputs[k].span * (int64_t)sizeof(double);
    for (int k = 0; k < c->output_count; k++)
        c->check_bytes += 12 * c->outputs[k].span * (int64_t)sizeof(double);
    json_decref(reply);
    return ok;
}

static uint64_t address_in(const json_t *reply, const char *key, int index) {
    return (uint64_t)json_integer_value(json_array_get(json_object_get(reply, key), (size_t)index));
}

static void make_inputs(const bench_case *c, uint64_t seed) {
    json_decref(custom_of(c)->made);
    custom_of(c)->made = ask(c, "fill", seed);
}

/* After a failure, backends get zeros until the next check ends the case. */
static void fill(const bench_case *c, int input, int64_t first, int64_t count, uint64_t seed) {
    (void)first, (void)count;
    custom *self = custom_of(c);
    void *data = c->inputs[input].view.data;
    const size_t bytes = (size_t)case_tensor_bytes(&c->inputs[input]);
    if (input == 0)
        make_inputs(c, seed);
    const uint64_t address = address_in(self->made, "inputs", input);
    if (!self->made ||
        !require_access(self, system_read_memory(self->referee.worker.pid, address, data, bytes)))
        memset(data, 0, bytes);
}

static void pass_on(const bench_case *c, readback *outputs, int output) {
    custom *self = custom_of(c);
    const case_tensor *tensor = &c->outputs[output];
    const int64_t size = (int64_t)om_dtype_size(tensor->view.dtype);
    const uint64_t address = address_in(self->made, "outputs", output);
    for (int64_t first = 0; first < tensor->span && !*self->failure.text; first += WINDOW) {
        const int64_t count = window_at(first, tensor->span);
        window_bytes window;
        outputs->read(outputs, output, first, count, window.at);
        require_access(self, system_write_memory(self->referee.worker.pid,
                                                 address + (uint64_t)(first * size), window.at,
                                                 (size_t)(count * size)));
    }
}

static void check(const bench_case *c, readback *outputs, verdict *result) {
    if (c->input_count == 0)
        make_inputs(c, 0);
    for (int k = 0; k < c->output_count; k++)
        pass_on(c, outputs, k);
    json_t *reply = ask(c, "check", 0);
    if (json_number(reply, "error") > result->error)
        result->error = json_number(reply, "error");
    if (*json_text(reply, "mismatch"))
        verdict_fail(result, "%s", json_text(reply, "mismatch"));
    if (!reply) {
        verdict_fail(result, "%s", custom_of(c)->failure.text);
        result->wrong = false;
        result->unjudged = true;
    }
    json_decref(reply);
}

static void guess_variants(bench_case *c) {
    json_t *reply = ask(c, "variants", 0);
    c->variants = json_incref(json_object_get(reply, "variants"));
    json_decref(reply);
}

/* The texts stay in the greeting. */
static param_def param_from(const json_t *spec) {
    static const char *const kinds[] = {
        [PARAM_BOOL] = "bool",     [PARAM_INT] = "int",     [PARAM_REAL] = "real",
        [PARAM_CHOICE] = "choice", [PARAM_DTYPE] = "dtype", [PARAM_SHAPE] = "shape",
        [PARAM_INTS] = "ints",     [PARAM_REALS] = "reals"};
    param_def param = {json_text(spec, "name"),
                       .fallback = json_string_value(json_object_get(spec, "default"))};
    while (param.kind < PARAM_REALS && strcmp(kinds[param.kind], json_text(spec, "kind")) != 0)
        param.kind++;
    param.optional = json_flag(spec, "optional");
    param.keyword = !param.optional && param.kind != PARAM_DTYPE && param.kind != PARAM_SHAPE;
    const json_t *choices = json_object_get(spec, "choices");
    const char **names = choices ? zeroed(json_array_size(choices) + 1, sizeof *names) : NULL;
    for (size_t k = 0; names && k < json_array_size(choices); k++)
        names[k] = json_string_value(json_array_get(choices, k));
    param.choices = names;
    return param;
}

static bool start_referee(worker_process *referee, const char *path, fault *why) {
    if (worker_start(referee, 0, why) != START_OK)
        return REFUSE(why, "%s: %s", path, why->text);
    const char *name = json_text(referee->greeting, "name");
    return !op_find(name, why) ||
           REFUSE(why, "%s defines %s, but opmark has an operator of that name already", path,
                  name);
}

const json_t *custom_operator_load(const char *path, bool verbose, fault *why) {
    custom *self = zeroed(1, sizeof *self);
    self->referee = (worker_process){{BACKEND_REFEREE, must(strdup(path)), must(strdup(path))},
                                     {1, machine_first_core(1), verbose}};
    if (!start_referee(&self->referee, path, why)) {
        worker_free(&self->referee);
        free(self);
        return NULL;
    }
    /* The first greeting outlives the process, which a failure may end. */
    self->declared = json_incref(self->referee.greeting);
    const json_t *declared = self->declared, *specs = json_object_get(declared, "params");
    param_def *params = zeroed(json_array_size(specs) + 2, sizeof *params);
    for (size_t k = 0; k < json_array_size(specs); k++)
        params[k] = param_from(json_array_get(specs, k));
    static const char *const outs[] = {"given", "fresh", NULL};
    params[json_array_size(specs)] = (param_def){"out", PARAM_CHOICE, "given", outs};
    self->op = (op_def){
        json_text(declared, "name"), "",           params,         self,
        .describe = describe,        .fill = fill, .check = check, .guess_variants = guess_variants,
        .dear_inputs = true};
    op_register(&self->op);
    return declared;
}
