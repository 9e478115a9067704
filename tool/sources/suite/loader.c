#include "sources/suite/loader.h"

#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "sources/suite/counted.h"
#include "sources/suite/declared.h"
#include "sources/suite/product.h"

/* What an entry with `declared` counts as, towards the limit on cases. */
enum { DECLARED_CASES_ESTIMATE = 1000 };

/* One suite being read. */
typedef struct loader {
    product_sink sink;
    case_list *list;
    json_t *tags, *threads;
    json_t *included; /* the built-in suites that it has named */
    coverage *model;  /* null unless the suite is a recording */
    bool dtype_flag_sets;
    fault *why;
} loader;

static void loader_free(loader *suite) {
    json_decref(suite->tags);
    json_decref(suite->threads);
    json_decref(suite->included);
}

static bool load(loader *outer, const char *path, const unsigned char *bytes, size_t size);

static bool add_case(loader *suite, const bench_case *c, const json_t *tags, const char *name) {
    return case_list_add(suite->list, c, tags, name, suite->threads, suite->why);
}

/* Adds the case with each dtype of --dtype that its operator takes, or else as it stands. */
static bool add_with_each_dtype(loader *suite, const bench_case *c, const json_t *tags) {
    bool ok = true, changed = false;
    for (size_t k = 0; ok && k < json_array_size(suite->list->dtypes); k++) {
        const char *dtype = json_string_value(json_array_get(suite->list->dtypes, k));
        bench_case varied;
        if (case_vary(&varied, c, c->op, text_short("dtype=%s", dtype).text, suite->why)) {
            ok = add_case(suite, &varied, tags, NULL);
            changed = true;
        }
        case_free(&varied);
    }
    suite->list->dtype_unset += !changed;
    return changed ? ok : add_case(suite, c, tags, NULL);
}

static bool accept(product_sink *sink, const bench_case *c, const json_t *tags, const char *name) {
    loader *suite = (loader *)sink;
    const json_t *dtypes = suite->list->dtypes;
    if (json_array_size(dtypes) > 0 && suite->dtype_flag_sets)
        return add_with_each_dtype(suite, c, tags);
    return !case_list_wants(suite->list, c) || add_case(suite, c, tags, name);
}

const embedded_file *suite_built_in(const char *name) {
    for (const embedded_file *suite = embedded_suites; suite->name; suite++)
        if (text_same_name(name, suite->name))
            return suite;
    return NULL;
}

static bool add_built_in(loader *outer, const char *name) {
    lookup search = lookup_start(name);
    for (const embedded_file *suite = embedded_suites; suite->name; suite++) {
        if (!lookup_matches(&search, suite->name))
            continue;
        if (json_has_name(outer->included, suite->name))
            return true;
        json_array_append_new(outer->included, json_string(suite->name));
        return load(outer, suite->name, suite->bytes, suite->size);
    }
    return lookup_refuse(&search, "suite", outer->why);
}

/* A built-in suite's name, or a case id. */
static bool add_named(loader *suite, const char *text) {
    if (suite_built_in(text) ||
        (!strpbrk(text, "/:") && !text_starts_with(text, "aten.") && !op_find(text, suite->why)))
        return add_built_in(suite, text);
    bench_case c;
    bool ok = case_parse(&c, text, suite->why) ||
              REFUSE(suite->why, "%.200s: %s", text, suite->why->text);
    /* --dtype sets the dtype of an ATen id that leaves it open. */
    const bool is_open = ok && c.op->group && !suite->model && !strcasestr(text, "/dtype=");
    ok = ok && (is_open && json_array_size(suite->list->dtypes) > 0
                    ? add_with_each_dtype(suite, &c, suite->tags)
                    : accept(&suite->sink, &c, suite->tags, NULL));
    case_free(&c);
    return ok;
}

/* An entry such as {declared: examples, tags: small} stands for those cases of every operator. */
static bool add_declared(loader *outer, const document *doc, const yaml_node_t *entry) {
    const yaml_node_t *kind = member_value(doc, entry, "declared");
    const yaml_node_t *tags = member_value(doc, entry, "tags");
    if (!document_check_keys(doc, entry, NAMES("declared", "tags")))
        return false;
    char *text = declared_suite(node_text(kind) ? node_text(kind) : "", outer->why);
    if (!text) {
        document_locate(doc, kind);
        return false;
    }
    loader tagged = *outer;
    tagged.tags = json_deep_copy(outer->tags);
    const bool ok =
        (!tags || product_read_tags(doc, tags, tagged.tags)) &&
        (!*text || load(&tagged, "the declared cases", (const unsigned char *)text, strlen(text)));
    json_decref(tagged.tags);
    free(text);
    return ok;
}

static bool has_key(const document *doc, const yaml_node_t *entry, const char *key) {
    return entry->type == YAML_MAPPING_NODE && member_value(doc, entry, key);
}

static bool add_entry(loader *suite, const document *doc, const yaml_node_t *entry) {
    if (has_key(doc, entry, "declared"))
        return add_declared(suite, doc, entry);
    if (has_key(doc, entry, "case"))
        return counted_add(&(counted_sink){suite->list, suite->tags, suite->threads, suite->model},
                           doc, entry);
    if (!node_text(entry))
        return product_expand(doc, entry, suite->tags, &suite->sink);
    if (add_named(suite, node_text(entry)))
        return true;
    document_locate(doc, entry);
    return false;
}

/* Counts the cases first, so that too large a suite is refused before any of it is expanded. */
static bool add_entries(loader *suite, const document *doc, const yaml_node_t *entries) {
    double count = 0;
    for (int k = 0; k < node_count(entries); k++) {
        const yaml_node_t *entry = node_item(doc, entries, k);
        if (entry->type == YAML_SEQUENCE_NODE || (node_text(entry) && !*node_text(entry)))
            return REFUSE_AT(doc, entry, "an entry must be a case id, a suite's name or a mapping");
        if (entry->type == YAML_SCALAR_NODE || has_key(doc, entry, "case"))
            count++;
        else if (has_key(doc, entry, "declared"))
            count += DECLARED_CASES_ESTIMATE;
        else if (!product_count(doc, entry, suite->sink.fuzz, &count))
            return false;
        if (count > MAX_CASES)
            return REFUSE_AT(doc, entry, "this makes %.0f cases; the limit is %d", count,
                             MAX_CASES);
    }
    if (count == 0 && !suite->model)
        return REFUSE_AT(doc, entries, "the suite lists no cases");
    for (int k = 0; k < node_count(entries); k++)
        if (!add_entry(suite, doc, node_item(doc, entries, k)))
            return false;
    return true;
}

static bool read_threads(loader *suite, const document *doc, const yaml_node_t *counts) {
    json_array_clear(suite->threads);
    for (int k = 0; k < node_count(counts); k++) {
        const char *text = node_text(node_item(doc, counts, k));
        int64_t count;
        if (!text || !text_to_int(text, &count) || count < 1 || count > OM_MAX_THREADS ||
            k == MAX_SUITE_KEYS)
            return REFUSE_AT(doc, counts, "threads must list up to %d counts from 1 to %d",
                             MAX_SUITE_KEYS, OM_MAX_THREADS);
        json_array_append_new(suite->threads, json_integer(count));
    }
    return true;
}

static bool add_recording(loader *suite, const document *doc, const yaml_node_t *root) {
    coverage model = coverage_start(doc->path, "recording");
    suite->model = &model;
    if (json_array_size(suite->threads) == 1)
        json_object_set(model.entry, "threads", json_array_get(suite->threads, 0));
    const bool ok = add_entries(suite, doc, member_value(doc, root, "cases")) &&
                    counted_finish(&model, doc, root, suite->list);
    suite->model = NULL;
    coverage_free(&model);
    return ok;
}

static bool add_mapping(loader *suite, const document *doc, const yaml_node_t *root) {
    if (!document_check_keys(doc, root,
                             NAMES("cases", "name", "description", "tags", "threads", "dtype_flag",
                                   "int64_cases", RECORDING_KEYS)))
        return false;
    const yaml_node_t *threads = member_value(doc, root, "threads");
    if (threads && !read_threads(suite, doc, threads))
        return false;
    const yaml_node_t *tags = member_value(doc, root, "tags");
    if (tags && !product_read_tags(doc, tags, suite->tags))
        return false;
    const yaml_node_t *flag = member_value(doc, root, "dtype_flag");
    const char *effect = !flag ? "selects" : node_text(flag) ? node_text(flag) : "";
    suite->dtype_flag_sets = text_same_name(effect, "sets");
    if (!suite->dtype_flag_sets && !text_same_name(effect, "selects"))
        return REFUSE_AT(doc, flag, "dtype_flag must be 'selects' or 'sets'");
    const yaml_node_t *cases = member_value(doc, root, "cases");
    const yaml_node_t *large = member_value(doc, root, "int64_cases");
    if (!cases)
        return REFUSE_AT(doc, root, "the suite has no 'cases'");
    if (member_value(doc, root, "total_ns"))
        return add_recording(suite, doc, root);
    return add_entries(suite, doc, large && suite->list->int64_tensors ? large : cases);
}

static bool load(loader *outer, const char *path, const unsigned char *bytes, size_t size) {
    document doc = {.path = path, .why = outer->why};
    if (!document_load(&doc, bytes, size))
        return false;
    loader suite = *outer;
    suite.tags = json_deep_copy(outer->tags);
    suite.threads = json_deep_copy(outer->threads);
    suite.included = json_array();
    suite.dtype_flag_sets = false;
    suite.model = NULL;
    const yaml_node_t *root = yaml_document_get_root_node(&doc.yaml);
    bool ok;
    if (root->type == YAML_SCALAR_NODE)
        ok = REFUSE_AT(&doc, root,
                       "a suite is a mapping with 'cases', or a list whose entries "
                       "each start with '- '");
    else
        ok = root->type == YAML_MAPPING_NODE ? add_mapping(&suite, &doc, root)
                                             : add_entries(&suite, &doc, root);
    loader_free(&suite);
    yaml_document_delete(&doc.yaml);
    return ok;
}

static loader loader_start(case_list *list, fault *why) {
    return (loader){{accept, &list->fuzz}, list,         json_array(),
                    json_array(),          json_array(), .why = why};
}

bool suite_load_named(case_list *list, const char *name, fault *why) {
    loader top = loader_start(list, why);
    const bool ok = add_named(&top, name);
    loader_free(&top);
    return ok;
}

bool suite_load_text(case_list *list, const char *path, const unsigned char *bytes, size_t size,
                     fault *why) {
    loader top = loader_start(list, why);
    const bool ok = load(&top, path, bytes, size);
    loader_free(&top);
    return ok;
}
