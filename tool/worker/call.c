#include "worker/call.h"

#include <stdlib.h>

#include "model/elements.h"

/* JSON has strings for the numbers that are not finite. */
static bool is_number(const json_t *value) {
    const char *text = json_string_value(value);
    return text ? !strcmp(text + (*text == '-'), "inf") || !strcmp(text, "nan")
                : json_is_number(value) || json_is_boolean(value);
}

static om_plugin_param make_param(const char *name, const json_t *value) {
    const bool is_list = json_is_array(value);
    const size_t count = is_list ? json_array_size(value) : is_number(value);
    int64_t *ints = zeroed(count, sizeof *ints);
    double *reals = zeroed(count, sizeof *reals);
    for (size_t k = 0; k < count; k++) {
        const json_t *entry = is_list ? json_array_get(value, k) : value;
        reals[k] = json_is_string(entry) ? strtod(json_string_value(entry), NULL)
                   : json_is_true(entry) ? 1
                                         : json_number_value(entry);
        if (json_is_integer(entry))
            ints[k] = json_integer_value(entry);
        else if (reals[k] > -0x1p63 && reals[k] < 0x1p63)
            ints[k] = (int64_t)reals[k];
    }
    return (om_plugin_param){name, json_is_string(value) ? json_string_value(value) : "",
                             (int)count, ints, reals};
}

/* A parameter that describes tensors reaches the backend as those tensors, unless it is a number in
 * the place of one. */
static om_plugin_param *make_params(json_t *values) {
    om_plugin_param *params = zeroed(json_object_size(values) + 1, sizeof *params), *next = params;
    const char *name;
    const json_t *value;
    json_object_foreach (values, name, value)
        if (!json_is_object(value) || json_object_get(value, "number"))
            *next++ =
                make_param(name, json_is_object(value) ? json_object_get(value, "number") : value);
    *next = make_param(NULL, NULL);
    return params;
}

static om_tensor make_view(const wire_tensor_message *spec, om_device device) {
    om_tensor view = {NULL, dtype_named(spec->dtype), device, (int)json_array_size(spec->shape)};
    for (int axis = 0; axis < view.rank; axis++) {
        view.shape[axis] = json_integer_value(json_array_get(spec->shape, (size_t)axis));
        view.strides[axis] = json_integer_value(json_array_get(spec->strides, (size_t)axis));
    }
    return view;
}

/* Where the next tensor and the next argument go. */
typedef struct builder {
    om_tensor *tensor;
    om_plugin_argument *argument;
} builder;

/* Returns how many it added. */
static int add_tensors(builder *next, const json_t *specs, om_plugin_role role, om_device device) {
    const om_tensor *first = next->tensor;
    om_plugin_argument *current = NULL;
    for (size_t k = 0; k < json_array_size(specs); k++) {
        const wire_tensor_message spec = wire_tensor_decode(json_array_get(specs, k));
        if (spec.updated && role == OM_PLUGIN_OUTPUT)
            continue;
        if (!current || strcmp(current->name, spec.name) != 0) {
            current = next->argument++;
            *current = (om_plugin_argument){spec.name, spec.updated ? OM_PLUGIN_UPDATED : role,
                                            next->tensor, 0, spec.in_list || spec.empty_list};
        }
        current->count += !spec.empty_list;
        *next->tensor++ = make_view(&spec, device);
    }
    return (int)(next->tensor - first);
}

/* Arguments that have no tensor of their own: a number, or the same tensor as another. */
static void add_stand_ins(builder *next, const om_plugin_argument *first, json_t *params) {
    const char *name;
    const json_t *value;
    json_object_foreach (params, name, value) {
        const om_plugin_argument *other = first;
        while (other->name && strcmp(other->name, json_text(value, "same")) != 0)
            other++;
        if (other->name || json_object_get(value, "number"))
            *next->argument++ =
                (om_plugin_argument){name, OM_PLUGIN_INPUT, other->tensors, other->count};
    }
}

void call_build(owned_call *self, const load_request_message *request, size_t state_bytes) {
    om_plugin_call *call = &self->call;
    const size_t most = json_array_size(request->inputs) + json_array_size(request->outputs);
    self->tensors = zeroed(most, sizeof *self->tensors);
    call->arguments = self->arguments =
        zeroed(most + json_object_size(request->params) + 1, sizeof *self->arguments);
    call->params = self->params = make_params(request->params);
    call->state = self->state = state_bytes ? zeroed(state_bytes, 1) : NULL;
    call->seed = (uint64_t)request->seed;

    builder next = {self->tensors, self->arguments};
    call->inputs = next.tensor;
    call->input_count = add_tensors(&next, request->inputs, OM_PLUGIN_INPUT, call->device);
    call->outputs = next.tensor;
    call->output_count = add_tensors(&next, request->outputs, OM_PLUGIN_OUTPUT, call->device);
    add_stand_ins(&next, self->arguments, request->params);
}

const om_plugin_op *call_find_op(const om_plugin *hosted, const load_request_message *request) {
    const size_t count = request->names ? json_array_size(request->names) : 1;
    for (size_t k = 0; k < count; k++) {
        const char *name =
            request->names ? json_string_value(json_array_get(request->names, k)) : request->op;
        for (const om_plugin_op *op = hosted->ops; op->name; op++)
            if (strcmp(op->name, name) == 0)
                return op;
    }
    return NULL;
}

void call_free(owned_call *self) {
    for (const om_plugin_param *param = self->params; param;
         param = param->name ? param + 1 : NULL) {
        free((void *)param->ints);
        free((void *)param->reals);
    }
    free(self->params);
    free(self->tensors);
    free(self->arguments);
    free(self->state);
}
