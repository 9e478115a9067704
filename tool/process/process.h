/* Starting, pausing and ending a worker process. */
#ifndef TOOL_PROCESS_H
#define TOOL_PROCESS_H

#include <sys/types.h>

#include "base/fault.h"
#include "model/protocol.h"
#include "model/row.h"

typedef struct launch {
    int threads, first_core;
    bool show_output; /* else what the worker prints is kept, to explain a crash */
    bool on_gpu;
    int gpu_index;
    double timeout_s; /* --timeout, or 0 */
    uint64_t layout;  /* forks with the same number shift their memory alike; 0 draws one */
} launch;

typedef struct process {
    pid_t pid; /* 0 if it is not running */
    int socket, log;
    bool is_fork; /* of a fork server */
} process;

/* For all the workers and reference processes that start from here on. */
void process_allow_tf32(bool allowed);

bool process_start(process *worker, const char *const *argv, const launch *how, fault *why);

/* Has a fork server make a child of this process, which runs the Python code in the first of
 * `words` with the others as its arguments. Fails if the server has threads, which a fork would
 * lack. */
bool process_fork(process *worker, process *server, const char *const *words, const launch *how);

/* Waits for a message. A process that dies or does not answer in time is gone afterwards. */
cell_status process_receive(process *worker, double timeout_s, json_t **reply, fault *why);

/* Stops the process and all that it has forked. Returns once it has stopped. */
void process_pause(const process *worker);
void process_resume(const process *worker);
bool process_has_ended(const process *worker);
bool process_is_paused(const process *worker);

/* Kills the process and all that it has forked. If `how` is given, first lets one that is already
 * dying finish, and says what became of it and what it printed last. */
void process_end(process *worker, fault *how);
void process_clear_log(const process *worker);

#endif
