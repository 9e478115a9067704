#include "sources/case_list.h"

bool case_list_add(case_list *list, const bench_case *c, const json_t *tags, const char *name,
                   json_t *threads, fault *why) {
    json_t *entry = json_object_get(list->by_id, c->id);
    if (!entry) {
        if (json_object_size(list->by_id) == MAX_CASES)
            return REFUSE(why, "there are more than %d cases, the limit", MAX_CASES);
        entry = json_pack("{s[]}", "tags");
        json_object_set_new(list->by_id, c->id, entry);
    }
    if (name && !json_object_get(entry, "name"))
        json_object_set_new(entry, "name", text_to_json(name));
    if (json_array_size(threads) > 0 && !json_object_get(entry, "threads"))
        json_object_set(entry, "threads", threads);
    json_t *known = json_object_get(entry, "tags");
    for (size_t k = 0; k < json_array_size(tags); k++)
        if (!json_has_name(known, json_string_value(json_array_get(tags, k))))
            json_array_append(known, json_array_get(tags, k));
    return true;
}

bool case_list_add_calls(case_list *list, const char *id, const json_t *tags, json_t *threads,
                         call_total calls, fault *why) {
    bench_case c;
    bool ok = case_parse(&c, id, why) || REFUSE(why, "%.200s: %s", id, why->text);
    if (ok && case_list_wants(list, &c) &&
        (ok = case_list_add(list, &c, tags, NULL, threads, why))) {
        json_t *entry = json_object_get(list->by_id, c.id);
        json_add_to_member(entry, "count", calls.count);
        json_add_to_member(entry, "trace_ns", calls.ns);
    }
    case_free(&c);
    return ok;
}

bool case_list_wants(const case_list *list, const bench_case *c) {
    return json_array_size(list->dtypes) == 0 ||
           json_has_name(list->dtypes, json_text(c->params, "dtype"));
}

void case_list_free(case_list *list) {
    json_decref(list->by_id);
    json_decref(list->traces);
    list->by_id = list->traces = NULL;
}
