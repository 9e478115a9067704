#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/lookup.h"
#include "cli/commands.h"
#include "cli/own_inputs.h"
#include "process/process.h"
#include "upstream/flags.h"
#include "worker/native.h"

static const struct command {
    const char *name, *arguments, *purpose;
    subcommand which;
    int (*run)(const options *given, fault *why);
} commands[] = {
    {"run", "[SUITE|CASE|FILE]...", "verify, time and rank backends (default suite: quick)",
     FOR_RUN, command_run},
    {"compare", "[SUITE|CASE|FILE]...", "say whether a change made a backend slower", FOR_COMPARE,
     command_compare},
    {"record", "SCRIPT [ARGUMENT]...", "run a PyTorch script, and save its calls as a suite",
     FOR_RECORD, command_record},
    {"cliffs", "OPERATOR", "search for shapes on which a backend is slow or wrong", FOR_CLIFFS,
     command_cliffs},
    {"list", "[SUITE|CASE|FILE]...", "print case ids, or with no argument the suites", FOR_LIST,
     command_list},
    {"operators", "[OPERATOR]...", "list the operators, or describe some", FOR_OPERATORS,
     command_operators},
    {"backends", "", "show each backend's version, or why it is missing", FOR_BACKENDS,
     command_backends},
    {"report", "RESULTS.jsonl...", "show stored results", FOR_REPORT, command_report},
    {"calibrate", "[SUITE|CASE|FILE]...", "measure the error rates of `compare` here",
     FOR_CALIBRATE, command_calibrate},
};

static void print_usage(FILE *to) {
    fputs("opmark verifies and ranks tensor operators across frameworks.\n\n", to);
    for (const struct command *each = commands; each < commands + COUNT_OF(commands); each++)
        fprintf(to, "  opmark %-9s %-21s %s\n", each->name, each->arguments, each->purpose);
    fputs("\nExamples:\n"
          "  opmark run transpose -b opmark -b numpy --threads 1,2 -o results.jsonl\n"
          "  opmark run cumsum/dtype=float16/shape=512x4096/axis=1 -b torch -b ./mine.py\n"
          "  opmark compare quick -b ./old.so -b ./new.so --threshold 3%\n"
          "\nA FILE is a YAML suite, a PyTorch profiler trace, or a Python file that defines an "
          "operator.\n"
          "`opmark COMMAND --help` lists the flags.\n",
          to);
}

static void print_params(const param_def *params) {
    int column = printf("     ");
    for (const param_def *param = params; param->name; param++) {
        if (column > 70)
            column = printf("\n     ");
        column += printf(" %s%s%s", param->name, param->fallback ? "=" : "",
                         param->fallback ? param->fallback : "");
    }
    putchar('\n');
}

static void print_help(const struct command *command) {
    printf("opmark %s %s\n  %s\n\n", command->name, command->arguments, command->purpose);
    options_print_help(command->which, stdout);
    if (!(command->which & (FOR_RUN | FOR_LIST)))
        return;
    puts("\nA CASE is OPERATOR/name=value/..., with these operators, parameters and defaults:");
    for (int index = 0; op_at(index); index++) {
        printf("  %s: %s\n", op_at(index)->name, op_at(index)->summary);
        if (!op_at(index + 1) || op_at(index + 1)->params != op_at(index)->params)
            print_params(op_at(index)->params);
    }
}

static int run_command(const struct command *command, int argc, char **argv, fault *why) {
    options given;
    int status = EXIT_BAD_INPUT;
    if (options_parse(&given, command->which, argc, argv, why) &&
        check_outputs_spare_inputs(&given, why)) {
        process_allow_tf32(given.with.tf32);
        if (given.help)
            print_help(command);
        status = given.help ? EXIT_FINE : command->run(&given, why);
    }
    options_free(&given);
    return status;
}

static int dispatch(int argc, char **argv, fault *why) {
    lookup search = lookup_start(argv[1]);
    for (const struct command *each = commands; each < commands + COUNT_OF(commands); each++)
        if (lookup_matches(&search, each->name))
            return run_command(each, argc, argv, why);
    if (lookup_matches(&search, "--version")) {
        printf("opmark %s\n", om_version());
        return EXIT_FINE;
    }
    if (lookup_matches(&search, "--help") || strcmp(argv[1], "-h") == 0 ||
        strcmp(argv[1], "help") == 0) {
        print_usage(stdout);
        return EXIT_FINE;
    }
    lookup_explain(&search, "command", why);
    return EXIT_BAD_INPUT;
}

static void *allocate(size_t bytes) {
    return must(malloc(bytes));
}

/* Otherwise the next file or socket would get the closed stream's number, and receive its text.
 * Stdout is opened read-only, so that writing a report fails with a message. */
static void replace_closed_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", stream == STDERR_FILENO ? O_WRONLY : O_RDONLY);
}

static const char *why_stdout_failed(int error) {
    return (fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY ? "it is closed"
                                                                   : strerror(error);
}

int main(int argc, char **argv) {
    replace_closed_streams();
    /* If SIGCHLD were ignored, as a parent may arrange, the workers' exit statuses would be lost.
     */
    signal(SIGCHLD, SIG_DFL);
    json_set_alloc_funcs(allocate, free);
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_BAD_INPUT;
    }
    if (argc == 5 && strcmp(argv[1], "worker") == 0)
        return native_worker_main(argv[2], (int)strtol(argv[3], NULL, 10), argv[4]);
    fault why;
    command_line line;
    const int status = upstream_rewrite_flags(&line, argv, &why)
                           ? dispatch(line.argc, line.argv, &why)
                           : EXIT_BAD_INPUT;
    command_line_free(&line);
    if (status == EXIT_BAD_INPUT)
        notify("%s", why.text);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    notify("cannot write to stdout: %s", why_stdout_failed(errno));
    return EXIT_BAD_INPUT;
}
