#include "sources/trace/aten_mapping.h"

#include <stdlib.h>
#include <string.h>

#include "model/case.h"

static const aten_mapping *mapping_of(const op_def *op, const char *event_name) {
    static const char prefix[] = "aten::";
    if (!op->aten || strncmp(event_name, prefix, strlen(prefix)) != 0)
        return NULL;
    for (const aten_mapping *mapping = op->aten; mapping->event; mapping++)
        if (strcmp(event_name + strlen(prefix), mapping->event) == 0)
            return mapping;
    return NULL;
}

bool aten_is_mapped(const char *event_name) {
    const op_def *op;
    for (int index = 0; (op = op_at(index)); index++)
        if (mapping_of(op, event_name))
            return true;
    return false;
}

static bool write_id(const op_def *op, const aten_mapping *mapping, const event *call,
                     id_builder *to) {
    const argument *in = event_own_arguments(call);
    id_start(to, op);
    if (!mapping->write(in, to))
        return false;
    if (!argument_dtype(&in[mapping->out]))
        id_add(to, "/out=fresh");
    bench_case c;
    fault unused;
    const bool valid = case_parse(&c, to->id, &unused);
    case_free(&c);
    return valid;
}

bool aten_built_in_id(const event *call, id_builder *to) {
    const op_def *op;
    for (int index = 0; call->has_shapes && !call->cut && (op = op_at(index)); index++) {
        const aten_mapping *mapping = mapping_of(op, call->name);
        if (mapping && write_id(op, mapping, call, to))
            return true;
    }
    return false;
}

/* `described` is an entry of the signature in python/opmark/worker/aten_call.py. */
static void set_argument(argument *to, const bench_case *c, const json_t *described) {
    const case_tensor *tensor = case_tensor_named(c, json_text(described, "name"));
    const json_t *value = json_object_get(described, "value");
    if (tensor) {
        argument_set_tensor(to, &tensor->view);
    } else if (value && !json_is_null(value) && !json_is_object(value)) {
        char *text = json_is_string(value) ? must(strdup(json_string_value(value)))
                                           : must(json_dumps(value, JSON_ENCODE_ANY));
        snprintf(to->type, sizeof to->type, "Scalar");
        snprintf(to->value, sizeof to->value, "%s", text);
        free(text);
    }
}

bool aten_built_in_id_of_case(const bench_case *c, id_builder *to) {
    static const char prefix[] = "aten.";
    if (!text_starts_with(op_group(c->op), prefix))
        return false;
    const short_text name = text_short("aten::%s", op_group(c->op) + strlen(prefix));
    if (!aten_is_mapped(name.text))
        return false;
    event call = event_create();
    snprintf(call.name, sizeof call.name, "%s", name.text);
    call.has_shapes = true;
    const json_t *signature = json_object_get(c->call, "signature");
    for (int k = 0; k < (int)json_array_size(signature) && k < MIN_EVENT_ARGUMENTS; k++)
        set_argument(event_argument(&call, k), c, json_array_get(signature, (size_t)k));
    const bool found = aten_built_in_id(&call, to);
    event_free(&call);
    return found;
}
