#include "measure/backend_spec.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend_files.h"
#include "base/lookup.h"
#include "measure/process.h"
#include "worker/channel.h"

static const struct {
    const char *name;
    backend_kind kind;
} built_in[] = {
#define NATIVE(name) {#name, BACKEND_NATIVE},
#define ADAPTER(name) {#name, BACKEND_ADAPTER},
#define MODULE(name) {#name, BACKEND_MODULE},
    FOR_EACH_NATIVE_BACKEND(NATIVE) FOR_EACH_ADAPTER(ADAPTER) FOR_EACH_MODULE_BACKEND(MODULE)};

const char *backend_name_at(int index) {
    return index < COUNT_OF(built_in) ? built_in[index].name : NULL;
}

static bool parse_name(backend_spec *spec, const char *name, fault *why) {
    if (text_ends_with(name, ".py")) {
        if (access(name, R_OK) != 0)
            return REFUSE(why, "cannot read the plug-in %s: %s", name, strerror(errno));
        const char *file = strrchr(name, '/') ? strrchr(name, '/') + 1 : name;
        *spec = (backend_spec){BACKEND_PLUGIN, must(strndup(file, strlen(file) - strlen(".py"))),
                               must(strdup(name))};
        return true;
    }
    if (strchr(name, '/'))
        return REFUSE(why, "%s is no plug-in: a plug-in is a Python file that ends in .py", name);
    lookup search = lookup_start(text_same_name(name, "pytorch") ? "torch" : name);
    for (int k = 0; k < COUNT_OF(built_in); k++) {
        if (lookup_matches(&search, built_in[k].name)) {
            *spec = (backend_spec){built_in[k].kind, must(strdup(built_in[k].name)),
                                   must(strdup(built_in[k].name))};
            return true;
        }
    }
    return lookup_refuse(&search, "backend", why);
}

/* name[@python] */
static bool parse_target(backend_spec *spec, const char *text, fault *why) {
    const bool whole_path = text_ends_with(text, ".py") && access(text, F_OK) == 0;
    const char *at = whole_path ? NULL : strchr(text, '@');
    char *name = must(strndup(text, at ? (size_t)(at - text) : strlen(text)));
    const bool known = parse_name(spec, name, why);
    free(name);
    if (known && at)
        spec->python = must(strdup(at + 1));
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
    *spec = (backend_spec){0};
}

static char *beside_program(const char *relative) {
    const char *program = system_own_program(), *slash = strrchr(program, '/');
    return text_format("%.*s%s", slash ? (int)(slash - program + 1) : 0, program, relative);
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
    add_if_present(hosts, beside_program("python3")); /* after pip install */
    add_if_present(hosts, beside_program("venv/bin/python"));
    char *pattern = beside_program("peers/*/bin/python");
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

json_t *backend_spec_command(const backend_spec *spec, const char *host, int threads) {
    json_t *command = json_array();
    add_path(command, host);
    if (!backend_is_python(spec)) {
        add_path(command, "worker");
        const short_text module = text_short("opmark-%s.so", spec->name);
        add_owned(command, spec->kind == BACKEND_MODULE ? beside_program(module.text)
                                                        : must(strdup(spec->name)));
        add_path(command, text_short("%d", threads).text);
        return command;
    }
    /* The worker's source takes the place of the current folder on the module path. */
    add_path(command, "-c");
    add_owned(command, text_format("import sys; sys.path[0] = '/proc/self/fd/%d'; "
                                   "from opmark_worker.serve import main; main()",
                                   WORKER_SOURCE_FD));
    add_path(command, spec->name);
    add_path(command, text_short("%d", threads).text);
    /* An interpreter that is named brings its own opmark package. */
    add_owned(command, spec->python ? must(strdup("")) : beside_program("python"));
    return command;
}
