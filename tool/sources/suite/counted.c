#include "sources/suite/counted.h"

#include <stdlib.h>
#include <string.h>

#include "sources/suite/product.h"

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
                       const coverage *model, const char **text, tally *calls) {
    const yaml_node_t *node =
        entry->type == YAML_MAPPING_NODE ? member_value(doc, entry, key) : NULL;
    *text = node ? node_text(node) : NULL;
    *calls = (tally){1, 0};
    const int64_t used_ns = model ? model->covered_ns + model->missed_ns : 0;
    return (*text || REFUSE_AT(doc, entry, "this entry must have one text as its '%s'", key)) &&
           document_check_keys(doc, entry, NAMES(key, "count", "ns", "tags")) &&
           read_number(doc, entry, "count", 1, MAX_COUNT, &calls->count) &&
           read_number(doc, entry, "ns", 0, MAX_MODEL_NS - used_ns, &calls->ns);
}

static bool add_case(const counted_sink *to, const char *id, const json_t *tags, tally calls,
                     fault *why) {
    bench_case c;
    bool ok = case_parse(&c, id, why) || REFUSE(why, "%.200s: %s", id, why->text);
    if (ok && to->model)
        to->model->covered_ns += calls.ns;
    if (ok && case_list_wants(to->list, &c) &&
        (ok = case_list_add(to->list, &c, tags, NULL, to->threads, why)))
        case_list_add_calls(to->list, c.id, calls.count, calls.ns);
    case_free(&c);
    return ok;
}

bool counted_add(const counted_sink *to, const document *doc, const yaml_node_t *entry) {
    const yaml_node_t *own_tags = member_value(doc, entry, "tags");
    json_t *tags = json_deep_copy(to->tags);
    const char *id;
    tally calls;
    bool ok = read_calls(doc, entry, "case", to->model, &id, &calls) &&
              (!own_tags || product_read_tags(doc, own_tags, tags));
    if (ok && !(ok = add_case(to, id, tags, calls, doc->why)))
        document_locate(doc, entry);
    json_decref(tags);
    return ok;
}

static bool read_uncovered(coverage *model, const document *doc, const yaml_node_t *entries) {
    for (int k = 0; entries && k < node_count(entries); k++) {
        const char *name;
        tally calls;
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
