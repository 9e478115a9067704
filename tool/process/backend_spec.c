#include "process/backend_spec.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend_files.h"
#include "base/lookup.h"
#include "base/system.h"
#include "model/protocol.h"
#include "worker/native.h"

static const struct {
    const char *name;
    backend_kind kind;
    bool needs_gpu;
} built_in[] = {
#define NATIVE(name) {#name, BACKEND_NATIVE},
#define ADAPTER(name) {#name, BACKEND_ADAPTER},
#define MODULE(name) {#name, BACKEND_MODULE},
#define CUDA_MODULE(name) {#name, BACKEND_MODULE, true},
    FOR_EACH_NATIVE_BACKEND(NATIVE) FOR_EACH_ADAPTER(ADAPTER) FOR_EACH_MODULE_BACKEND(MODULE)
        FOR_EACH_CUDA_BACKEND(CUDA_MODULE)};

const char *backend_name_at(int index) {
    return index < COUNT_OF(built_in) ? built_in[index].name : NULL;
}

bool backend_is_default(int index, bool on_gpu) {
    const char *name = built_in[index].name;
    if (built_in[index].needs_gpu || strcmp(name, "cupy") == 0)
        return on_gpu;
    if (on_gpu)
        return !strcmp(name, "opmark") || !strcmp(name, "torch") || !strcmp(name, "jax") ||
               !strcmp(name, "tensorflow") || !strcmp(name, "mxnet");
    return strcmp(name, "opmark-py") != 0 && strcmp(name, "plain") != 0 &&
           !text_starts_with(name, "torch-");
}

/* `name` is FILE.so, FILE.py or FILE.py:IMPLEMENTATION, and `path` is the file in it. */
static bool parse_plugin(backend_spec *spec, const char *name, const char *path, fault *why) {
    if (access(path, R_OK) != 0)
        return REFUSE(why, "cannot read the plug-in %s: %s", path, strerror(errno));
    const char *file = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *chosen = name + strlen(path);
    *spec = (backend_spec){
        text_ends_with(path, ".py") ? BACKEND_PLUGIN : BACKEND_C_PLUGIN,
        must(*chosen ? strdup(chosen + 1) : strndup(file, strlen(file) - strlen(".py"))),
        must(strdup(name))};
    return true;
}

/* A folder holds answers to module files. Its name ends in '/', which tells it from a file's. */
static bool parse_folder(backend_spec *spec, const char *name) {
    char *folder = text_format("%s%s", name, text_ends_with(name, "/") ? "" : "/");
    char *whole = *name ? realpath(folder, NULL) : NULL;
    if (!whole) {
        free(folder);
        return false;
    }
    *spec = (backend_spec){BACKEND_PLUGIN, must(strdup(strrchr(whole, '/') + 1)), folder};
    free(whole);
    return true;
}

static bool parse_name(backend_spec *spec, const char *name, fault *why) {
    const char *colon = text_ends_with(name, ".py") ? NULL : strrchr(name, ':');
    char *path = must(strndup(name, colon && colon[1] ? (size_t)(colon - name) : strlen(name)));
    const bool is_file = text_ends_with(name, ".so") || text_ends_with(path, ".py");
    const bool ok =
        is_file && parse_plugin(spec, name, text_ends_with(name, ".so") ? name : path, why);
    free(path);
    if (is_file)
        return ok;
    if (strchr(name, '/'))
        return parse_folder(spec, name) ||
               REFUSE(why, "%s is no plug-in: a plug-in is a file that ends in .py or .so", name);
    lookup search = lookup_start(text_same_name(name, "pytorch") ? "torch" : name);
    for (int k = 0; k < COUNT_OF(built_in); k++) {
        if (lookup_matches(&search, built_in[k].name)) {
            *spec =
                (backend_spec){built_in[k].kind, must(strdup(built_in[k].name)),
                               must(strdup(built_in[k].name)), .needs_gpu = built_in[k].needs_gpu};
            return true;
        }
    }
    return parse_folder(spec, name) || lookup_refuse(&search, "backend", why);
}

/* name[@python] */
static bool parse_target(backend_spec *spec, const char *text, fault *why) {
    const bool whole_path =
        (text_ends_with(text, ".py") || text_ends_with(text, ".so")) && access(text, F_OK) == 0;
    const char *at = whole_path ? NULL : strchr(text, '@');
    char *name = must(strndup(text, at ? (size_t)(at - text) : strlen(text)));
    const bool known = parse_name(spec, name, why);
    free(name);
    if (known && at)
        *(strcmp(spec->name, "opmark") == 0 ? &spec->library : &spec->python) =
            must(strdup(at + 1));
    return known;
}

bool backend_spec_parse(backend_spec *spec, const char *text, fault *why) {
    /* A path or a label may hold '=' too, so the label ends where a backend first follows. */
    const char *target = text;
    while (!parse_target(spec, target, why)) {
        if (!strchr(target, '='))
            return false;
        target = strchr(target, '=') + 1;
    }
    if (target > text + 1) {
        free(spec->label);
        spec->label = must(strndup(text, (size_t)(target - text - 1)));
    }
    if (!spec->python || backend_is_python(spec))
        return true;
    fault_set(why, "%s is a native backend, so it takes no @interpreter", spec->name);
    backend_spec_free(spec);
    return false;
}

void backend_spec_free(backend_spec *spec) {
    free(spec->label);
    free(spec->name);
    free(spec->python);
    free(spec->library);
    *spec = (backend_spec){0};
}

/* A path is any bytes, so these strings are never checked for UTF-8, nor written as JSON. */
static void add_path(json_t *list, const char *path) {
    json_array_append_new(list, json_string_nocheck(path));
}

static void add_if_present(json_t *hosts, char *path) {
    if (access(path, X_OK) == 0)
        add_path(hosts, path);
    free(path);
}

static void add_interpreters(json_t *hosts) {
    for (const char *const *active = NAMES("VIRTUAL_ENV", "CONDA_PREFIX"); *active; active++)
        if (getenv(*active))
            add_if_present(hosts, text_format("%s/bin/python", getenv(*active)));
    add_if_present(hosts, system_beside_program("python3")); /* after pip install */
    add_if_present(hosts, system_beside_program("venv/bin/python"));
    char *pattern = system_beside_program("peers/*/bin/python");
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t k = 0; k < found.gl_pathc; k++)
        add_path(hosts, found.gl_pathv[k]);
    globfree(&found);
    free(pattern);
    const char *path = getenv("PATH");
    char *folders = must(strdup(path ? path : ""));
    const size_t before = json_array_size(hosts);
    for (char *rest = folders; rest && json_array_size(hosts) == before;)
        add_if_present(hosts, text_format("%s/python3", strsep(&rest, ":")));
    free(folders);
}

json_t *backend_spec_hosts(const backend_spec *spec) {
    json_t *hosts = json_array();
    const char *chosen = spec->python ? spec->python : getenv("OPMARK_PYTHON");
    if (!backend_is_python(spec))
        add_path(hosts, system_own_program());
    else if (chosen && *chosen)
        add_path(hosts, chosen);
    else
        add_interpreters(hosts);
    return hosts;
}

static void add_owned(json_t *list, char *text) {
    add_path(list, text);
    free(text);
}

/* dlopen would look for a bare name among the system's libraries. */
static char *as_path(const char *file) {
    return text_format("%s%s", strchr(file, '/') ? "" : "./", file);
}

static void add_native_arguments(json_t *command, const backend_spec *spec, int threads) {
    const char *library = spec->kind == BACKEND_C_PLUGIN ? spec->name : spec->library;
    add_path(command, "worker");
    if (spec->kind == BACKEND_MODULE || spec->library)
        add_owned(command,
                  system_beside_program(
                      text_short("opmark-%s.so", spec->library ? "library" : spec->name).text));
    else
        add_path(command, library ? PLUGIN_BACKEND : spec->name);
    add_path(command, text_short("%d", threads).text);
    add_owned(command, library ? as_path(library) : must(strdup("")));
}

json_t *backend_spec_command(const backend_spec *spec, const char *host, int threads) {
    json_t *command = json_array();
    add_path(command, host);
    if (!backend_is_python(spec)) {
        add_native_arguments(command, spec, threads);
        return command;
    }
    /* The worker's source takes the place of the current folder on the module path. */
    add_path(command, "-c");
    add_owned(command, text_format("import sys; sys.path[0] = '%s'; "
                                   "from opmark_worker.serve import main; main('%s')",
                                   system_path_of(WORKER_SOURCE_FD).text,
                                   spec->kind == BACKEND_REFERENCE ? "reference"
                                   : spec->kind == BACKEND_PLUGIN  ? "plugin"
                                                                   : "adapter"));
    add_path(command, spec->name);
    add_path(command, text_short("%d", threads).text);
    /* An interpreter that is named brings its own opmark package. */
    add_owned(command, spec->python ? must(strdup("")) : system_beside_program("python"));
    return command;
}
