/* Times libopmark's kernels on each instruction set and with each method, as `checkasm --bench`
 * does. docs/internals/tuning.md explains its use. */
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cases.h"
#include "core/method.h"
#include "cpu/tuning.h"

static const char USAGE[] =
    "usage: bench_kernels [OPTION]... [PART_OF_A_CASE_NAME]\n"
    "  --method NAME   time only this method\n"
    "  --elements N    the size of each case (default 16384, which stays in the cache)\n"
    "  --threads N     default 1\n"
    "  --time SECONDS  for each figure (default 0.02)\n";

enum { DEFAULT_ELEMENTS = 16384, MAX_ELEMENTS = 1 << 28, ROUNDS = 8, BAD_USAGE = 2 };

typedef struct settings {
    const char *filter, *method;
    int64_t elements;
    double seconds;
} settings;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* Seconds per call, of a batch that lasts at least `seconds`. */
static double time_batch(const bench_case *self, const bench_data *data, double seconds) {
    for (int64_t calls = 1;; calls *= 2) {
        const double start = now();
        for (int64_t call = 0; call < calls; call++)
            self->run(data);
        const double taken = now() - start;
        if (taken >= seconds)
            return taken / (double)calls;
    }
}

/* The library takes every forced method for that of its variable, which this program ignores. */
static void show_error(const bench_case *self) {
    static const char variable[] = "OPMARK_METHOD";
    const char *error = om_last_error();
    const bool blames_variable = strncmp(error, variable, strlen(variable)) == 0;
    fprintf(stderr, "%s: %s%s\n", self->name, blames_variable ? "the forced method" : "",
            blames_variable ? error + strlen(variable) : error);
}

/* Prints one row, unless the forced method runs on no instruction set or `chosen` already names it.
 * The instruction sets take turns, so that a change in the machine's speed affects them all. */
static bool time_method(const bench_case *self, const bench_data *data, const char *method,
                        double seconds, om_method_name *chosen) {
    om_force_method(method);
    om_method_name names[OM_ISA_COUNT] = {0};
    int widest = -1;
    for (int isa = 0; isa < OM_ISA_COUNT; isa++) {
        if (om_isa_supported(isa) && om_set_isa(isa) == OM_OK && self->run(data) == OM_OK)
            om_method_append(&names[widest = isa], om_last_method());
    }
    if (widest < 0) {
        show_error(self);
        return false;
    }
    if (strcmp(chosen->text, names[widest].text) == 0)
        return true;
    if (!method)
        *chosen = names[widest];

    double best[OM_ISA_COUNT] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        for (int isa = 0; isa < OM_ISA_COUNT; isa++) {
            if (!names[isa].text[0] || om_set_isa(isa) != OM_OK)
                continue;
            const double taken = time_batch(self, data, seconds / ROUNDS / 2);
            best[isa] = round ? fmin(best[isa], taken) : taken;
        }
    }
    printf("%-20s%-32s", self->name, names[widest].text);
    for (int isa = 0; isa < OM_ISA_COUNT; isa++) {
        const char mark = strcmp(names[isa].text, names[widest].text) == 0 ? ' ' : '*';
        if (names[isa].text[0])
            printf("%12.1f%c", best[isa] * 1e9, mark);
        else if (om_isa_supported(isa))
            printf("%12s ", "-");
    }
    printf("%s\n", method ? " forced" : "");
    return true;
}

/* Returns whether all the methods that should run did. */
static bool time_case(const bench_case *self, bench_data data, const settings *with) {
    self->shape(&data, with->elements, self);
    om_method_name chosen = {0};
    bool ran = time_method(self, &data, with->method, with->seconds, &chosen);
    const char *list = with->method ? "" : self->other_methods;
    char method[32];
    /* At another size, a listed method may well not apply. */
    for (int used = 0; sscanf(list, "%31s%n", method, &used) == 1; list += used)
        ran &= time_method(self, &data, method, with->seconds, &chosen) ||
               with->elements != DEFAULT_ELEMENTS;
    return ran;
}

static void *random_floats(int64_t elements) {
    const size_t count = (size_t)elements * BENCH_BYTES_PER_ELEMENT / sizeof(float);
    float *floats = om_alloc(count * sizeof(float));
    for (size_t k = 0; floats && k < count; k++)
        floats[k] = (float)(0.001 + 0.998 * drand48());
    return floats;
}

static void print_heading(const settings *with) {
    const om_cpu cpu = om_identify_cpu();
    printf(
        "Tuning row %s; caches of %lld, %lld and %lld KiB. Nanoseconds per call of %lld elements.\n"
        "A * marks a figure for which that instruction set chose another method.\n\n%-20s%-32s",
        om_uarch_name(cpu.uarch), (long long)cpu.caches.l1 >> 10, (long long)cpu.caches.l2 >> 10,
        (long long)cpu.caches.last >> 10, (long long)with->elements, "case", "method");
    for (int isa = 0; isa < OM_ISA_COUNT; isa++)
        if (om_isa_supported(isa))
            printf("%12s ", om_isa_name(isa));
    printf("\n");
}

static double number_between(const char *flag, double least, double most) {
    char *end;
    const double number = strtod(optarg, &end);
    if (*end || !(number >= least && number <= most)) {
        fprintf(stderr, "%s must be from %.9g to %.9g, but is '%s'\n", flag, least, most, optarg);
        exit(BAD_USAGE);
    }
    return number;
}

static settings read_settings(int count, char **arguments) {
    static const struct option options[] = {
        {"method", required_argument, NULL, 'm'},  {"elements", required_argument, NULL, 'e'},
        {"threads", required_argument, NULL, 't'}, {"time", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},          {0}};
    settings with = {.elements = DEFAULT_ELEMENTS, .seconds = 0.02};
    om_set_num_threads(1);
    int option;
    while ((option = getopt_long(count, arguments, "h", options, NULL)) != -1) {
        if (option == 'm')
            with.method = optarg;
        else if (option == 'e')
            with.elements = (int64_t)number_between("--elements", BENCH_MIN_ELEMENTS, MAX_ELEMENTS);
        else if (option == 't')
            om_set_num_threads((int)number_between("--threads", 1, OM_MAX_THREADS));
        else if (option == 's')
            with.seconds = number_between("--time", 1e-6, 60);
        else
            break;
    }
    if (option != -1 || optind + 1 < count) {
        fputs(USAGE, option == 'h' ? stdout : stderr);
        exit(option == 'h' ? 0 : BAD_USAGE);
    }
    with.filter = optind < count ? arguments[optind] : "";
    return with;
}

/* Returns the exit status. */
static int time_cases(const bench_data *data, const settings *with) {
    int matched = 0, ran = 0;
    for (const bench_case *self = bench_cases; self->name; self++) {
        if (!strstr(self->name, with->filter))
            continue;
        if (matched++ == 0)
            print_heading(with);
        ran += time_case(self, *data, with);
    }
    if (matched == 0) {
        fprintf(stderr, "no case matches '%s'; the cases are:", with->filter);
        for (const bench_case *self = bench_cases; self->name; self++)
            fprintf(stderr, " %s", self->name);
        fputs("\n", stderr);
        return BAD_USAGE;
    }
    return with->method ? ran == 0 : ran < matched;
}

int main(int count, char **arguments) {
    const settings with = read_settings(count, arguments);
    const bench_data data = {.out.data = random_floats(with.elements),
                             .a.data = random_floats(with.elements),
                             .b.data = random_floats(with.elements)};
    int status = 1;
    if (data.out.data && data.a.data && data.b.data)
        status = time_cases(&data, &with);
    else
        fputs("there is no memory for so many elements\n", stderr);
    om_free(data.out.data);
    om_free(data.a.data);
    om_free(data.b.data);
    return status;
}
