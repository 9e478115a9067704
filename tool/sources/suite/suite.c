#include "sources/suite/suite.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sources/file_kind.h"
#include "sources/suite/document.h"
#include "sources/suite/loader.h"
#include "sources/trace/folder.h"
#include "sources/trace/trace.h"

static bool add_suite_file(case_list *list, const source *from, bool may_mean_trace, fault *why) {
    const bool ok = from->size > MAX_SUITE_BYTES
                        ? REFUSE(why, "%s is larger than %d MiB, the limit for a suite", from->path,
                                 MAX_SUITE_BYTES >> 20)
                        : suite_load_text(list, from->path, from->bytes, from->size, why);
    if (!ok && may_mean_trace)
        fault_set(why, "%s (read as a suite: a PyTorch profiler trace is JSON with 'traceEvents')",
                  why->text);
    return ok;
}

static bool is_named_as_trace(const char *path) {
    return text_ends_with(path, ".json") || text_ends_with(path, ".gz");
}

static bool add_by_kind(case_list *list, source *from, fault *why) {
    const file_kind kind = file_kind_of(from);
    if (kind == FILE_TRACE)
        return trace_add(list, from, false, why);
    if (kind == FILE_UTF16_TRACE)
        return REFUSE(why, "%s: the trace is in UTF-16; save it as UTF-8", from->path);
    if (kind == FILE_RESULTS)
        return REFUSE(why,
                      "%s holds results, but a suite or a trace is needed here; `opmark report` "
                      "shows a results file",
                      from->path);
    return add_suite_file(
        list, from,
        kind == FILE_OTHER_JSON || (kind == FILE_NOT_JSON && is_named_as_trace(from->path)), why);
}

static bool add_file(case_list *list, const char *path, fault *why) {
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return trace_add_folder(list, path, why);
    source from;
    const bool ok = source_open(&from, path, why) && add_by_kind(list, &from, why);
    source_close(&from);
    return ok;
}

static bool names_a_file(const char *argument) {
    if (suite_built_in(argument))
        return false;
    return access(argument, F_OK) == 0 || argument[0] == '/' || argument[0] == '.' ||
           text_ends_with(argument, ".yaml") || text_ends_with(argument, ".yml") ||
           is_named_as_trace(argument);
}

bool suite_add_argument(case_list *list, const char *argument, fault *why) {
    return names_a_file(argument) ? add_file(list, argument, why)
                                  : suite_load_named(list, argument, why);
}

bool suite_needs_pytorch(const embedded_file *suite) {
    static const char entry[] = "op: aten.";
    return memmem(suite->bytes, suite->size, entry, strlen(entry)) != NULL;
}

char *suite_description(const embedded_file *suite) {
    fault why;
    document doc = {.path = suite->name, .why = &why};
    if (!document_load(&doc, suite->bytes, suite->size))
        return must(strdup(why.text));
    const yaml_node_t *root = yaml_document_get_root_node(&doc.yaml);
    char *description = must(strdup(node_text(member_value(&doc, root, "description"))));
    yaml_document_delete(&doc.yaml);
    return description;
}
