/* Fuzzes what a worker says. The input's lines are its greeting and then its replies; the last line
 * repeats. Whatever they hold, the command must write results that it can read and report.
 *
 * No process is started: the linker hands the command's calls to the __wrap_ functions here. */
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fuzz.h"
#include "measure/case_run.h"
#include "measure/run.h"

enum { MAX_LINE_BYTES = 16384 }; /* fits in a socket's buffer */

/* The backend's worker and the limit's read the same lines. */
static struct {
    int near, far; /* the ends of its channel */
    const uint8_t *next;
} workers[2];
static const uint8_t *input, *input_end;
static worker_set all;

static void say_next(int index) {
    const uint8_t *line = workers[index].next;
    const uint8_t *end = memchr(line, '\n', (size_t)(input_end - line));
    const size_t length = (size_t)((end ? end + 1 : input_end) - line);
    if (end && end + 1 < input_end)
        workers[index].next = end + 1;
    if (!end || length > MAX_LINE_BYTES) /* it dies in the middle of a reply */
        shutdown(workers[index].far, SHUT_WR);
    else
        send(workers[index].far, line, length, MSG_NOSIGNAL);
}

bool __wrap_process_start(process *worker, const char *const *argv, const launch *how, fault *why) {
    (void)argv, (void)how, (void)why;
    const int index = worker != &all.workers[0].worker;
    int ends[2];
    fuzz_require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "worker", "no socket");
    if (workers[index].far)
        close(workers[index].far);
    workers[index].near = ends[0], workers[index].far = ends[1], workers[index].next = input;
    *worker = (process){INT_MAX, ends[0], -1}; /* above the id of any process */
    say_next(index);
    return true;
}

bool __wrap_channel_send(int socket, const json_t *message) {
    (void)message;
    say_next(socket == workers[0].near && all.workers[0].worker.pid ? 0 : 1);
    return true;
}

bool __wrap_system_read_memory(pid_t worker, uint64_t address, void *to, size_t bytes) {
    (void)worker;
    memset(to, 0, bytes);
    return address != 0;
}

bool __wrap_system_write_memory(pid_t worker, uint64_t address, const void *from, size_t bytes) {
    (void)worker, (void)from, (void)bytes;
    return address != 0;
}

int __wrap_kill(pid_t pid, int number) {
    (void)pid, (void)number;
    return 0;
}

static void read_back(const json_t *header, const row_list *rows, size_t choice) {
    results_writer writer = {.copy = must(fopen(fuzz_file(input, 0), "w+e"))};
    result_set stored = {0};
    fault why;
    fuzz_require(results_append_run(&writer, header, &why) &&
                     results_append_rows(&writer, rows, &why),
                 "cannot write the results", why.text);
    rewind(writer.copy);
    fuzz_require(results_read(&stored, writer.copy, "results", &why), "cannot read the results",
                 why.text);
    fuzz_require(stored.row_count == 1, "results", "a row is lost");
    if (choice % 8 == 0) /* it takes ten times as long as the rest */
        fuzz_report(&stored, choice / 8);
    results_close(&writer, &why);
    results_free(&stored);
}

/* The case is empty, so that any outputs are right. */
static void measure(const settings *with, size_t choice) {
    json_t *none = json_array(), *turn = json_pack("{ss}", "case", "cumsum/shape=0");
    const run_plan plan = {.threads = none, .command = none, .with = *with};
    json_t *header = run_header(&plan, &all);
    fault why;
    const participants everyone = participants_of(&all);
    row_list rows = case_run_turn(turn, &everyone, with, &why);
    fuzz_require(rows.count == 1, "worker", "there are no results");
    read_back(header, &rows, choice);
    row_list_free(&rows);
    json_decref(header);
    json_decref(turn);
    json_decref(none);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    input = data, input_end = data + size;
    const settings with = {.time_s = 1e-5,
                           .warmup = size % 2 ? -1 : 1,
                           .runs = size % 3 ? 0 : 4,
                           .rounds = 2,
                           .max_memory = 1 << 30};
    json_t *backends = json_pack("[s]", "opmark");
    fault why;
    if (worker_set_parse(&all, backends, false, &why) && worker_set_start(&all, 1, &with, &why) &&
        all.count == 1)
        measure(&with, size);
    worker_set_free(&all);
    json_decref(backends);
    return 0;
}
