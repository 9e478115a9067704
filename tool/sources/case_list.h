/* The cases of a run, in order and each once. Only ids are kept: a case is parsed when it runs. */
#ifndef TOOL_CASE_LIST_H
#define TOOL_CASE_LIST_H

#include "model/case.h"
#include "sources/fuzz/fuzzer.h"

enum { MAX_CASES = 100000 };

typedef struct case_list {
    /* id -> {"tags": [...], "name": ..., "threads": [...]}, in order of arrival. A model's case
     * also has "count" and "trace_ns": its calls in all the recordings and traces, and the time
     * that those took. */
    json_t *by_id;

    /* The flags that change what a suite expands to. */
    const json_t *dtypes; /* names; null or empty for all */
    bool int64_tensors;
    fuzz_options fuzz;

    size_t dtype_unset; /* cases that --dtype would set, but whose operator lacks those dtypes */

    /* {"file", "total_ns", "covered_ns", "uncovered": [{"name", "count", "ns"}]} for each trace
     * or recording, with more that coverage.c and the sources add. Null until there is one. */
    json_t *traces;
} case_list;

void case_list_free(case_list *list);

/* Whether the case has a dtype that --dtype asks for. */
bool case_list_wants(const case_list *list, const bench_case *c);

/* Adds a case; one that is already listed only gains the tags. `name` may be null. `threads` are
 * its suite's default counts, if it has any. */
bool case_list_add(case_list *list, const bench_case *c, const json_t *tags, const char *name,
                   json_t *threads, fault *why);

/* Some calls, and the time that they took together. */
typedef struct call_total {
    int64_t count, ns;
} call_total;

/* Adds a model's calls of a case, unless --dtype leaves the case out. */
bool case_list_add_calls(case_list *list, const char *id, const json_t *tags, json_t *threads,
                         call_total calls, fault *why);

/* A member that is missing counts as 0. */
static inline void json_add_to_member(json_t *object, const char *key, int64_t amount) {
    const json_int_t before = json_integer_value(json_object_get(object, key));
    json_object_set_new(object, key, json_integer(before + amount));
}

static inline bool json_has_name(const json_t *names, const char *name) {
    for (size_t k = 0; k < json_array_size(names); k++) {
        const char *entry = json_string_value(json_array_get(names, k));
        if (entry && text_same_name(entry, name))
            return true;
    }
    return false;
}

#endif
