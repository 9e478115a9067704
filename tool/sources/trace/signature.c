#include "sources/trace/signature.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/case.h"
#include "sources/trace/aten_mapping.h"

/* Far above what any CPU can do. A call that beats these had no data, as on meta tensors. */
static const double MOST_BYTES_PER_NS = 5e3, MOST_FLOPS_PER_NS = 5e5;

void signatures_free(signature_table *table) {
    for (size_t k = 0; k < table->count; k++) {
        free(table->all[k]->id);
        json_decref(table->all[k]->tags);
        free(table->all[k]);
    }
    free(table->all);
    json_decref(table->by_text);
    json_decref(table->names);
    json_decref(table->forms);
    free(table->text.id);
    free(table->id.id);
    free(table->no_pytorch);
}

int32_t number_of(json_t **table, const char *text) {
    *table = *table ? *table : json_object();
    const json_t *known = json_object_get(*table, text);
    if (known)
        return (int32_t)json_integer_value(known);
    const int32_t next = (int32_t)json_object_size(*table);
    json_object_set_new_nocheck(*table, text, json_integer(next));
    return next;
}

/* The table's own copy of a text that it holds. */
static const char *key_in(json_t *table, const char *text) {
    return json_object_iter_key(json_object_iter_at(table, text));
}

/* This and the next run for every event, so they avoid printf. */
static void add_text(id_builder *to, const char *text) {
    id_put(to, '"');
    for (; *text; text++)
        id_put(to, *text < ' ' || *text > '~' || *text == '"' || *text == '\\' ? '?' : *text);
    id_put(to, '"');
}

static void add_number(id_builder *to, int64_t number) {
    if (number >= 10)
        add_number(to, number / 10);
    id_put(to, (char)('0' + number % 10));
}

static void add_extents(id_builder *to, const extents *values) {
    id_put(to, '[');
    for (int k = 0; k < values->count; k++) {
        if (k > 0)
            id_put(to, ',');
        add_number(to, values->at[k]);
    }
    id_put(to, ']');
}

static void add_layout(id_builder *to, const extents *dims, const extents *strides) {
    id_put(to, ',');
    add_extents(to, dims);
    id_put(to, ',');
    add_extents(to, strides);
}

/* [type, value, then dims and strides for the tensor or for each one of the list] */
static void add_argument(id_builder *to, const argument *given, const char *list_dtype) {
    const char *dtype = argument_dtype(given);
    /* A sparse tensor has lengths but no strides, and must not pass for a number. */
    const bool is_odd = given->unfit || given->dims.count != given->strides.count;
    id_put(to, '[');
    add_text(to, is_odd ? "?" : dtype ? dtype : given->type);
    id_put(to, ',');
    add_text(to, given->item_count > 0 ? list_dtype : given->value);
    if (dtype)
        add_layout(to, &given->dims, &given->strides);
    for (int k = 0; k < given->item_count; k++)
        add_layout(to, &given->items[k].dims, &given->items[k].strides);
    id_put(to, ']');
}

static const char *float_type_of(const argument *tensor) {
    const char *dtype = argument_dtype(tensor);
    return dtype && strstr(dtype, "float") ? dtype : NULL;
}

/* [name, whether the strides are known, each argument], or [name] if the arguments are unknown. */
static const char *text_of_call(signature_table *table, const event *call) {
    id_builder *to = &table->text;
    const char *first = float_type_of(call->arguments);
    if (first && call->arguments[0].dims.count > 0)
        table->float_type = first;
    to->length = 0;
    id_put(to, '[');
    add_text(to, call->name);
    if (call->has_shapes && !call->cut && strstr(call->name, "::")) {
        id_put(to, ',');
        add_number(to, call->has_strides);
        for (int k = 0; k < call->argument_count; k++) {
            id_put(to, ',');
            add_argument(to, &call->arguments[k],
                         table->float_type ? table->float_type : "float32");
        }
    }
    id_put(to, ']');
    return to->id;
}

static int32_t form_of(signature_table *table, const event *call) {
    id_builder *to = &table->id;
    to->length = 0;
    id_add(to, "%s", call->name);
    for (const argument *own = event_own_arguments(call); own->given; own++)
        id_add(to, "\n%s", float_type_of(own) ? "float" : own->type);
    return number_of(&table->forms, to->id);
}

/* A new signature has no name yet. */
static int32_t intern(signature_table *table, const char *text) {
    const int32_t number = number_of(&table->by_text, text);
    if ((size_t)number == table->count) {
        signature *added = zeroed(1, sizeof *added);
        added->text = key_in(table->by_text, text);
        *APPEND(table->all, table->count) = added;
    }
    return number;
}

bool signature_add(signature_table *table, const event *call, int32_t *number, fault *why) {
    static const char autograd[] = "autograd::engine::evaluate_function: ";
    if (call->damaged && aten_is_mapped(call->name))
        return REFUSE(why,
                      "in the %s that ends here, 'Input Dims' and 'Input Strides' must be lists of "
                      "lists of whole numbers",
                      call->name);
    *number = intern(table, text_of_call(table, call));
    signature *found = table->all[*number];
    if (found->name)
        return true;
    const char *name = call->name + (text_starts_with(call->name, autograd) ? strlen(autograd) : 0);
    if (number_of(&table->names, name) == MAX_CASES)
        return REFUSE(why, "more than %d different operator names, the limit", MAX_CASES);
    found->name = key_in(table->names, name);
    table->trains |= name != call->name;
    found->form = form_of(table, call);
    found->matched = name != call->name || !strstr(name, "::") || !call->has_shapes;
    if (aten_built_in_id(call, &table->id)) {
        found->matched = true;
        found->id = must(strdup(table->id.id));
        found->tags =
            json_pack("[s*s*]", table->id.guess, call->has_strides ? NULL : "guessed-strides");
    }
    return *number < MAX_SIGNATURES ||
           REFUSE(why, "more than %d different calls, the limit; record fewer steps",
                  MAX_SIGNATURES);
}

signature *signature_with_inner(signature_table *table, const signature *outer,
                                const signature *const *inner, int count) {
    id_builder *to = &table->text;
    to->length = 0;
    id_add(to, "%s,\"inner\":[", outer->text);
    for (int k = 0; k < count; k++)
        id_add(to, "%s%s", k ? "," : "", inner[k]->text);
    id_put(to, ']');
    const int32_t number = intern(table, to->id);
    table->all[number]->name = outer->name;
    return table->all[number];
}

void signature_match(signature_table *table, signature *call) {
    if (call->matched || table->no_pytorch)
        return;
    call->matched = true;
    fault why;
    if (!op_has_aten(&why)) {
        table->no_pytorch = must(strdup(why.text));
        return;
    }
    char *text = text_format("{\"trains\":%d,\"call\":%s}", table->trains, call->text);
    json_t *asked = json_loads(text, 0, NULL);
    free(text);
    json_t *found = op_match_call(asked, &why);
    call->wraps = json_flag(found, "wraps");
    call->needs_inner = json_flag(found, "needs_inner");
    call->id = *json_text(found, "id") ? must(strdup(json_text(found, "id"))) : NULL;
    call->tags = json_incref(json_object_get(found, "tags"));
    json_decref(found);
    json_decref(asked);
}

bool signature_has_case(signature *call) {
    if (call->id && !call->checked) {
        bench_case c;
        fault unused;
        const bool runs = case_parse(&c, call->id, &unused) && !c.lost;
        free(call->id);
        call->id = runs ? must(strdup(c.id)) : NULL;
        call->least_ns = fmax((double)c.bytes / MOST_BYTES_PER_NS, c.flops / MOST_FLOPS_PER_NS);
        case_free(&c);
    }
    call->checked = true;
    return call->id;
}
