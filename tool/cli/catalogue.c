#include "cli/catalogue.h"

#include <stdlib.h>
#include <string.h>

#include "model/protocol.h"
#include "sources/suite/suite.h"
#include "sources/trace/aten_mapping.h"

static json_t *list_of_texts(const char *const *texts) {
    json_t *list = json_array();
    for (; texts && *texts; texts++)
        json_array_append_new(list, json_string(*texts));
    return list;
}

static json_t *describe_param(const param_def *param) {
    static const char *const kinds[PARAM_KIND_COUNT] = {
        [PARAM_BOOL] = "bool",       [PARAM_INT] = "integer",   [PARAM_REAL] = "number",
        [PARAM_CHOICE] = "choice",   [PARAM_DTYPE] = "dtype",   [PARAM_SHAPE] = "shape",
        [PARAM_INTS] = "integers",   [PARAM_REALS] = "numbers", [PARAM_TENSOR] = "tensor",
        [PARAM_TENSORS] = "tensors", [PARAM_BOOLS] = "bools",   [PARAM_SCALAR] = "scalar",
        [PARAM_SCALARS] = "scalars", [PARAM_TEXT] = "text"};
    return json_pack("{ss ss so ss? sb sb ss?}", "name", param->name, "kind", kinds[param->kind],
                     "choices", list_of_texts(param->choices), "default", param->fallback,
                     "optional", param->optional, "keyword", param->keyword, "meaning",
                     param->meaning);
}

static json_t *describe_op(const op_def *op) {
    json_t *params = json_array(), *aten = json_array();
    for (const param_def *param = op->params; param->name; param++)
        if (!op->group || param->of_schema) /* the others are those of variants */
            json_array_append_new(params, describe_param(param));
    for (const aten_mapping *mapping = op->aten; mapping && mapping->event; mapping++)
        json_array_append_new(aten,
                              json_pack("{ss ss? ss?}", "event", mapping->event, "comes_from",
                                        mapping->comes_from, "not_covered", mapping->not_covered));
    return json_pack("{ss ss? ss? so s{} s{} s{} s[] so}", "summary", op->summary, "definition",
                     op->definition, "backward", op->backward, "parameters", params, "inputs",
                     "outputs", "keywords", "examples", "aten", aten);
}

/* An entry's "inputs", "outputs" and "keywords" are learnt from its declared cases. Each maps the
 * names, in their order, to whether every case has them. This merges in those of one more case. */
static void merge_names(json_t *entry, const char *key, json_t *names, bool is_first_case) {
    json_t *known = json_object_get(entry, key), *merged = json_object();
    json_t *longer = json_object_size(names) > json_object_size(known) ? names : known;
    json_object_update(merged, longer);
    json_object_update_missing(merged, longer == names ? known : names);
    const char *name;
    const json_t *unused;
    json_object_foreach (merged, name, unused)
        json_object_set_new(merged, name,
                            json_boolean(json_object_get(names, name) &&
                                         (is_first_case || json_flag(known, name))));
    json_object_set_new(entry, key, merged);
    json_decref(names);
}

/* An updated tensor is passed once, among the inputs. */
static json_t *names_of(const case_tensor *tensors, int count, bool with_updated) {
    json_t *names = json_object();
    for (const case_tensor *tensor = tensors; tensor < tensors + count; tensor++)
        if (with_updated || tensor->role != TENSOR_UPDATED)
            json_object_set_new(names, tensor->name, json_true());
    return names;
}

static json_t *keywords_of(const bench_case *c) {
    json_t *names = json_object();
    for (const param_def *param = c->op->params; param->name; param++)
        if (param->keyword && case_has(c, param->name))
            json_object_set_new(names, param->name, json_true());
    return names;
}

static void learn_from(json_t *catalogue, const bench_case *c, bool is_example) {
    json_t *entry = json_object_get(catalogue, c->op->name);
    const bool is_first = json_object_size(json_object_get(entry, "inputs")) == 0 &&
                          json_object_size(json_object_get(entry, "outputs")) == 0;
    merge_names(entry, "inputs", names_of(c->inputs, c->input_count, true), is_first);
    merge_names(entry, "outputs", names_of(c->outputs, c->output_count, false), is_first);
    merge_names(entry, "keywords", keywords_of(c), is_first);
    if (is_example)
        json_array_append_new(json_object_get(entry, "examples"), json_string(c->id));
}

static bool learn_from_id(json_t *catalogue, const char *id, bool is_example, fault *why) {
    bench_case c, backward = {0};
    bool ok = case_parse(&c, id, why);
    if (ok)
        learn_from(catalogue, &c, is_example);
    if (ok && c.op->backward) {
        const op_def *op = op_find(c.op->backward, why);
        ok = op && case_vary(&backward, &c, op, "", why);
        if (ok)
            learn_from(catalogue, &backward, is_example);
    }
    case_free(&backward);
    case_free(&c);
    return ok;
}

/* Brackets mark what only some cases have. */
static void put_names(json_t *names, const char **separator, FILE *to) {
    const char *name;
    const json_t *always;
    json_object_foreach (names, name, always) {
        fprintf(to, json_is_true(always) ? "%s%s" : "%s[%s]", *separator, name);
        *separator = ", ";
    }
}

static json_t *signature_of(const char *name, const json_t *entry) {
    char *text;
    size_t length;
    FILE *stream = must(open_memstream(&text, &length));
    const char *separator = "";
    fprintf(stream, "%s(", name);
    put_names(json_object_get(entry, "inputs"), &separator, stream);
    put_names(json_object_get(entry, "outputs"), &separator, stream);
    separator = ", *, ";
    put_names(json_object_get(entry, "keywords"), &separator, stream);
    fputc(')', stream);
    fclose(stream);
    json_t *signature = json_string(must(text));
    free(text);
    return signature;
}

json_t *catalogue_aten_examples(const op_def *op) {
    const json_t *guesses = declaration_decode(op->declaration).cases;
    json_t *examples = json_array();
    for (size_t k = 0; k < json_array_size(guesses) && json_array_size(examples) == 0; k++) {
        bench_case c;
        if (case_parse(&c, json_string_value(json_array_get(guesses, k)), &(fault){0}) && !c.lost &&
            strcmp(c.op->name, op->name) == 0)
            json_array_append_new(examples, json_string(c.id));
        case_free(&c);
    }
    return examples;
}

json_t *catalogue_aten_entry(const op_def *op) {
    json_t *entry = describe_op(op);
    json_object_set_new(entry, "signature",
                        json_string(declaration_decode(op->declaration).signature));
    json_object_set_new(entry, "examples", catalogue_aten_examples(op));
    return entry;
}

json_t *catalogue_create(fault *why) {
    json_t *catalogue = json_object(), *entry;
    for (int index = 0; op_at(index); index++)
        json_object_set_new(catalogue, op_at(index)->name, describe_op(op_at(index)));
    case_list cases = {.by_id = json_object(), .fuzz = FUZZ_DEFAULTS};
    bool ok = suite_add_argument(&cases, EVERY_OPERATOR_SUITE, why);
    const char *key;
    json_object_foreach (cases.by_id, key, entry) {
        const bool is_example = json_has_name(json_object_get(entry, "tags"), "example");
        ok = ok && learn_from_id(catalogue, key, is_example, why);
    }
    case_list_free(&cases);
    json_object_foreach (catalogue, key, entry)
        json_object_set_new(entry, "signature", signature_of(key, entry));
    if (!ok)
        json_decref(catalogue);
    return ok ? catalogue : NULL;
}
