/* Starting, pausing and looking into a worker process. The command's Linux-only calls are here. */
#ifndef TOOL_PROCESS_H
#define TOOL_PROCESS_H

#include <sched.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/fault.h"

typedef struct launch {
    int threads;
    cpu_set_t cpus;
    bool show_output; /* else what the worker prints is kept, to explain a crash */
    bool on_gpu;
    int gpu_index;
} launch;

typedef struct process {
    pid_t pid; /* 0 if it is not running */
    int socket, log;
} process;

bool process_start(process *worker, const char *const *argv, const launch *how, fault *why);

/* Stops the process and all that it has forked. Returns once it has stopped. */
void process_pause(const process *worker);
void process_resume(const process *worker);
bool process_has_ended(const process *worker);
bool process_is_paused(const process *worker);

/* Kills the process and all that it has forked. If `how` is given, first lets one that is already
 * dying finish, and says what became of it and what it printed last. */
void process_end(process *worker, fault *how);
void process_clear_log(const process *worker);

/* On failure, errno says why. */
bool process_read(const process *worker, uint64_t address, void *to, size_t bytes);
bool process_write(const process *worker, uint64_t address, const void *from, size_t bytes);

/* Resident memory other than files: now, which also resets the peak, and at its peak since. */
int64_t process_mark_memory(const process *worker);
int64_t process_peak_memory(const process *worker);

/* What the system and the control group could still give. */
int64_t system_available_memory(void);
/* "always", "madvise" or "never"; for the caller to free. */
char *system_huge_pages(void);
const char *system_own_program(void);
/* For the caller to free. */
char *system_beside_program(const char *relative);

#endif
