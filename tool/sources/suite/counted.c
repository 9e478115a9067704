#include "sources/suite/counted.h"

#include <stdlib.h>
#include <string.h>

#include "sources/suite/product.h"
#include "sources/trace/aten_mapping.h"

static const int64_t MAX_COUNT = 1000LL * 1000 * 1000 * 1000;

/* Leaves `value` as it is if the mapping lacks the key. */
static bool read_number(const document *doc, const yaml_node_t *mapping, const char *key,
                        int64_t least, int64_t most, int64_t *value) {
    const yaml_node_t *node = member_value(doc, mapping, key);
    return !node ||
           (node_text(node) && text_to_int(node_text(node), value) && *value >= least &&
            *value <= most) ||
           REFUSE_AT(doc, node, "%s must be a whole number from %lld to %lld", key,
                     (long long)least, (long long)most);
}

/* Reads a mapping with `count`, `ns` and a text under `key`. */
static bool read_calls(const document *doc, const yaml_node_t *entry, const char *key,
                       const coverage *model, const char **text, call_total *calls) {
    const yaml_node_t *node =
        entry->type == YAML_MAPPING_NODE ? member_value(doc, entry, key) : NULL;
    *text = node ? node_text(node) : NULL;
    *calls = (call_total){1, 0};
    const int64_t used_ns = model ? model->covered_ns + model->missed_ns : 0;
    return (*text || REFUSE_AT(doc, entry, "this entry must have one text as its '%s'", key)) &&
           document_check_keys(doc, entry, NAMES(key, "count", "ns", "tags")) &&
           read_number(doc, entry, "count", 1, MAX_COUNT, &calls->count) &&
           read_number(doc, entry, "ns", 0, MAX_MODEL_NS - used_ns, &calls->ns);
}

/* The operator of an id, as PyTorch spells it: aten::add for aten.add.Tensor. */
static short_text operator_in(const char *id) {
    const int first = (int)strcspn(id, "./");
    const char *rest = id + first + (id[first] == '.');
    return text_short("%.*s::%.*s", first, id, (int)strcspn(rest, "./"), rest);
}

/* A recording can come from another PyTorch, or from a program with operators of its own. */
static bool add_recorded(const counted_sink *to, const char *id, const json_t *tags,
                         call_total calls, fault *why) {
    const bool is_pytorchs = id[strcspn(id, "./")] == '.';
    if (is_pytorchs && !op_has_aten(why))
        return false;
    bench_case c;
    id_builder built_in = {0};
    bool ok = true;
    if (is_pytorchs && !(case_parse(&c, id, why) && !c.lost)) {
        coverage_miss(to->model, operator_in(id).text, calls);
        const char *reason = !c.op    ? "it lacks or refuses this operator"
                             : c.lost ? c.lost
                                      : why->text;
        coverage_refuse(to->model, id, reason, calls.ns);
    } else {
        const bool is_built_in = is_pytorchs && aten_built_in_id_of_case(&c, &built_in);
        to->model->covered_ns += calls.ns;
        ok = case_list_add_calls(to->list, is_built_in ? built_in.id : id, tags, to->threads, calls,
                                 why);
    }
    if (is_pytorchs)
        case_free(&c);
    free(built_in.id);
    return ok;
}

bool counted_add(const counted_sink *to, const document *doc, const yaml_node_t *entry) {
    const yaml_node_t *own_tags = member_value(doc, entry, "tags");
    json_t *tags = json_deep_copy(to->tags);
    const char *id;
    call_total calls;
    bool ok = read_calls(doc, entry, "case", to->model, &id, &calls) &&
              (!own_tags || product_read_tags(doc, own_tags, tags));
    if (ok) {
        ok = to->model ? add_recorded(to, id, tags, calls, doc->why)
                       : case_list_add_calls(to->list, id, tags, to->threads, calls, doc->why);
        if (!ok)
            document_locate(doc, entry);
    }
    json_decref(tags);
    return ok;
}

static bool read_uncovered(coverage *model, const document *doc, const yaml_node_t *entries) {
    for (int k = 0; entries && k < node_count(entries); k++) {
        const char *name;
        call_total calls;
        if (!read_calls(doc, node_item(doc, entries, k), "name", model, &name, &calls))
            return false;
        coverage_miss(model, name, calls);
    }
    return true;
}

static bool read_notes(coverage *model, const document *doc, const yaml_node_t *notes) {
    for (int k = 0; notes && k < node_count(notes); k++) {
        const char *note = node_text(node_item(doc, notes, k));
        if (!note || k == MAX_SUITE_KEYS)
            return REFUSE_AT(doc, notes, "a note must be a text, and there may be %d of them",
                             MAX_SUITE_KEYS);
        coverage_note(model, "%s", note);
    }
    return true;
}

static bool read_device(coverage *model, const document *doc, const yaml_node_t *device) {
    const char *name = !device ? "cpu" : node_text(device) ? node_text(device) : "";
    if (text_same_name(name, "cpu"))
        return true;
    if (!text_same_name(name, "cuda"))
        return REFUSE_AT(doc, device, "device must be 'cpu' or 'cuda'");
    json_object_set_new(model->entry, "gpu", json_true());
    coverage_note(model, "it ran on a GPU: its times are the GPU's, and --device cuda replays it "
                         "on one");
    return true;
}

bool counted_finish(coverage *model, const document *doc, const yaml_node_t *root,
                    case_list *list) {
    int64_t total_ns = 0;
    const bool ok = read_number(doc, root, "total_ns", 0, MAX_MODEL_NS, &total_ns) &&
                    read_uncovered(model, doc, member_value(doc, root, "uncovered")) &&
                    read_device(model, doc, member_value(doc, root, "device")) &&
                    read_notes(model, doc, member_value(doc, root, "unfinished")) &&
                    read_notes(model, doc, member_value(doc, root, "notes"));
    if (ok)
        coverage_finish(model, total_ns, list);
    return ok;
}
