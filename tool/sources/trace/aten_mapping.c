#include "sources/trace/aten_mapping.h"

#include <string.h>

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
    if (mapping->assumed)
        id_add(to, "/%s", mapping->assumed);
    if (!mapping->write(in, to))
        return false;
    to->approximate |= mapping->assumed || !call->has_strides;
    if (!argument_dtype(&in[mapping->out]))
        id_add(to, "/out=fresh");
    return true;
}

bool aten_write_id(const event *call, id_builder *to) {
    const op_def *op;
    for (int index = 0; call->has_shapes && !call->cut && (op = op_at(index)); index++) {
        const aten_mapping *mapping = mapping_of(op, call->name);
        if (mapping && write_id(op, mapping, call, to))
            return true;
    }
    return false;
}
