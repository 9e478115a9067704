/* Python workers are forked from servers that have already imported their framework.
 * docs/internals/processes.md describes the scheme. */
#ifndef TOOL_PROCESS_FORK_SERVER_H
#define TOOL_PROCESS_FORK_SERVER_H

#include "process/process.h"

/* Starts the worker that `argv` describes, and waits for its greeting. A command line of the form
 * `PYTHON -c CODE ARGUMENT...` runs in a fork if it can; any other runs as a new program.
 *
 * `imports` lists the modules that the worker is known to need from a server. It starts empty, and
 * grows here. */
bool fork_server_start_worker(process *worker, const char *const *argv, const launch *how,
                              json_t *imports, double timeout_s, json_t **greeting, fault *why);

/* Ends the servers, but not the workers that came from them. Later workers get new servers, and so
 * new addresses for their code. */
void fork_servers_end(void);
/* The same, and starts those that were in use again at once, side by side. */
void fork_servers_restart(void);

/* The time that the running servers took to start. */
double fork_servers_cost_s(void);

#endif
