#include "sources/trace/folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "sources/file_kind.h"
#include "sources/trace/trace.h"

static int may_be_trace(const struct dirent *entry) {
    return entry->d_name[0] != '.' &&
           (text_ends_with(entry->d_name, ".json") || text_ends_with(entry->d_name, ".json.gz"));
}

static bool add_if_trace(case_list *list, source *from, fault *why) {
    const file_kind kind = file_kind_of(from);
    if (kind == FILE_TRACE)
        return trace_add(list, from, true, why);
    /* These are meant to be traces, so skipping them would silently lose calls. */
    if (kind == FILE_UTF16_TRACE || strstr(strrchr(from->path, '/'), ".pt.trace.json"))
        return REFUSE(why, "%s:1:1: the trace is %s", from->path,
                      from->size ? "damaged, or not in UTF-8" : "empty");
    return true;
}

static bool add_entry(case_list *list, const char *path, fault *why) {
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return true;
    source from;
    const bool ok = source_open(&from, path, why) && add_if_trace(list, &from, why);
    source_close(&from);
    return ok;
}

bool trace_add_folder(case_list *list, const char *folder, fault *why) {
    struct dirent **entries;
    const int count = scandir(folder, &entries, may_be_trace, versionsort);
    if (count < 0)
        return REFUSE(why, "cannot read %s: %s", folder, strerror(errno));
    const size_t before = json_array_size(list->traces);
    bool ok = true;
    for (int k = 0; k < count; k++) {
        char *path = text_format("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/",
                                 entries[k]->d_name);
        ok = ok && add_entry(list, path, why);
        free(path);
        free(entries[k]);
    }
    free(entries);
    return ok && (json_array_size(list->traces) > before ||
                  REFUSE(why,
                         "%s is a folder with no PyTorch trace (*.json or *.json.gz) directly in "
                         "it; a suite must be named by its file",
                         folder));
}
