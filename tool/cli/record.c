/* `opmark record` finds a Python that has PyTorch, and becomes it. The rest of the work is in
 * python/opmark/worker/recording. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/embedded.h"
#include "base/system.h"
#include "cli/commands.h"
#include "process/backend_spec.h"

enum { CANNOT_RUN = 127 };

/* Does not import it, which would take seconds. Returns the exit status: 0 if it has PyTorch. */
static int look_for_torch(const char *python) {
    const pid_t child = fork();
    if (child == 0) {
        dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
        dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
        execlp(python, python, "-c",
               "import importlib.util, sys; del sys.path[0]; "
               "sys.exit(not importlib.util.find_spec('torch'))",
               (char *)NULL);
        _exit(CANNOT_RUN);
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status)
               ? WEXITSTATUS(status)
               : CANNOT_RUN;
}

static bool is_active(const char *python) {
    for (const char *const *name = NAMES("VIRTUAL_ENV", "CONDA_PREFIX"); *name; name++) {
        const char *folder = getenv(*name);
        if (folder && *folder && text_starts_with(python, folder))
            return true;
    }
    return false;
}

/* A backend's candidates. But the script needs the user's packages, so the Python on the path comes
 * before opmark's own. */
static json_t *candidates(void) {
    json_t *pythons = backend_spec_hosts(&(backend_spec){BACKEND_ADAPTER});
    size_t place = 0;
    while (place < json_array_size(pythons) &&
           is_active(json_string_value(json_array_get(pythons, place))))
        place++;
    json_array_insert_new(pythons, place, json_string("python3"));
    return pythons;
}

/* For the caller to free. */
static char *find_python(const options *given, fault *why) {
    const char *named = given->python ? given->python : getenv("OPMARK_PYTHON");
    if (named && *named) {
        const int status = look_for_torch(named);
        fault_set(why,
                  status == CANNOT_RUN ? "cannot run the Python %s"
                                       : "%s has no PyTorch; `pip install torch`, or name another "
                                         "Python with --python",
                  named);
        return status == 0 ? must(strdup(named)) : NULL;
    }
    json_t *pythons = candidates();
    char *found = NULL;
    for (size_t k = 0; !found && k < json_array_size(pythons); k++) {
        const char *python = json_string_value(json_array_get(pythons, k));
        found = look_for_torch(python) == 0 ? must(strdup(python)) : NULL;
        if (found && k > 0)
            notify("the active Python has no PyTorch, so the script runs in %s", python);
    }
    json_decref(pythons);
    fault_set(why, "no Python with PyTorch was found; `pip install torch`, or name one with "
                   "--python");
    return found;
}

/* Returns only on failure. */
static void become_recorder(const char *python, const options *given, fault *why) {
    const int source =
        system_memory_file("opmark-worker", embedded_worker->bytes, embedded_worker->size);
    char *code = text_format("import sys; sys.path.insert(0, '%s'); "
                             "from opmark_worker.recording.script import main; "
                             "del sys.path[0]; main()",
                             system_path_of(source).text);
    const short_text flags =
        text_short("%s%s", given->overwrite ? "o" : "", given->as_module ? "m" : "");
    const char *first[] = {python, "-c", code, given->output ? given->output : "model.yaml",
                           flags.text};
    const size_t count = json_array_size(given->arguments);
    const char **argv = zeroed(COUNT_OF(first) + count + 1, sizeof *argv);
    memcpy(argv, first, sizeof first);
    for (size_t k = 0; k < count; k++)
        argv[COUNT_OF(first) + k] = json_string_value(json_array_get(given->arguments, k));
    if (source >= 0 && fcntl(source, F_SETFD, 0) == 0)
        execvp(python, (char *const *)argv);
    fault_set(why, "cannot run %s: %s", python, strerror(errno));
    free(argv);
    free(code);
}

int command_record(const options *given, fault *why) {
    const char *script = json_string_value(json_array_get(given->arguments, 0));
    char *python = NULL;
    if (!script)
        fault_set(why, "name the script, as in `opmark record script.py -o model.yaml`");
    else if (!given->as_module && access(script, R_OK) != 0)
        fault_set(why, "cannot read %s: %s", script, strerror(errno));
    else if ((python = find_python(given, why)))
        become_recorder(python, given, why);
    free(python);
    return EXIT_BAD_INPUT;
}
