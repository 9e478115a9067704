#include "process/worker_process.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "model/channel.h"
#include "model/operator.h"
#include "process/fork_server.h"
#include "process/interrupt.h"
#include "worker/system.h"

void worker_tell(worker_process *who, json_t *request) {
    process_resume(&who->worker);
    channel_send(who->worker.socket, request); /* a failure shows when the reply is read */
    json_decref(request);
}

bool worker_await_pause(const worker_process *who, double timeout_s) {
    const double end_ns = (double)clock_ns() + timeout_s * 1e9;
    struct pollfd socket = {.fd = who->worker.socket, .events = POLLIN};
    while (!process_is_paused(&who->worker))
        if (poll(&socket, 1, 1) > 0 || interrupted() || (double)clock_ns() > end_ns ||
            process_has_ended(&who->worker))
            return false;
    return true;
}

cell_status worker_hear(worker_process *who, double timeout_s, json_t **reply, fault *why) {
    process_resume(&who->worker);
    cell_status result = process_receive(&who->worker, timeout_s, reply, why);
    if (result == STATUS_OK)
        process_pause(&who->worker);
    for (cell_status status = STATUS_OK + 1; *reply && status < STATUS_COUNT; status++) {
        if (json_object_get(*reply, status_name(status))) {
            fault_set(why, "%s", json_text(*reply, status_name(status)));
            result = status;
        }
    }
    if (request_failure_decode(*reply).broken) { /* a process never recovers from a failed kernel */
        process_end(&who->worker, NULL);
        fault_set(why, "%s", result == STATUS_OK ? "a kernel failed on the GPU" : why->text);
        result = STATUS_CRASHED;
    }
    if (result != STATUS_OK) {
        json_decref(*reply);
        *reply = NULL;
    }
    return result;
}

cell_status worker_ask(worker_process *who, json_t *request, double timeout_s, json_t **reply,
                       fault *why) {
    worker_tell(who, request);
    return worker_hear(who, timeout_s, reply, why);
}

static start_result start_in(worker_process *who, const char *host, double timeout_s, fault *why) {
    json_t *command = backend_spec_command(&who->spec, host, who->how.threads), *greeting = NULL;
    const char **argv = zeroed(json_array_size(command) + 1, sizeof *argv);
    for (size_t k = 0; k < json_array_size(command); k++)
        argv[k] = json_string_value(json_array_get(command, k));
    if (!who->host) {
        json_decref(who->imports);
        who->imports = json_array();
    }
    const bool greeted = fork_server_start_worker(&who->worker, argv, &who->how, who->imports,
                                                  timeout_s, &greeting, why);
    free(argv);
    json_decref(command);
    if (greeted && greeting_decode(greeting).operators) {
        process_pause(&who->worker); /* only now: one that is exiting may never report a stop */
        json_decref(who->greeting);
        who->greeting = greeting;
        return START_OK;
    }
    const start_failure_message failure = start_failure_decode(greeting);
    const bool missing = *failure.missing, elsewhere = *failure.elsewhere;
    if (greeted)
        fault_set(why, "%s",
                  missing     ? failure.missing
                  : elsewhere ? failure.elsewhere
                              : failure.failed);
    json_decref(greeting);
    process_end(&who->worker, NULL);
    return missing ? START_MISSING : elsewhere ? START_ELSEWHERE : START_FAILED;
}

/* Tries each program that might host the backend. One that lacks the backend or the device is
 * skipped. One that has both and still fails ends the search. */
static start_result start_in_any(worker_process *who, double timeout_s, fault *why) {
    json_t *hosts = backend_spec_hosts(&who->spec);
    start_result result = START_MISSING;
    fault_set(why, "no python3 was found; install it, or name one in OPMARK_PYTHON");
    for (size_t k = 0; k < json_array_size(hosts) && result != START_OK && result != START_FAILED;
         k++) {
        const char *host = json_string_value(json_array_get(hosts, k));
        fault latest;
        result = start_in(who, host, timeout_s, &latest);
        if (result == START_OK)
            who->host = must(strdup(host));
        else if (k == 0 || result != START_MISSING)
            *why = latest;
    }
    json_decref(hosts);
    if (result == START_MISSING && who->spec.needs_gpu)
        fault_set(why, "it needs a build with nvcc, and CUDA's libraries (%s)", why->text);
    else if (result == START_MISSING && who->spec.kind == BACKEND_MODULE &&
             strstr(why->text, strerror(ENOENT)))
        fault_set(why, "not built; `make peers` in a checkout installs its library and builds it");
    return result;
}

start_result worker_start(worker_process *who, double timeout_s, fault *why) {
    /* Importing a framework from a cold disk takes far longer than any call. */
    const double least_s = backend_is_plugin(&who->spec) && timeout_s > 0 ? 15 : 180;
    timeout_s = timeout_s > least_s ? timeout_s : least_s;
    process_end(&who->worker, NULL);
    heap_export_policy();
    return who->host ? start_in(who, who->host, timeout_s, why) : start_in_any(who, timeout_s, why);
}

void worker_free(worker_process *who) {
    process_end(&who->worker, NULL);
    backend_spec_free(&who->spec);
    json_decref(who->greeting);
    json_decref(who->imports);
    free(who->host);
    *who = (worker_process){0};
}

bool worker_has_op(const worker_process *who, const char *op) {
    return op_is_among(op, greeting_decode(who->greeting).operators);
}
