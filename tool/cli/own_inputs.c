#include "cli/own_inputs.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/embedded.h"
#include "process/backend_spec.h"

typedef struct output_identity {
    const char *path;
    struct stat status;
} output_identity;

/* `input` may be null. */
static bool spares_file(const output_identity *output, const char *input, fault *why) {
    struct stat status;
    return !input || stat(input, &status) != 0 || status.st_dev != output->status.st_dev ||
           status.st_ino != output->status.st_ino ||
           REFUSE(why, "the output %s would replace %s, which it is made from; choose another name",
                  output->path, input);
}

/* A folder stands for the traces in it. */
static bool spares_folder(const output_identity *output, const char *path, fault *why) {
    DIR *folder = opendir(path);
    bool ok = true;
    for (const struct dirent *entry; ok && folder && (entry = readdir(folder));) {
        char *file = text_format("%s/%s", path, entry->d_name);
        if (text_ends_with(file, ".json") || text_ends_with(file, ".json.gz"))
            ok = spares_file(output, file, why);
        free(file);
    }
    if (folder)
        closedir(folder);
    return ok;
}

static bool is_built_in_suite(const char *name) {
    const embedded_file *suite = embedded_suites;
    while (suite->name && !text_same_name(name, suite->name))
        suite++;
    return suite->name;
}

static bool spares_argument(const output_identity *output, const char *argument, subcommand which,
                            fault *why) {
    if (which == FOR_REPORT)
        return spares_file(output, strcmp(argument, "-") == 0 ? "/dev/stdin" : argument, why);
    return is_built_in_suite(argument) ||
           (spares_file(output, argument, why) && spares_folder(output, argument, why));
}

/* A backend that cannot be parsed is refused later. */
static bool spares_backend(const output_identity *output, const char *text, fault *why) {
    backend_spec spec = {0};
    if (!backend_spec_parse(&spec, text, why))
        return true;
    char *plugin = backend_is_plugin(&spec) ? must(strdup(spec.name)) : NULL;
    if (plugin && spec.kind == BACKEND_PLUGIN &&
        !text_ends_with(plugin, ".py")) /* FILE.py:FUNCTION */
        *strrchr(plugin, ':') = '\0';
    const bool ok = spares_file(output, plugin, why) && spares_file(output, spec.library, why) &&
                    spares_file(output, spec.python, why);
    free(plugin);
    backend_spec_free(&spec);
    return ok;
}

static bool spares_inputs(const char *path, const options *given, fault *why) {
    output_identity output = {path};
    if (!path || stat(path, &output.status) != 0 || !S_ISREG(output.status.st_mode))
        return true;
    size_t index;
    const json_t *each;
    json_array_foreach (given->arguments, index, each)
        if (!spares_argument(&output, json_string_value(each), given->which, why))
            return false;
    json_array_foreach (given->backends, index, each)
        if (!spares_backend(&output, json_string_value(each), why))
            return false;
    return true;
}

bool check_outputs_spare_inputs(const options *given, fault *why) {
    return spares_inputs(given->output, given, why) &&
           spares_inputs(given->report_file, given, why);
}
