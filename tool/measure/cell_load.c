#include <stdlib.h>

#include "base/clock.h"
#include "base/system.h"
#include "measure/cell_checks.h"
#include "measure/cell_link.h"
#include "measure/cell_timing.h"
#include "model/elements.h"
#include "worker/system.h"

static json_t *encode_tensors(const case_tensor *tensors, int count, bool is_cold) {
    json_t *list = json_array();
    for (const case_tensor *tensor = tensors; tensor < tensors + count; tensor++) {
        const om_tensor *view = &tensor->view;
        const bool updated = tensor->role == TENSOR_UPDATED;
        json_array_append_new(
            list, ENCODE(wire_tensor, .name = tensor->name, .dtype = om_dtype_name(view->dtype),
                         .shape = json_of_ints(view->shape, view->rank),
                         .strides = json_of_ints(view->strides, view->rank),
                         .bytes = case_tensor_bytes(tensor), .absent = tensor->absent,
                         .in_list = tensor->form == TENSOR_IN_LIST,
                         .empty_list = tensor->form == TENSOR_EMPTY_LIST, .updated = updated,
                         .twin = updated ? tensor->twin : 0, .constant = tensor->marks.constant,
                         .cold = is_cold && tensor->marks.cold, .varied = tensor->marks.varied,
                         .optional = tensor->marks.optional));
    }
    return list;
}

static json_t *load_request(const cell *self, uint64_t seed) {
    const bench_case *c = self->link.loaded;
    const copy_plan *copies = &self->link.copies;
    json_t *keywords = json_array();
    for (const param_def *param = c->op->params; param->name; param++)
        if (param->keyword && case_has(c, param->name))
            json_array_append_new(keywords, json_string(param->name));
    return request_to(
        DO_load,
        ENCODE(load_request, .op = c->op->name, .names = op_names(c->op),
               .call = json_incref(c->call), .params = json_incref(c->params), .keywords = keywords,
               .inputs = encode_tensors(c->inputs, c->input_count, copies->is_cold),
               .outputs = encode_tensors(c->outputs, c->output_count, false),
               .fresh = self->link.fresh, .seed = (int64_t)(seed >> 1),
               .cold = copies->is_cold && self->with->cold, .copies = copies->count,
               .tf32 = c->tf32, .evict_bytes = copies->evict_bytes,
               .small_pages = self->with->brief && !heap_has_huge_pages_by_default()));
}

/* A worker whose heap would change the figures is replaced by a new one, and so is one that was
 * ended to free its GPU memory. */
static json_t *ask_to_load(cell *self, uint64_t seed) {
    if (self->who->worker.pid) {
        json_t *reply = link_ask(self, load_request(self, seed), self->timeout_s);
        if (!load_reply_decode(reply).fragmented)
            return reply;
        json_decref(reply);
    }
    fault why;
    if (worker_start(self->who, self->with->timeout_s, &why) != START_OK)
        cell_fail(self, STATUS_CRASHED, "the worker did not start again: %s", why.text);
    return link_ask(self, load_request(self, seed), self->timeout_s);
}

static void map_tensors(cell *self, const bench_case *c, uint64_t seed, copy_plan copies) {
    const size_t count = (size_t)copies.count * (size_t)(c->input_count + c->output_count);
    self->link = (cell_link){c, copies, .fresh = case_has(c, "out") && case_is(c, "out", "fresh"),
                             .mapped = zeroed(count, sizeof(uint64_t)),
                             .results = zeroed((size_t)c->output_count, sizeof(uint64_t))};
    json_t *reply = ask_to_load(self, seed);
    const json_t *addresses = load_reply_decode(reply).tensors;
    for (size_t k = 0; k < count; k++)
        self->link.mapped[k] = (uint64_t)json_integer_value(json_array_get(addresses, k));
    link_set_results(self, addresses);
    json_decref(reply);
}

static void prepare(cell *self) {
    const int64_t start = clock_ns();
    json_t *request = ENCODE(prepare_request, .written = link_take_written(self));
    json_t *json = link_ask(self, request_to(DO_prepare, request), self->timeout_s);
    self->times.prepare_ns = (double)(clock_ns() - start);
    const prepare_reply_message reply = prepare_reply_decode(json);
    self->link.allocates = !self->link.fresh && reply.allocates;
    self->link.threads = (int)reply.threads;
    self->link.fresh |= self->link.allocates;
    snprintf(self->link.method, sizeof self->link.method, "%s", reply.method);
    json_decref(json);
}

/* A native worker keeps the mapped memory of an optional output even in a fresh case. */
static bool keeps_an_output(const cell *self) {
    const bench_case *c = self->link.loaded;
    bool has_optional = false;
    for (int k = 0; k < c->output_count; k++)
        has_optional |= c->outputs[k].marks.optional;
    return has_optional && !backend_is_python(&self->who->spec);
}

/* Only the outputs that the worker has mapped have margins. A plug-in starts on those even in a
 * fresh case, so that an overrun is found before it can damage the worker's heap. */
static double call_first(cell *self) {
    const bool use_given = backend_is_plugin(&self->who->spec);
    self->checked.due = true;
    if (!self->link.fresh || use_given || keeps_an_output(self))
        checks_poison_mapped(self);
    return timing_run(self, (time_request_message){.calls = 1, .use_given = use_given});
}

/* `growth` includes the updated tensors, so their initial values do not count again. */
static int64_t peak_bytes(const bench_case *c, int64_t growth) {
    int64_t inputs = 0;
    for (int k = 0; k < c->input_count; k++)
        inputs += c->inputs[k].role == TENSOR_INPUT ? case_tensor_bytes(&c->inputs[k]) : 0;
    /* Small outputs can hide in pages that were already resident. */
    const int64_t outputs = case_total_bytes(c->outputs, c->output_count);
    return inputs + (growth > outputs ? growth : outputs);
}

/* The outputs that a call is given are there before the worker starts to count. */
static int64_t growth_on_gpu(const cell *self) {
    const bench_case *c = self->link.loaded;
    return self->link.gpu_bytes +
           (self->link.fresh ? 0 : case_total_bytes(c->outputs, c->output_count));
}

/* Each copy is written from here, so that the worker's time to prepare does not include that. */
static void write_inputs(cell *self, char *const *variations) {
    const bench_case *c = self->link.loaded;
    for (int k = 0; k < c->input_count; k++) {
        const char *values = c->inputs[k].view.data, *varied = variations ? variations[k] : NULL;
        const int64_t bytes = case_tensor_bytes(&c->inputs[k]);
        if (values && self->link.copies.count == 1)
            link_write(self, k, 0, values, bytes);
        for (int copy = 0; values && self->link.copies.count > 1 && copy < self->link.copies.count;
             copy++)
            link_write_copy(self, copy, k,
                            varied && copy > 0 ? varied + (copy - 1) * bytes : values);
    }
}

static void load(cell *self, const bench_case *c, uint64_t seed, copy_plan copies,
                 char *const *variations) {
    if (!cell_ok(self))
        return;
    process_clear_log(&self->who->worker);
    map_tensors(self, c, seed, copies);
    write_inputs(self, variations);
    checks_fill_margins(self);
    if (!cell_ok(self))
        return;

    const int64_t before = system_mark_memory(self->who->worker.pid);
    prepare(self);
    self->times.first_call_ns = self->times.prepare_ns + call_first(self);
    if (!cell_ok(self))
        return;
    self->peak_bytes =
        peak_bytes(c, self->with->on_gpu ? growth_on_gpu(self)
                                         : system_peak_memory(self->who->worker.pid) - before);
    cell_check(self);
}

void cell_load(cell *self, const bench_case *c, uint64_t seed) {
    load(self, c, seed, (copy_plan){.count = 1}, NULL);
}

void cell_load_copies(cell *self, const case_inputs *inputs) {
    load(self, inputs->of, inputs->seed, copies_plan(inputs->of, self->with), inputs->variations);
}

void cell_unload(cell *self) {
    cell_link *link = &self->link;
    if (link->loaded)
        checks_compare_constants(self);
    if (link->loaded && self->who->worker.pid) {
        json_t *reply;
        fault why;
        const cell_status status = worker_ask(self->who, request_to(DO_unload, json_object()),
                                              self->timeout_s, &reply, &why);
        if (status != STATUS_OK)
            cell_fail(self, status, "%s", why.text);
        if (unload_reply_decode(reply).hoards)
            process_end(&self->who->worker, NULL);
        json_decref(reply);
    }
    json_decref(link_take_written(self));
    free(link->mapped);
    free(link->results);
    link->mapped = link->results = NULL;
    link->loaded = NULL;
}
