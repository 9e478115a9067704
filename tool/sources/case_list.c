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

void case_list_add_calls(case_list *list, const char *id, int64_t count, int64_t ns) {
    json_t *entry = json_object_get(list->by_id, id);
    json_add_to_member(entry, "count", count);
    json_add_to_member(entry, "trace_ns", ns);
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
