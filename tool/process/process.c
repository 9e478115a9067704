#include "process/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/embedded.h"
#include "base/system.h"
#include "base/text.h"
#include "base/ulimits.h"
#include "model/channel.h"
#include "process/interrupt.h"
#include "process/machine.h"

/* Descriptors to keep free: one for the results file, and one for reading files such as those of
 * the kernel. Without it, those reads would fail silently. */
enum { SPARE_FILES = 2 };

/* In an order that needs no descriptor beyond those that the worker ends up with. The command keeps
 * its standard streams open, so `socket` and `output` are not 0 or 1. */
static bool arrange_files(int socket, int output, bool with_source) {
    _Static_assert(WORKER_CHANNEL_FD == 3 && WORKER_SOURCE_FD == 4, "they follow stderr");
    if (dup2(output, STDOUT_FILENO) < 0 || dup2(output, STDERR_FILENO) < 0 ||
        dup2(socket, WORKER_CHANNEL_FD) < 0)
        return false;
    close(STDIN_FILENO);
    close(WORKER_SOURCE_FD);
    /* Only Python needs the source, which counts against `ulimit -f`. */
    const size_t size = with_source ? embedded_worker->size : 0;
    return open("/dev/null", O_RDONLY) == STDIN_FILENO &&
           system_memory_file("opmark-worker", embedded_worker->bytes, size) == WORKER_SOURCE_FD &&
           fcntl(WORKER_CHANNEL_FD, F_SETFD, 0) == 0 && fcntl(WORKER_SOURCE_FD, F_SETFD, 0) == 0;
}

void process_allow_tf32(bool allowed) {
    if (allowed)
        setenv(TF32_VARIABLE, "1", 1);
    else
        unsetenv(TF32_VARIABLE);
}

/* Runs in the child. */
static void become_worker(const char *const *argv, const launch *how, int socket, int log,
                          pid_t parent) {
    /* In a process group of its own it does not get the terminal's Ctrl-C, and one signal reaches
     * all that it forks. */
    setpgid(0, 0);
    /* If memory runs out, the kernel should kill a worker, not the command. */
    system_make_expendable();
    if (getppid() != parent)
        _exit(1);
    signal(SIGTTOU, SIG_IGN);
    machine_pin(0, how->first_core, how->threads);
    for (const char *const *name = NAMES("OMP_NUM_THREADS", "MKL_NUM_THREADS",
                                         "OPENBLAS_NUM_THREADS", "OPMARK_NUM_THREADS");
         *name; name++)
        setenv(*name, text_short("%d", how->threads).text, 1);
    unsetenv("OMP_THREAD_LIMIT"); /* it would limit the peers' threads, but not ours */
    setenv(TIMEOUT_VARIABLE, text_of_real(how->timeout_s).text, 1);
    /* This overrules whatever a backend asks of cuBLAS and cuDNN. */
    unsetenv("NVIDIA_TF32_OVERRIDE");
    if (!getenv(TF32_VARIABLE))
        setenv("NVIDIA_TF32_OVERRIDE", "0", 1);
    unsetenv(GPU_INDEX_VARIABLE);
    if (how->on_gpu) {
        setenv(GPU_INDEX_VARIABLE, text_short("%d", how->gpu_index).text, 1);
        setenv(GPU_MODULE_VARIABLE, system_beside_program("opmark-gpu.so"), 1);
    }

    if (arrange_files(socket, how->show_output ? STDERR_FILENO : log, strcmp(argv[1], "-c") == 0))
        execvp(argv[0], (char *const *)argv);
    dprintf(STDERR_FILENO, "cannot run %s: %s\n", argv[0], ulimits_explain(errno));
    _exit(127);
}

static bool has_spare_files(int count) {
    const int file = count > 0 ? dup(STDIN_FILENO) : -1;
    const bool enough = count == 0 || (file >= 0 && has_spare_files(count - 1));
    if (file >= 0)
        close(file);
    return enough;
}

static void close_files(const process *worker) {
    close(worker->socket);
    close(worker->log);
}

/* Opens the socket and the log of a process that is yet to start. Returns the other end of the
 * socket, or -1 with errno set. */
static int open_files(process *worker) {
    int ends[2];
    if (!has_spare_files(COUNT_OF(ends) + SPARE_FILES) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    *worker = (process){0, ends[0], system_memory_file("opmark-log", NULL, 0)};
    if (worker->log >= 0 && fcntl(worker->log, F_SETFL, O_APPEND) == 0)
        return ends[1];
    const int error = errno;
    close_files(worker);
    close(ends[1]);
    errno = error;
    return -1;
}

bool process_start(process *worker, const char *const *argv, const launch *how, fault *why) {
    const int its_socket = open_files(worker);
    if (its_socket < 0)
        return REFUSE(why, "%s", ulimits_explain(errno));
    const pid_t parent = getpid(), pid = fork();
    if (pid == 0)
        become_worker(argv, how, its_socket, worker->log, parent);
    if (pid < 0) {
        fault_set(why, "%s", ulimits_explain(errno));
        close_files(worker);
    } else {
        setpgid(pid, pid);
        worker->pid = pid;
    }
    close(its_socket);
    return pid > 0;
}

typedef struct deadline {
    const process *worker;
    double at_ns;
    bool passed;
} deadline;

/* Polls in short slices, because a worker's fork can hold the socket open after the worker has
 * died. */
static bool wait_for_reply(void *context) {
    enum { SLICE_MS = 250 };
    deadline *limit = context;
    struct pollfd socket = {.fd = limit->worker->socket, .events = POLLIN};
    while (!interrupted()) {
        if (poll(&socket, 1, SLICE_MS) > 0)
            return true;
        limit->passed = (double)clock_ns() > limit->at_ns;
        if (limit->passed || process_has_ended(limit->worker))
            break;
    }
    return false;
}

cell_status process_receive(process *worker, double timeout_s, json_t **reply, fault *why) {
    deadline limit = {worker, (double)clock_ns() + timeout_s * 1e9, false};
    const channel_state state = channel_receive(worker->socket, wait_for_reply, &limit, reply);
    if (state == CHANNEL_OK)
        return STATUS_OK;
    if (limit.passed)
        fault_set(why, "no answer within %.3g s (--timeout)", timeout_s);
    else
        fault_set(why, interrupted() ? "interrupted" : "the worker's reply was garbled");
    const bool died = state == CHANNEL_CLOSED && !limit.passed && !interrupted();
    process_end(worker, died ? why : NULL);
    return limit.passed ? STATUS_TIMEOUT : STATUS_CRASHED;
}

static bool send_bytes(int socket, const char *bytes, size_t size) {
    return send(socket, bytes, size, MSG_NOSIGNAL) == (ssize_t)size;
}

/* The layout and then the words, each with its terminating 0, after a line that gives their size.
 */
static bool send_words(int socket, uint64_t layout, const char *const *words) {
    const short_text first = text_short("%llu", (unsigned long long)layout);
    size_t size = strlen(first.text) + 1;
    for (const char *const *word = words; *word; word++)
        size += strlen(*word) + 1;
    const short_text start = text_short("%zu\n%s", size, first.text);
    bool ok = send_bytes(socket, start.text, strlen(start.text) + 1);
    for (const char *const *word = words; ok && *word; word++)
        ok = send_bytes(socket, *word, strlen(*word) + 1);
    return ok;
}

bool process_fork(process *worker, process *server, const char *const *words, const launch *how) {
    enum { FORK_TIMEOUT_S = 60 };
    process child;
    const int its_socket = open_files(&child);
    if (its_socket < 0)
        return false;
    json_t *reply = NULL;
    fault unused;
    /* Only a parent can wait for a process to stop, and Yama lets only an ancestor read its memory.
     */
    if (system_adopt_orphans(true) &&
        system_send_files(server->socket, its_socket, how->show_output ? STDERR_FILENO : child.log))
        process_receive(server, FORK_TIMEOUT_S, &reply, &unused);
    system_adopt_orphans(false);
    close(its_socket);
    child.pid = (pid_t)json_integer_value(json_object_get(reply, "pid"));
    const bool is_whole = json_number(reply, "threads") == 1;
    json_decref(reply);
    if (child.pid <= 0 || process_has_ended(&child)) {
        close_files(&child);
        return false;
    }
    child.is_fork = true;
    setpgid(child.pid, child.pid);
    if (how->threads == 1) /* the server may be on another core */
        machine_pin(child.pid, how->first_core, 1);
    if (!is_whole || !send_words(child.socket, how->layout, words))
        process_end(&child, NULL);
    *worker = child;
    return child.pid;
}

void process_pause(const process *worker) {
    siginfo_t unused;
    kill(-worker->pid, SIGSTOP);
    while (waitid(P_PID, (id_t)worker->pid, &unused, WSTOPPED | WEXITED | WNOWAIT) != 0 &&
           errno == EINTR)
        continue;
}

void process_resume(const process *worker) {
    kill(-worker->pid, SIGCONT);
}

bool process_has_ended(const process *worker) {
    siginfo_t state = {0};
    return waitid(P_PID, (id_t)worker->pid, &state, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           state.si_pid != 0;
}

bool process_is_paused(const process *worker) {
    siginfo_t state = {0};
    return waitid(P_PID, (id_t)worker->pid, &state, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
           state.si_pid != 0;
}

/* Python's account of a crash ends with lines that would crowd out the user's own frames. */
static void drop_own_lines(char *text) {
    char *end = text;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (strstr(line, "/opmark_worker/") || strstr(line, "File \"<string>\"") ||
            text_starts_with(line, "Extension modules:"))
            continue;
        const size_t length = strlen(line);
        memmove(end, line, length);
        end += length;
        if (rest)
            *end++ = '\n';
    }
    *end = '\0';
}

static void add_last_words(const process *worker, fault *how) {
    enum { MOST_QUOTED = 1200 };
    char tail[16 << 10];
    const off_t size = lseek(worker->log, 0, SEEK_END), room = sizeof tail - 1;
    const ssize_t got = pread(worker->log, tail, room, size > room ? size - room : 0);
    tail[got > 0 ? got : 0] = '\0';
    drop_own_lines(tail);
    char *words = text_trim(tail);
    if (strlen(words) > MOST_QUOTED) {
        words += strlen(words) - MOST_QUOTED;
        words = strchr(words, '\n') ? text_trim(strchr(words, '\n')) : words;
    }
    while ((*words & 0xc0) == 0x80) /* the rest of a character whose start was cut off */
        words++;
    if (*words)
        fault_set(how, "%s after printing: %s", how->text, words);
}

void process_end(process *worker, fault *how) {
    if (!worker->pid)
        return;
    for (int waited_ms = 0; how && waited_ms < 1000 && !process_has_ended(worker); waited_ms++)
        usleep(1000);
    const bool ended_itself = process_has_ended(worker);
    kill(-worker->pid, SIGKILL);
    kill(worker->pid, SIGKILL);
    int status = 0;
    while (waitpid(worker->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    if (how) {
        if (!ended_itself)
            fault_set(how, "the worker closed its channel");
        else if (WIFSIGNALED(status))
            fault_set(how, "the worker died of signal %d (%s%s)", WTERMSIG(status),
                      strsignal(WTERMSIG(status)),
                      WTERMSIG(status) == SIGKILL ? "; perhaps out of memory" : "");
        else
            fault_set(how, "the worker exited with status %d", WEXITSTATUS(status));
        fault_set(how, "%s%s", how->text, ulimits_memory_note());
        add_last_words(worker, how);
    }
    close_files(worker);
    worker->pid = 0;
}

void process_clear_log(const process *worker) {
    if (ftruncate(worker->log, 0) != 0)
        errno = 0; /* the log then just grows */
}
