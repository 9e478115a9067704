#include "sources/filter.h"

#include <fnmatch.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"

static bool matches_regex(const char *regex, const char *text) {
    regex_t compiled;
    if (!*text || regcomp(&compiled, regex, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    const bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

/* A pattern without wildcards matches anywhere in the text. */
static bool matches(const char *glob, const char *text) {
    if (strncmp(glob, "re:", strlen("re:")) == 0)
        return matches_regex(glob + strlen("re:"), text);
    return strpbrk(glob, "*?[") ? fnmatch(glob, text, FNM_CASEFOLD) == 0
                                : strcasestr(text, glob) != NULL;
}

/* "aten.add" also stands for its overloads, such as "aten.add.Tensor". */
static bool is_case_of(const json_t *operators, const char *id) {
    char *op = must(strndup(id, strcspn(id, "/")));
    bool found = json_has_name(operators, op);
    if (strrchr(op, '.') != strchr(op, '.')) {
        *strrchr(op, '.') = '\0';
        found |= json_has_name(operators, op);
    }
    free(op);
    return found;
}

bool filter_accepts(const filter *wanted, const char *id, const json_t *entry) {
    bool by_glob = json_array_size(wanted->globs) == 0, by_tag = json_array_size(wanted->tags) == 0;
    size_t index;
    const json_t *item;
    json_array_foreach (wanted->globs, index, item)
        by_glob |= matches(json_string_value(item), id) ||
                   matches(json_string_value(item), json_text(entry, "name"));
    json_array_foreach (wanted->tags, index, item)
        by_tag |= json_has_name(json_object_get(entry, "tags"), json_string_value(item));
    return by_glob && by_tag &&
           (!json_array_size(wanted->operators) || is_case_of(wanted->operators, id));
}

static bool check_tag(const case_list *list, const char *tag, fault *why) {
    json_t *seen = json_object();
    lookup search = lookup_start(tag);
    bool found = false;
    const char *id;
    const json_t *entry, *item;
    size_t index;
    json_object_foreach (list->by_id, id, entry) {
        json_array_foreach (json_object_get(entry, "tags"), index, item) {
            const char *name = json_string_value(item);
            if (!json_object_get(seen, name))
                found |= lookup_matches(&search, name);
            json_object_set_new(seen, name, json_true());
        }
    }
    json_decref(seen);
    return found || lookup_refuse(&search, "tag", why);
}

bool filter_apply(const filter *wanted, case_list *list, fault *why) {
    size_t index;
    const json_t *item;
    json_array_foreach (wanted->operators, index, item)
        if (!op_find(json_string_value(item), why))
            return false;
    if (json_object_size(list->by_id) == 0)
        return REFUSE(why, "no case has the dtype that --dtype asks for");
    json_array_foreach (wanted->tags, index, item)
        if (!check_tag(list, json_string_value(item), why))
            return false;

    const size_t before = json_object_size(list->by_id);
    for (void *at = json_object_iter(list->by_id), *next; at; at = next) {
        next = json_object_iter_next(list->by_id, at);
        if (!filter_accepts(wanted, json_object_iter_key(at), json_object_iter_value(at)))
            json_object_del(list->by_id, json_object_iter_key(at));
    }
    return json_object_size(list->by_id) > 0 ||
           REFUSE(why, "none of the %zu cases passes the filters; `opmark list` shows their ids",
                  before);
}
