#include "process/fork_server.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/system.h"
#include "base/text.h"
#include "model/values.h"
#include "process/interrupt.h"

/* Importing a framework from a cold disk takes far longer than any call. */
static const double IMPORT_TIMEOUT_S = 180;

typedef struct server {
    char *key;    /* says which workers it can serve */
    process self; /* not running if it could not start or fork */
    double cost_s;
} server;

static struct {
    server **all;
    size_t count;
} servers;

/* A library reads the environment and counts its cores when it is loaded, so those must be the same
 * for a server and its workers. */
static char *key_of(const char *python, const launch *how, const json_t *imports, size_t count) {
    uint64_t environment = 0;
    for (char **variable = environ; *variable; variable++)
        environment = hash_text(environment, *variable);
    char *key = text_format("%llx %d %d %d %d %s", (unsigned long long)environment, how->threads,
                            how->threads > 1 ? how->first_core : 0,
                            how->on_gpu ? how->gpu_index : -1, how->show_output, python);
    for (size_t k = 0; k < count; k++)
        text_extend(&key, "\n", json_string_value(json_array_get(imports, k)));
    return key;
}

/* A server that fails is not tried again. Its workers start as new programs, which also report the
 * cause if it is their own. */
static bool fork_from(server *parent, process *worker, const char *const *argv, const launch *how) {
    if (parent->self.pid && process_fork(worker, &parent->self, argv + 2, how))
        return true;
    process_end(&parent->self, NULL);
    return false;
}

/* The server that has made the first `count` of `imports`. It is itself a fork of the server that
 * has made one fewer. */
static server *server_for(const char *python, const launch *how, const json_t *imports,
                          size_t count) {
    char *key = key_of(python, how, imports, count);
    for (size_t k = 0; k < servers.count; k++) {
        if (strcmp(servers.all[k]->key, key) == 0) {
            free(key);
            return servers.all[k];
        }
    }
    server *parent = count ? server_for(python, how, imports, count - 1) : NULL;
    server *made = *APPEND(servers.all, servers.count) = zeroed(1, sizeof *made);
    made->key = key;
    char *code = text_format(
        "import sys; sys.path[0] = '%s'; from opmark_worker.fork_server import main; main()",
        system_path_of(WORKER_SOURCE_FD).text);
    const char *module = count ? json_string_value(json_array_get(imports, count - 1)) : NULL;
    const char *const *argv = module ? NAMES(python, "-c", code, module)
                                     : NAMES(python, "-c", code, "opmark_worker.serve",
                                             "opmark_worker.session", "opmark_worker.plugin");
    const int64_t start = clock_ns();
    json_t *ready = NULL;
    fault unused;
    if (parent ? fork_from(parent, &made->self, argv, how)
               : process_start(&made->self, argv, how, &unused))
        process_receive(&made->self, IMPORT_TIMEOUT_S, &ready, &unused);
    if (!json_flag(ready, "ready"))
        process_end(&made->self, NULL);
    made->cost_s = (double)(clock_ns() - start) / 1e9;
    json_decref(ready);
    free(code);
    return made;
}

/* The servers give way if processes or descriptors run short. */
static bool start_program(process *worker, const char *const *argv, const launch *how, fault *why) {
    if (process_start(worker, argv, how, why))
        return true;
    for (size_t k = 0; k < servers.count; k++)
        process_end(&servers.all[k]->self, NULL);
    return process_start(worker, argv, how, why);
}

bool fork_server_start_worker(process *worker, const char *const *argv, const launch *how,
                              json_t *imports, double timeout_s, json_t **greeting, fault *why) {
    static bool registered;
    registered = registered || atexit(fork_servers_end) == 0;
    for (int restarts = 0;; restarts++) {
        const bool forked = strcmp(argv[1], "-c") == 0 &&
                            fork_from(server_for(argv[0], how, imports, json_array_size(imports)),
                                      worker, argv, how);
        if (!forked && interrupted())
            return REFUSE(why, "interrupted");
        if (!(forked || start_program(worker, argv, how, why)) ||
            process_receive(worker, timeout_s, greeting, why) != STATUS_OK)
            return false;
        enum { MOST_RESTARTS = 16 };
        json_t *needs = json_object_get(*greeting, "needs");
        if (!forked || !json_is_string(json_array_get(needs, 0)) || restarts == MOST_RESTARTS)
            return true;
        json_array_clear(imports);
        json_array_extend(imports, needs);
        json_decref(*greeting);
        *greeting = NULL;
        process_end(worker, NULL);
    }
}

void fork_servers_end(void) {
    for (size_t k = 0; k < servers.count; k++) {
        process_end(&servers.all[k]->self, NULL);
        free(servers.all[k]->key);
        free(servers.all[k]);
    }
    free(servers.all);
    servers.all = NULL;
    servers.count = 0;
}

double fork_servers_cost_s(void) {
    double sum = 0;
    for (size_t k = 0; k < servers.count; k++)
        sum += servers.all[k]->cost_s;
    return sum;
}
