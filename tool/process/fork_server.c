#include "process/fork_server.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/system.h"
#include "base/text.h"
#include "model/values.h"
#include "process/interrupt.h"
#include "process/machine.h"

/* Importing a framework from a cold disk takes far longer than any call. */
static const double IMPORT_TIMEOUT_S = 180;

typedef struct server {
    char *key; /* says which workers it can serve */
    char *python, *module;
    struct server *parent; /* null for the first of a Python; each of the others adds `module` */
    launch how;
    process self; /* not running if it could not start or fork */
    enum { SERVER_NEW, SERVER_LAUNCHED, SERVER_STARTED } state;
    bool was_used; /* since it started */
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

static void launch_server(server *self, const launch *how) {
    char *code = text_format(
        "import sys; sys.path[0] = '%s'; from opmark_worker.fork_server import main; main()",
        system_path_of(WORKER_SOURCE_FD).text);
    if (self->parent)
        fork_from(self->parent, &self->self, NAMES(self->python, "-c", code, self->module), how);
    else
        process_start(&self->self,
                      NAMES(self->python, "-c", code, "opmark_worker.serve",
                            "opmark_worker.session", "opmark_worker.plugin"),
                      how, &(fault){0});
    self->state = SERVER_LAUNCHED;
    free(code);
}

/* Its cost is the time from `*since_ns`, which then moves on. */
static void await_server(server *self, int64_t *since_ns) {
    json_t *ready = NULL;
    if (self->self.pid)
        process_receive(&self->self, IMPORT_TIMEOUT_S, &ready, &(fault){0});
    if (!json_flag(ready, "ready"))
        process_end(&self->self, NULL);
    json_decref(ready);
    self->state = SERVER_STARTED;
    self->cost_s = (double)(clock_ns() - *since_ns) / 1e9;
    *since_ns = clock_ns();
}

/* The server that has made the first `count` of `imports`. It is itself a fork of the server that
 * has made one fewer. */
static server *server_for(const char *python, const launch *how, const json_t *imports,
                          size_t count) {
    server *parent = count ? server_for(python, how, imports, count - 1) : NULL, *found = NULL;
    char *key = key_of(python, how, imports, count);
    for (size_t k = 0; k < servers.count && !found; k++)
        found = strcmp(servers.all[k]->key, key) == 0 ? servers.all[k] : NULL;
    if (found) {
        free(key);
    } else {
        const char *module = count ? json_string_value(json_array_get(imports, count - 1)) : "";
        found = *APPEND(servers.all, servers.count) = zeroed(1, sizeof *found);
        *found = (server){key, must(strdup(python)), must(strdup(module)), parent, *how};
    }
    if (found->state == SERVER_NEW) {
        int64_t start = clock_ns();
        launch_server(found, how);
        await_server(found, &start);
    }
    found->was_used = true;
    return found;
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
        free(servers.all[k]->python);
        free(servers.all[k]->module);
        free(servers.all[k]);
    }
    free(servers.all);
    servers.all = NULL;
    servers.count = 0;
}

/* Launches the servers that were in use and whose parents are ready. Those for one thread each get
 * another core. Returns how many it launched. */
static int launch_next_servers(void) {
    int launched = 0;
    for (size_t k = 0; k < servers.count; k++) {
        server *self = servers.all[k];
        if (self->state != SERVER_NEW || !self->was_used ||
            (self->parent && self->parent->state != SERVER_STARTED))
            continue;
        launch how = self->how;
        how.first_core = (how.first_core + (how.threads == 1 ? launched : 0)) % machine_cores();
        launch_server(self, &how);
        self->was_used = false;
        launched++;
    }
    return launched;
}

void fork_servers_restart(void) {
    int64_t since_ns = clock_ns();
    for (size_t k = 0; k < servers.count; k++) {
        process_end(&servers.all[k]->self, NULL);
        servers.all[k]->state = SERVER_NEW;
        servers.all[k]->cost_s = 0;
    }
    while (launch_next_servers() > 0)
        for (size_t k = 0; k < servers.count; k++)
            if (servers.all[k]->state == SERVER_LAUNCHED)
                await_server(servers.all[k], &since_ns);
}

double fork_servers_cost_s(void) {
    double sum = 0;
    for (size_t k = 0; k < servers.count; k++)
        sum += servers.all[k]->cost_s;
    return sum;
}
